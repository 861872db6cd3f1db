import { type Command, Option } from 'commander';
import { choice, count, examples, lazily, resultCommand, serverCommand } from './definitions.ts';

const transfers = () => import('../actions/transfers.ts');
const attempt = (byDefault: string) =>
  new Option('--attempt <n>', `which attempt (default: ${byDefault})`).argParser(count);

export function addJobCommands(program: Command): void {
  resultCommand(program.commandsGroup('Jobs:'), 'jobs [job]')
    .description('list jobs, newest first, or show one')
    .option('--user <name>', "only this user's")
    .option('--queue <name>', 'only those of this queue')
    .option('--state <state>', 'queued, running, completed, failed, canceled or rejected')
    .option('--external-id <text>', 'only those with this external id')
    .option('--since <time>', 'a date, or a time with a zone')
    .option('--until <time>', 'a date, or a time with a zone')
    .option('--limit <n>', 'how many to list', count, 20)
    .addHelpText('after', examples('jobs --state failed --since 2027-01-31', 'jobs JOB --json'))
    .action(lazily(() => import('../actions/jobs.ts'), 'listJobs'));

  const profile = program.command('profile').description("upload or get a job's profile");
  resultCommand(profile, 'upload <job> <file>')
    .description('store a profile from Dremio, Presto or DuckDB: JSON, plain or gzip')
    .addOption(attempt('0'))
    .addOption(choice('--part <part>', 'which part it is', 'full', 'planning', 'tail'))
    .addOption(new Option('--executor <node>', "it is this executor's report").conflicts('part'))
    .addOption(
      choice('--format <engine>', 'default: told from its fields', 'dremio', 'presto', 'duckdb'),
    )
    .option('--sequence <n>', 'of two reports of a part, the higher counts', count)
    .option('--final', 'it counts before any report that is not final')
    .option('--user <name>', 'services only: the user that the job belongs to')
    .addHelpText('after', examples('profile upload JOB profile.json'))
    .action(lazily(transfers, 'uploadProfile'));

  serverCommand(profile, 'get <job>')
    .description('print the merged profile')
    .addOption(attempt('the last'))
    .addHelpText('after', examples('profile get JOB > profile.json'))
    .action(lazily(transfers, 'printProfile'));

  resultCommand(program, 'bundle <job>')
    .description("save a job's support bundle")
    .option('-o, --output <path>', 'a file, or a folder (default: this folder)')
    .addOption(
      choice(
        '--redaction <level>',
        'what to hide (default: literals)',
        'credentials',
        'literals',
        'identifiers',
      ),
    )
    .addHelpText('after', examples('bundle JOB', 'bundle JOB --redaction identifiers -o case.zip'))
    .action(lazily(transfers, 'saveBundle'));

  resultCommand(program, 'diagnose [file]')
    .description('say where a query lost time; with a profile or a bundle, it needs no server')
    .option('--job <id>', 'ask the server about this job, in place of a file')
    .addOption(attempt('the last'))
    .addHelpText(
      'after',
      examples('diagnose profile.json', 'diagnose bundle.zip --json', 'diagnose --job JOB'),
    )
    .action(lazily(() => import('../actions/diagnose.ts'), 'diagnoseCommand'));
}

import { type Command, Option } from 'commander';
import { profileFormats } from '../../../shared/api/profile-formats.ts';
import { usageOrderNames } from '../../../shared/api/usage-orders.ts';
import {
  choice,
  count,
  examples,
  lazily,
  resultCommand,
  serverCommand,
  time,
} from './definitions.ts';

const transfers = () => import('../actions/transfers.ts');
const timeForms = 'a date, a time with a zone, or how long ago, such as 7d';
const attempt = (byDefault: string) =>
  new Option('--attempt <n>', `which attempt (default: ${byDefault})`).argParser(count);

export function addJobCommands(program: Command): void {
  const jobs = resultCommand(program.commandsGroup('Jobs:'), 'jobs [job]')
    .description('list jobs, newest first, or show one')
    .option('--search <text>', 'part of the SQL, an id, the user, the label, the source or a tag')
    .option('--user <name>', "only this user's")
    .option('--queue <name>', 'only those of this queue')
    .option('--state <state>', 'queued, running, completed, failed, canceled or rejected')
    .option('--any-attempt', 'any attempt may have that state, so `failed` finds retried jobs')
    .option('--while-waiting <job>', 'only those that held the slots which this job waited for')
    .option('--attempt <n>', 'with --while-waiting: whose wait (default: the last)', count)
    .option('--external-id <text>', 'only those with this external id')
    .option('--since <time>', timeForms, time)
    .option('--until <time>', 'the same', time)
    .option('--limit <n>', 'how many to list', count, 20)
    .addHelpText(
      'after',
      examples(
        'jobs --state failed --any-attempt --since 2027-01-31',
        'jobs --search orders',
        'jobs JOB --json',
      ),
    )
    .action(lazily(() => import('../actions/jobs.ts'), 'listJobs'));

  serverCommand(jobs, 'export')
    .description('write every query of a period as JSON lines, for `sluice simulate` or DuckDB')
    .option('--since <time>', `${timeForms} (default: all that is kept)`, time)
    .option('--until <time>', 'the same (default: now)', time)
    .option('--user <name>', "only this user's")
    .option('--queue <name>', 'only those of this queue')
    .option('--shape <id>', 'only those of this shape')
    .option('-o, --output <file>', 'gzipped if it ends in .gz (default: standard output)')
    .addHelpText(
      'after',
      examples(
        'jobs export --since 7d -o week.jsonl.gz',
        'jobs export --since 2027-01-31 | sluice simulate - --config next.yaml',
      ),
    )
    .hook('preAction', () => {
      const isGiven = (name: string) => jobs.getOptionValueSource(name) === 'cli';
      if (Object.keys(jobs.opts()).some(isGiven)) jobs.error('error: put options after `export`');
    })
    .action(lazily(() => import('../actions/export-queries.ts'), 'exportQueries'));

  resultCommand(program, 'usage')
    .description('say who used the most slot time, and how long queries waited and ran')
    .addOption(choice('--by <what>', 'what a row is (default: user)', 'user', 'queue', 'shape'))
    .option('--since, --from <time>', `${timeForms} (default: a day before the end)`, time)
    .option('--until, --to <time>', 'the same (default: now)', time)
    .addOption(choice('--sort <figure>', 'default: slot-time', ...usageOrderNames))
    .option('--step <length>', 'split each row by time, such as 5m, 1h or 1d')
    .option('--user <name>', "only this user's")
    .option('--queue <name>', 'only those of this queue')
    .option('--shape <id>', 'only those of this shape')
    .option('--limit <n>', 'how many rows (default: 20, or 5,000 with --json)', count)
    .addHelpText(
      'after',
      examples('usage --since 30d', 'usage --by shape --user ann', 'usage --by queue --step 1h'),
    )
    .action(lazily(() => import('../actions/usage.ts'), 'showUsage'));

  const profile = program.command('profile').description("upload or get a job's profile");
  resultCommand(profile, 'upload <job> <file>')
    .description(
      'store a profile from Dremio, Trino, Presto, Postgres, DuckDB or Spark, plain or gzip',
    )
    .addOption(attempt('0'))
    .addOption(choice('--part <part>', 'which part it is', 'full', 'planning', 'tail'))
    .addOption(new Option('--executor <node>', "it is this executor's report").conflicts('part'))
    .addOption(choice('--format <engine>', 'default: told from its fields', ...profileFormats))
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
    .description(
      'say why a query failed or lost time; with a profile or a bundle, it needs no server',
    )
    .option('--job <id>', 'ask the server about this job, in place of a file')
    .addOption(attempt('the last'))
    .addHelpText(
      'after',
      examples('diagnose profile.json', 'diagnose bundle.zip --json', 'diagnose --job JOB'),
    )
    .action(lazily(() => import('../actions/diagnose.ts'), 'diagnoseCommand'));
}

import { type Command, Option } from 'commander';
import {
  amount,
  choice,
  examples,
  lazily,
  repeated,
  resultCommand,
  serverCommand,
} from './definitions.ts';

const engines = () => import('../actions/engines.ts');

export function addEngineCommands(program: Command): void {
  resultCommand(program.commandsGroup('Engine pools:'), 'engines')
    .description('list engines, and those that have just failed')
    .option('--user <name>', "only this user's")
    .option('--group <name>', "only this group's")
    .option(
      '--state <state>',
      'launching, ready, draining, silent, or gone (with the end of their output)',
    )
    .addHelpText('after', examples('engines', 'engines --user ann --json', 'engines --state gone'))
    .action(lazily(engines, 'listEngines'));

  const engine = program.command('engine').description('run or drain an engine');
  serverCommand(engine, 'run <command...>')
    .description('run a command as an engine: register it, send heartbeats, and stop it when told')
    .usage('[options] -- <command...>')
    .passThroughOptions()
    .option('--endpoint <address>', 'where sessions connect', '127.0.0.1:{port}')
    .option('--attribute <key=value>', 'shown to sessions (repeatable)', repeated)
    .option('--ready <url>', 'register once this answers 2xx, not once the port is open')
    .option('--ready-contains <text>', 'and once its answer has this text')
    .addOption(
      new Option('--ready-command <script>', 'register once this exits with 0').conflicts('ready'),
    )
    .addOption(new Option('--no-wait', 'register at once').conflicts(['ready', 'readyCommand']))
    .addOption(
      choice(
        '--drain-signal <signal>',
        'sent to the command when it drains',
        'SIGHUP',
        'SIGUSR1',
        'SIGUSR2',
      ),
    )
    .option('--grace <seconds>', 'the time between SIGTERM and SIGKILL', amount, 10)
    .addHelpText(
      'after',
      '\nIt takes SLUICE_ENGINE_ID and SLUICE_ENGINE_TOKEN from its launcher. If the endpoint has\n' +
        '{port}, a free port takes its place there, in the command and in the check, and is also in $PORT.',
    )
    .addHelpText(
      'after',
      examples(
        'engine run --ready http://127.0.0.1:{port}/health -- my-engine --port {port}',
        'engine run --endpoint "jdbc:hive2://$HOSTNAME:10009" -- start-thrift-server',
      ),
    )
    .action(lazily(() => import('../actions/engine-run.ts'), 'engineRun'));

  resultCommand(engine, 'drain <engine>')
    .description("stop an engine after its last session, or free a launch's lock")
    .option('--force', 'do not wait for its sessions')
    .option('--if-launching', 'only free its lock, and fail if it has registered meanwhile')
    .addHelpText('after', examples('engine drain ENGINE', 'engine drain --if-launching ENGINE'))
    .action(lazily(engines, 'drainEngine'));
}

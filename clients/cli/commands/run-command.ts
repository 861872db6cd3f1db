import type { Command } from 'commander';
import { runExitCodes } from '../failure.ts';
import {
  addRoutingOptions,
  amount,
  count,
  examples,
  lazily,
  serverCommand,
} from './definitions.ts';

const exitCodes = `
Exit codes:
  The command's own, or 128 plus the number of the signal that ended it
  75   never admitted: timed out, refused, or Sluice could not be reached
  76   the lease was lost, and the command was stopped
  125  an option or the request was wrong; 126: the command cannot be run; 127: it was not found`;

export function addRunCommand(program: Command): void {
  addRoutingOptions(serverCommand(program.commandsGroup('Admission:'), 'run <command...>'))
    .description('wait for a slot, and hold it while a command runs')
    .usage('[options] -- <command...>')
    .passThroughOptions()
    // A script must be able to tell a wrong option from a command that exits with 1.
    .exitOverride(({ exitCode }) => process.exit(exitCode && runExitCodes.wrongRequest))
    .option('--timeout <seconds>', "give up before the queue's own timeout; 0 tries once", amount)
    .option('--ttl <seconds>', 'how long the slot outlives a crash', amount, 30)
    .option('--job-id <id>', 'its id in the history (default: a new one)')
    .option('--attempt <n>', 'which try of that job this is', count)
    .option('--external-id <text>', "your scheduler's id for it")
    .option('--continue-if-lost', 'let the command run on if the lease cannot be renewed')
    .option('--run-if-unavailable', 'run it with no slot if Sluice cannot be reached')
    .option('--retry-for <seconds>', 'how long to try to reach Sluice', amount, 10)
    .option('-q, --quiet', 'do not show its place while it waits')
    .addHelpText('after', exitCodes)
    .addHelpText(
      'after',
      examples(
        'run --cost 1 -- echo hi',
        'run --queue etl --timeout 600 -- dbt build',
        "run --cost 5e7 --label export -- sh -c 'psql -f report.sql | gzip > report.gz'",
      ),
    )
    .action(lazily(() => import('../actions/run.ts'), 'run'));

  program
    .command('watchdog', { hidden: true })
    .action(lazily(() => import('../process/watchdog.ts'), 'watch'));
}

import type { Command } from 'commander';
import { addRoutingOptions, examples, lazily, resultCommand } from './definitions.ts';

const queues = () => import('../actions/queues.ts');

export function addQueueCommands(program: Command): void {
  resultCommand(program.commandsGroup('Admission:'), 'queues [name]')
    .description('list the queues, or who runs and waits in one')
    .addHelpText('after', examples('queues', 'queues LARGE', 'queues --json'))
    .action(lazily(queues, 'listQueues'));

  resultCommand(program, 'why <job|queue>')
    .description('name the limit that holds a job or a queue, and who holds it')
    .addHelpText('after', examples('why LARGE', 'why nightly-2027-01-31'))
    .action(lazily(() => import('../actions/why.ts'), 'why'));

  addRoutingOptions(resultCommand(program, 'explain'))
    .description('say which queue and rule a request would get')
    .addHelpText(
      'after',
      examples(
        'explain --cost 5e7',
        'explain --expected-seconds 90 --source dbt',
        'explain --user ann --group bi --tag dash',
      ),
    )
    .action(lazily(queues, 'explain'));

  resultCommand(program, 'pause <queue>')
    .description('stop new grants; running queries go on')
    .option('--reason <text>', 'shown to those who wait')
    .addHelpText('after', examples('pause LARGE --reason "warehouse upgrade"'))
    .action(lazily(queues, 'pause'));

  resultCommand(program, 'resume <queue>')
    .description('let a paused queue grant again')
    .addHelpText('after', examples('resume LARGE'))
    .action(lazily(queues, 'resume'));

  resultCommand(program, 'cancel <job|lease>')
    .description('stop a query of your own, waiting or running')
    .option('--if-waiting', 'leave it to run if it has got its slot')
    .addHelpText('after', examples('cancel nightly-2027-01-31'))
    .action(lazily(queues, 'cancel'));

  resultCommand(program, 'revoke <job|lease>')
    .description('end a lease at its next renewal')
    .option('--reason <text>', 'shown to its holder')
    .option('--force', 'free the slot now, though its query may run on')
    .option('--if-waiting', 'leave it to run if it has got its slot')
    .addHelpText('after', examples('revoke nightly-2027-01-31 --reason "runaway join"'))
    .action(lazily(queues, 'revoke'));
}

import type { Command } from 'commander';
import { choice, dataDirOption, examples, lazily, repeated, resultCommand } from './definitions.ts';
import { withServeOptions } from './serve-options.ts';

const identity = () => import('../actions/identity.ts');

export function addLocalCommands(program: Command): void {
  withServeOptions(program.commandsGroup('Setup:').command('serve'))
    .description('run Sluice on this machine, on embedded stores')
    .addHelpText('after', examples('serve', 'serve --config sluice.yaml --port 8080'))
    .action(lazily(() => import('../actions/serve.ts'), 'serve'));

  program
    .command('token [user]')
    .description("sign a token for a local server; with no user, an admin's")
    .option('--group <name>', "one of the user's groups (repeatable)", repeated)
    .addOption(choice('--role <role>', "the user's role", 'user', 'service', 'admin'))
    .addOption(dataDirOption())
    .addHelpText('after', examples('token ann --group bi', 'token gateway --role service'))
    .action(lazily(identity, 'printToken'));

  resultCommand(program, 'whoami')
    .description('show the user, groups and role that Sluice takes you for')
    .addHelpText('after', examples('whoami'))
    .action(lazily(identity, 'whoami'));
}

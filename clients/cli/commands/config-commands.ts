import type { Command } from 'commander';
import { choice, count, examples, lazily, resultCommand } from './definitions.ts';

const actions = () => import('../actions/config.ts');

export function addConfigCommands(program: Command): void {
  const config = program
    .commandsGroup('Setup:')
    .command('config')
    .description('get, check, compare, apply or import the configuration');

  resultCommand(config, 'get')
    .description('print the configuration in force, as YAML')
    .option('--at <version>', 'print an earlier version', count)
    .addHelpText('after', examples('config get > sluice.yaml', 'config get --at 3 --json'))
    .action(lazily(actions, 'getConfig'));

  config
    .command('check <file>')
    .description('check a YAML or JSON file, with no server')
    .option('--json', 'print it with its defaults filled in')
    .addHelpText('after', examples('config check sluice.yaml'))
    .action(lazily(actions, 'checkConfig'));

  resultCommand(config, 'diff <file>')
    .description('show what applying a file would change')
    .option('--exit-code', 'exit with 2 if anything would change')
    .addHelpText('after', examples('config diff sluice.yaml'))
    .action(lazily(actions, 'diffConfig'));

  resultCommand(config, 'apply <file>')
    .description('replace the configuration; what the file leaves out gets its default')
    .addHelpText('after', examples('config apply sluice.yaml'))
    .action(lazily(actions, 'applyConfig'));

  config
    .command('import <file>')
    .description("turn Trino's resource groups into a configuration, and list what differs")
    .addOption(choice('--from <engine>', 'whose file it is', 'trino').makeOptionMandatory())
    .addHelpText('after', examples('config import --from trino resource-groups.json > sluice.yaml'))
    .action(lazily(() => import('../actions/config-import.ts'), 'importConfig'));

  resultCommand(config, 'history')
    .description('list the latest versions and their authors')
    .addHelpText('after', examples('config history'))
    .action(lazily(actions, 'configHistory'));
}

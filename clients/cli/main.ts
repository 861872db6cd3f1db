#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addConfigCommands } from './commands/config-commands.ts';
import { addConsoleCommand } from './commands/console-command.ts';
import { examples } from './commands/definitions.ts';
import { addEngineCommands } from './commands/engine-commands.ts';
import { addJobCommands } from './commands/job-commands.ts';
import { addLocalCommands } from './commands/local-commands.ts';
import { addProxyCommands } from './commands/proxy-commands.ts';
import { addQueueCommands } from './commands/queue-commands.ts';
import { addRunCommand } from './commands/run-command.ts';
import { addSimulateCommand } from './commands/simulate-command.ts';
import { reportFailure } from './failure.ts';

// The SDK is pinned to a release that supports this Node, so its warning about later ones is noise.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});
// A closed terminal must not end `sluice run` before it has stopped its command and released.
process.stderr.on('error', () => {});

const program = new Command('sluice')
  .description('Admission, engine pools, profiles and support bundles for query engines.')
  .version(createRequire(import.meta.url)('sluice-wlm/package.json').version)
  .enablePositionalOptions()
  .showHelpAfterError('Add --help for the options and some examples.')
  .addHelpText(
    'after',
    examples('serve', 'run --cost 1 -- dbt build', 'queues', 'why LARGE', 'run --help'),
  );

// These only describe the commands, so that `--help` is quick. Each loads its action when it runs.
addRunCommand(program);
addProxyCommands(program);
addQueueCommands(program);
addJobCommands(program);
addConsoleCommand(program);
addEngineCommands(program);
addLocalCommands(program);
addConfigCommands(program);
addSimulateCommand(program);

await program.parseAsync().catch(reportFailure);

import type { Command } from 'commander';
import { count, examples, lazily, serverCommand } from './definitions.ts';

export function addConsoleCommand(program: Command): void {
  serverCommand(program, 'console')
    .description('serve the web console on this machine, with your own credentials')
    .option('--port <n>', 'port on 127.0.0.1; 0 picks a free one', count, 4781)
    .addHelpText('after', examples('console', 'console --url https://sluice.example.com --port 0'))
    .action(lazily(() => import('../actions/console.ts'), 'serveConsole'));
}

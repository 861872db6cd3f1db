import { Command } from 'commander';
import { serve } from './serve.ts';
import { withServeOptions } from './serve-options.ts';

await withServeOptions(new Command('npm start --'))
  .description('Run Sluice on this machine, on embedded stores.')
  .action(serve)
  .parseAsync();

import { type Command, InvalidArgumentError, Option } from 'commander';
import { defaultDataDir } from './serve-options.ts';

/** What the definitions of commands share. Nothing here may be slow to import. */

/** An action whose module loads only when it runs: `.action(lazily(() => import('./x.ts'), 'x'))`. */
export function lazily<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => unknown>>,
  name: Name,
) {
  return async (...args: unknown[]): Promise<void> => {
    await (await load())[name](...(args as never[]));
  };
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  sluice ${line}`).join('\n')}`;
}

export function choice(flags: string, description: string, ...choices: string[]): Option {
  return new Option(flags, description).choices(choices);
}

export function dataDirOption(): Option {
  return new Option('--data-dir <folder>', "a local server's data folder").default(defaultDataDir);
}

/** A subcommand that calls a server. */
export function serverCommand(parent: Command, usage: string): Command {
  return parent
    .command(usage)
    .optionsGroup('Server (beside a local one, none is needed):')
    .addOption(new Option('--url <url>', 'where Sluice is').env('SLUICE_URL'))
    .addOption(
      new Option('--token <jwt>', 'with none, calls are signed for AWS').env('SLUICE_TOKEN'),
    )
    .addOption(dataDirOption())
    .optionsGroup('Options:');
}

/** A subcommand that calls a server and prints a result. */
export function resultCommand(parent: Command, usage: string): Command {
  return serverCommand(parent, usage).option('--json', 'print JSON, for scripts');
}

export function amount(text: string): number {
  const value = text.trim() === '' ? Number.NaN : Number(text);
  if (Number.isFinite(value) && value >= 0) return value;
  throw new InvalidArgumentError('Give a number from 0, such as 30, 2.5 or 1e9.');
}

export function count(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

const unitMs: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Turns `7d` into the time that long ago. The server judges anything else. */
export function time(text: string): string {
  const [, amount, unit = ''] = /^(\d{1,5})([mhd])$/.exec(text) ?? [];
  return unitMs[unit] ? new Date(Date.now() - Number(amount) * unitMs[unit]).toISOString() : text;
}

/** Collects an option that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** The options that decide which queue a request gets. */
export function addRoutingOptions(command: Command): Command {
  return command
    .option('--cost <n>', 'its cost (default: 0, or none with --expected-seconds)', amount)
    .option('--expected-seconds <n>', 'how long it is likely to run; a slow one is large', amount)
    .option('--slots <n>', 'how many slots it takes, all or none (default: 1)', amount)
    .option('--memory-bytes <n>', "what it needs of its queue's memory budget", amount)
    .option('--queue <name>', 'a queue that allows `direct` requests')
    .option('--class <name>', 'REALTIME, NRT, GENERAL, BACKGROUND or ADVANCED')
    .option('--source <name>', 'the client program, for rules to match')
    .option('--tag <text>', 'for rules to match (repeatable)', repeated)
    .option('--label <text>', 'for rules to match, and for listings')
    .option('--query-type <text>', 'for rules to match')
    .option('--engine <name>', 'for rules to match')
    .option('--user <name>', 'services only: the user that this is for')
    .option('--group <name>', "services only: one of that user's groups (repeatable)", repeated);
}

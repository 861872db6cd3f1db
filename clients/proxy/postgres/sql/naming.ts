import { type SqlToken, unquote } from '../../../../shared/masking/sql-tokens.ts';
import type { Command } from './commands.ts';

/** What a command does with the name of a prepared statement or a cursor. */
export type Naming =
  | { verb: 'prepare' | 'declare'; name: string; query: string }
  | { verb: 'execute' | 'fetch'; name: string }
  /** With no name, it is about all of them. */
  | { verb: 'deallocate' | 'close' | 'discard'; name?: string };

export function namingOf(sql: string, { verb, opening }: Command): Naming | undefined {
  const [, second] = opening;
  const last = opening.at(-1);
  if (!second || !last) return undefined;
  switch (verb) {
    case 'prepare':
    case 'declare': {
      const keyword = verb === 'prepare' ? 'as' : 'for';
      const before = opening.find((token) => isWord(token, keyword));
      if (!before) return undefined;
      return { verb, name: nameOf(second), query: sql.slice(before.start + keyword.length).trim() };
    }
    case 'execute':
      return { verb, name: nameOf(second) };
    case 'fetch':
    case 'move':
      return { verb: 'fetch', name: nameOf(last) };
    case 'deallocate':
    case 'close':
      return { verb, name: isWord(last, 'all') ? undefined : nameOf(last) };
    case 'discard':
      return isWord(last, 'all') ? { verb } : undefined;
    default:
      return undefined;
  }
}

/**
 * Which names can no longer be trusted after a text that may change them unseen. It is `all` if the
 * text shows that it does. If it only could, it is those that would run with no slot.
 */
export type Doubt = 'all' | 'slotless';

export function doubtAfter(
  sql: string,
  commands: Command[],
  isUnclear: boolean,
): Doubt | undefined {
  if (isUnclear) {
    if (/\b(?:prepare|deallocate|discard)\b/i.test(sql)) return 'all';
    return /\b(?:do|call|declare|close)\b/i.test(sql) ? 'slotless' : undefined;
  }
  const has = (...verbs: string[]) => commands.some(({ verb }) => verbs.includes(verb));
  const isSeveral = commands.length > 1;
  // Only DISCARD ALL touches names, and Postgres refuses that beside other commands.
  if (isSeveral && has('prepare', 'deallocate')) return 'all';
  return has('do', 'call') || (isSeveral && has('declare', 'close')) ? 'slotless' : undefined;
}

const isWord = ({ text }: SqlToken, word: string) => text.toLowerCase() === word;

function nameOf({ type, text }: SqlToken): string {
  return type === 'quoted' ? unquote(text)[1].replaceAll('""', '"') : text.toLowerCase();
}

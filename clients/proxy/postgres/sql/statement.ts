import { LRUCache } from 'lru-cache';
import { type Shape, shapeOf } from '../../../../shared/masking/shape.ts';
import {
  endsTransaction,
  hasPlan,
  isLight,
  isQuery,
  kindOf,
  mustComeFirst,
  readCommands,
} from './commands.ts';
import { type Doubt, doubtAfter, type Naming, namingOf } from './naming.ts';
import { tagsIn } from './tags.ts';

/** A text that a client sends to be run, which may have several commands. */
export interface Statement {
  sql: string;
  traits: Traits;
}

/** What the proxy makes of a statement. None of it depends on the numbers in it. */
export interface Traits {
  shape: Shape;
  kind: string;
  tags?: string[];
  needsSlot: boolean;
  /** Whether its transaction should keep the slot, since others may come to wait for its locks. */
  keepsSlot: boolean;
  /** Whether it is one command that `EXPLAIN` takes. */
  hasPlan: boolean;
  /** Whether it could end a failed transaction, and go on to do work. */
  endsTransaction: boolean;
  /** Whether it sets up its transaction, so that no query may come before it. */
  mustComeFirst: boolean;
  naming?: Naming;
  doubt?: Doubt;
}

const known = new LRUCache<string, Traits>({
  maxSize: 8_000_000,
  sizeCalculation: (traits, key) => 200 + key.length + traits.shape.text.length,
});

/** Reads a statement. If it is not whole, nothing is taken for granted about the rest of it. */
export function readStatement(sql: string, isWhole = true): Statement {
  if (!isWhole) return { sql, traits: { ...traitsOf(sql), ...unknownTraits } };
  const key = mayNameNumbers.test(sql) ? sql : sql.replace(bareNumber, '0');
  let traits = known.get(key);
  if (!traits) {
    traits = traitsOf(sql);
    if (!(traits.naming && 'query' in traits.naming)) known.set(key, traits);
  }
  return { sql, traits };
}

/** In a quoted name or a comment's tags, a number is no literal. */
const mayNameNumbers = /"|sluice/;
const bareNumber = /(?<=[ =(,<>-])\d+(?![\w$])/g;

const unknownTraits = {
  needsSlot: true,
  keepsSlot: true,
  hasPlan: false,
  endsTransaction: true,
  naming: undefined,
};

/**
 * With one of these, Postgres may read a string, a name or a comment otherwise than the proxy does.
 * The last two are dollar quotes whose tags are long or are not ASCII.
 */
const unclear = /\\'|`|\r(?!\n)|[Uu]&"|\$\w{65}|\$\w{0,64}[\x7f-\uffff]/;

/** Stands for what has no text here: a call by function id, or a cursor that a function opened. */
export const unknownStatement = readStatement('unknown', false);

function traitsOf(sql: string): Traits {
  const { commands, comments } = readCommands(sql);
  const only = commands.length === 1 ? commands[0] : undefined;
  const working = commands.filter((command) => !isLight(command));
  const main = working.find((command) => !isQuery(command)) ?? working[0];
  const isUnclear = unclear.test(sql);
  return {
    shape: shapeOf(sql),
    kind: main ? kindOf(main) : 'OTHER',
    tags: tagsIn(comments),
    needsSlot: main !== undefined || isUnclear,
    keepsSlot: working.some((command) => command.locks || !isQuery(command)),
    hasPlan: only !== undefined && hasPlan(only),
    endsTransaction: isUnclear || commands.some(endsTransaction),
    mustComeFirst: commands.some(mustComeFirst),
    naming: only && namingOf(sql, only),
    doubt: doubtAfter(sql, commands, isUnclear),
  };
}

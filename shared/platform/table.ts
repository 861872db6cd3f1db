import type { Changes, Expression } from './expression.ts';
import type { OnNewer } from './stored-format.ts';
import type { IndexName } from './table-schema.ts';

/**
 * The one DynamoDB table, as the stores use it: consistent reads, and conditional writes to single
 * items. A failed condition is a value. A store that cannot be reached is an `unavailable` problem.
 * Any read or write that meets an item of a newer format throws `NewerFormat`, and leaves it as it is.
 *
 * A condition with `OR` in it brings its own parentheses, since the check of the format is added to it.
 *
 * A write may be retried after it has landed, so it may land twice, or fail its condition against
 * its own first try. Callers must be right in both cases.
 */
export interface Table {
  get<Item extends Key>(key: Key): Promise<Item | undefined>;
  /** The items that exist, in no order. */
  getMany<Item extends Key>(keys: Key[], onNewer?: OnNewer): Promise<Item[]>;
  /** Whether the condition held. */
  put<Item extends Key>(item: Item, when?: Expression): Promise<boolean>;
  /** The item after the update, or `undefined` if the condition failed. */
  update<Item extends Key>(
    key: Key,
    changes: Changes,
    when?: Expression,
  ): Promise<Item | undefined>;
  /** The item that was deleted, or `undefined` if there was none or the condition failed. */
  delete<Item extends Key>(key: Key, when?: Expression): Promise<Item | undefined>;
  /** One page. A query of an index returns keys only, and may lag behind the table. */
  query<Item extends Key>(query: Query): Promise<Page<Item>>;
}

export interface Key {
  pk: string;
  sk: string;
}

/** What every item has besides its key. */
export interface StoredItem extends Key {
  /** The version of this kind of item's layout. */
  format: number;
  /** When DynamoDB may delete the item, in seconds since the epoch. Never what decides an expiry. */
  deleteAt?: number;
}

export interface Query {
  index?: IndexName;
  partition: string;
  /** The lowest and highest sort keys, both inclusive. `from` must not be above `to`. */
  range?: { from: string; to: string };
  descending?: boolean;
  limit?: number;
  /** The `next` of the page before. */
  after?: Record<string, string>;
  onNewer?: OnNewer;
}

export interface Page<Item> {
  items: Item[];
  /** Absent when there is surely nothing more. */
  next?: Record<string, string>;
}

/** Sorts after every character that keys are made of. */
export const afterAll = '\x7f';

export function withPrefix(prefix: string): { from: string; to: string } {
  return { from: prefix, to: prefix + afterAll };
}

/** Every page of a query. For work whose size is bounded, or that is off the request path. */
export async function* pages<Item extends Key>(table: Table, query: Query): AsyncGenerator<Item[]> {
  let after: Page<Item>['next'];
  do {
    const page = await table.query<Item>({ ...query, after });
    yield page.items;
    after = page.next;
  } while (after);
}

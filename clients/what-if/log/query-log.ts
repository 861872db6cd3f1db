import type { Query } from '../../../shared/routing/match-rule.ts';
import { Column, percentile } from '../column.ts';

/** What rules can see of a query, beside its user and numbers. With `queue`, it stays in that queue. */
export type Traits = Partial<Omit<Query, 'user' | 'cost' | 'expectedSeconds'>>;

export interface LoggedQuery extends Traits {
  /** When it asked for a slot. */
  arrivedAt: number;
  /** How long it held one. Unknown if it never got one. */
  runMs?: number;
  user?: string;
  cost?: number;
  expectedSeconds?: number;
  slots?: number;
  memoryBytes?: number;
}

/** A record that is not replayed. The reason completes a sentence such as "Left out: 3 …". */
export interface LeftOut {
  leftOut: string;
}

/** The user of all the queries for which a log names none. */
export const unknownUser = '(unknown)';

const maxQueries = 20_000_000;
const maxDistinct = 2_000_000;

/** The queries of one or more logs. Once it is closed, they are in the order of their arrival. */
export class QueryLog {
  size = 0;
  readonly arrivedAt = new Column(Float64Array);
  readonly runMs = new Column(Float64Array);
  /** These two are NaN where the log has none. */
  readonly cost = new Column(Float64Array);
  readonly expectedSeconds = new Column(Float64Array);
  readonly slots = new Column(Uint8Array);
  readonly memoryBytes = new Column(Float64Array);
  /** An index into `users`. */
  readonly user = new Column(Uint32Array);
  readonly leftOut = new Map<string, number>();
  /** Notes for the report on how the files were read. */
  readonly remarks = new Set<string>();
  /** The queries whose run time is unknown, and the median that they get in its place. */
  readonly guessed = { count: 0, runMs: 0 };
  readonly #trait = new Column(Uint32Array);
  readonly #users = new Distinct<string>('users');
  readonly #traits = new Distinct<Traits>(
    'combinations of source, tags, label, type, engine and groups',
  );
  readonly users = this.#users.values;
  readonly traits = this.#traits.values;

  add(record: LoggedQuery | LeftOut): void {
    if ('leftOut' in record) {
      this.leftOut.set(record.leftOut, (this.leftOut.get(record.leftOut) ?? 0) + 1);
      return;
    }
    if (this.size === maxQueries) throw tooMany(maxQueries, 'queries');
    const { groups, workloadClass, queryType, source, tag, tags, label, engine, queue } = record;
    const traits = { groups, workloadClass, queryType, source, tag, tags, label, engine, queue };
    const user = record.user || unknownUser;
    const index = this.size++;
    this.arrivedAt.set(index, record.arrivedAt);
    this.runMs.set(index, record.runMs ?? Number.NaN);
    this.cost.set(index, record.cost ?? Number.NaN);
    this.expectedSeconds.set(index, record.expectedSeconds ?? Number.NaN);
    this.slots.set(index, record.slots ?? 1);
    this.memoryBytes.set(index, record.memoryBytes ?? 0);
    this.user.set(index, this.#users.indexOf(user, user));
    this.#trait.set(index, this.#traits.indexOf(JSON.stringify(traits), traits));
  }

  close(): this {
    const { arrivedAt, runMs, cost, expectedSeconds, slots, memoryBytes, user } = this;
    const order = new Uint32Array(this.size).map((_, index) => index);
    order.sort((a, b) => arrivedAt.at(a) - arrivedAt.at(b) || a - b);
    for (const column of [
      arrivedAt,
      runMs,
      cost,
      expectedSeconds,
      slots,
      memoryBytes,
      user,
      this.#trait,
    ])
      column.reorder(order);
    this.#guessRunTimes();
    return this;
  }

  traitsOf(index: number): Traits {
    return this.traits[this.#trait.at(index)] as Traits;
  }

  count(matches: (index: number) => boolean): number {
    let count = 0;
    for (let index = 0; index < this.size; index++) if (matches(index)) count++;
    return count;
  }

  #guessRunTimes(): void {
    const isUnknown = (index: number) => Number.isNaN(this.runMs.at(index));
    this.guessed.count = this.count(isUnknown);
    if (this.guessed.count === 0) return;
    // NaN sorts last.
    const sorted = new Float64Array(this.size).map((_, index) => this.runMs.at(index)).sort();
    const median = percentile(sorted.subarray(0, this.size - this.guessed.count), 50);
    if (median === undefined) throw new Error('No query in the log ran, so it has no run times.');
    this.guessed.runMs = median;
    for (let index = 0; index < this.size; index++) {
      if (isUnknown(index)) this.runMs.set(index, median);
    }
  }
}

/** Keeps each value once. */
class Distinct<Value> {
  readonly values: Value[] = [];
  readonly #indexes = new Map<string, number>();
  readonly #what: string;

  constructor(what: string) {
    this.#what = what;
  }

  indexOf(key: string, value: Value): number {
    const known = this.#indexes.get(key);
    if (known !== undefined) return known;
    if (this.values.length === maxDistinct) throw tooMany(maxDistinct, this.#what);
    this.#indexes.set(key, this.values.length);
    return this.values.push(value) - 1;
  }
}

function tooMany(most: number, what: string): Error {
  return new Error(`a replay takes ${most.toLocaleString('en')} ${what} at most. Split the log.`);
}

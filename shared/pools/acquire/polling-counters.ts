import { settle } from '../../core/settle.ts';
import { attribute, expr } from '../../platform/expression.ts';
import type { OnNewer } from '../../platform/stored-format.ts';
import { pages, type StoredItem, type Table } from '../../platform/table.ts';
import { keyOf } from '../slots/rules/ids.ts';

type TurnsItem = StoredItem & { next: number; usedAt: number } & Record<`@${string}`, number>;

interface Turn {
  number: number;
  /** Attributes that the taker should have forgotten, beside its next write. */
  outdated: string[];
}

/** At least this many of a pool's latest turns are remembered, and about twice as many at most. */
const remembered = 32;
const maxForgottenInWrite = 128;
const keepUnusedMs = 60_000;

/** POLLING's counters, one for each pool. Each notes who took the latest turns, for their repeats. */
export class Turns {
  readonly #table: Table;

  constructor(table: Table) {
    this.#table = table;
  }

  async take(poolId: string, sessionKey: string, now: number): Promise<Turn> {
    const key = keyOf('turns', poolId);
    const name = `@${sessionKey}` as const;
    const next = expr`if_not_exists(#next, ${0})`;
    const set = [
      expr`${attribute(name)} = ${next}`,
      expr`#next = ${next} + ${1}`,
      expr`#usedAt = ${now}`,
      expr`#format = ${1}`,
    ];
    const hasNoTurn = expr`attribute_not_exists(${attribute(name)})`;
    // The read is there for a repeat, which would otherwise cost a further round trip.
    const [taken, read] = await settle([
      this.#table.update<TurnsItem>(key, { set }, hasNoTurn),
      this.#table.get<TurnsItem>(key),
    ]);
    const number =
      taken?.[name] ?? read?.[name] ?? (await this.#table.get<TurnsItem>(key))?.[name] ?? 0;
    const isTidier = taken && number % remembered === 0;
    return { number, outdated: isTidier ? takenBefore(taken, number - remembered) : [] };
  }

  async forget(poolId: string, { outdated }: Turn): Promise<void> {
    if (outdated.length === 0) return;
    const remove = outdated.map(attribute);
    await this.#table.update(keyOf('turns', poolId), { remove }, expr`attribute_exists(#pk)`);
  }

  /** Deletes a shard's counters whose pools have gone, and says how many. */
  async sweep(
    shard: string,
    livePools: Set<string>,
    now: number,
    onNewer: OnNewer,
  ): Promise<number> {
    let deleted = 0;
    const query = { partition: keyOf('turns', shard).pk, onNewer };
    for await (const items of pages<TurnsItem>(this.#table, query)) {
      for (const item of items) {
        if (livePools.has(item.sk) || now < item.usedAt + keepUnusedMs) continue;
        const noTurnSince = expr`#next = ${item.next}`;
        if (await this.#table.delete(item, noTurnSince)) deleted++;
      }
    }
    return deleted;
  }
}

function takenBefore(item: TurnsItem, number: number): string[] {
  return Object.entries(item)
    .filter(([name, turn]) => name.startsWith('@') && Number(turn) < number)
    .slice(0, maxForgottenInWrite)
    .map(([name]) => name);
}

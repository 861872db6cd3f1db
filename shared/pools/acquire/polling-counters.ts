import { settle } from '../../core/settle.ts';
import { attribute, condition, expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import { passOverNewer } from '../../platform/stored-format.ts';
import { pages, type StoredItem } from '../../platform/table.ts';
import { keyOf } from '../slots/rules/ids.ts';

/** A POLLING pool's counter. It notes the numbers that the latest sessions drew, for their repeats. */
type CounterItem = StoredItem & { next: number; usedAt: number } & Record<`@${string}`, number>;

/** At least this many of a pool's latest draws are remembered, and about twice as many at most. */
const remembered = 32;
const maxForgottenInWrite = 128;
const keepUnusedMs = 60_000;

/** Gives a session the pool's next number. Run `forgetOld` beside the call's next write. */
export async function drawNext({ table, clock }: Platform, poolId: string, sessionKey: string) {
  const key = keyOf('turns', poolId);
  const name = `@${sessionKey}` as const;
  const next = expr`if_not_exists(#next, ${0})`;
  const set = [
    expr`${attribute(name)} = ${next}`,
    expr`#next = ${next} + ${1}`,
    expr`#usedAt = ${clock.now()}`,
    expr`#format = ${1}`,
  ];
  const when = condition('counter.draw', { isNew: expr`attribute_not_exists(${attribute(name)})` });
  // The read is there for a repeat, which would otherwise cost a further round trip.
  const [drawn, read] = await settle([
    table.update<CounterItem>(key, { set }, when),
    table.get<CounterItem>(key),
  ]);
  const draw = drawn?.[name] ?? read?.[name] ?? (await table.get<CounterItem>(key))?.[name] ?? 0;

  async function forgetOld(): Promise<void> {
    if (!drawn || draw % remembered !== 0) return;
    const remove = Object.entries(drawn)
      .filter(([name, number]) => name.startsWith('@') && Number(number) < draw - remembered)
      .slice(0, maxForgottenInWrite)
      .map(([name]) => attribute(name));
    const when = condition('counter.forget', { exists: expr`attribute_exists(#pk)` });
    if (remove.length > 0) await table.update(key, { remove }, when);
  }
  return { draw, forgetOld };
}

/** Deletes a shard's counters whose pools have gone, and says how many. */
export async function sweepCounters(platform: Platform, shard: string, livePools: Set<string>) {
  const { table, clock, log } = platform;
  let deleted = 0;
  const query = { partition: keyOf('turns', shard).pk, onNewer: passOverNewer(log) };
  for await (const items of pages<CounterItem>(table, query)) {
    for (const item of items) {
      if (livePools.has(item.sk) || clock.now() < item.usedAt + keepUnusedMs) continue;
      const when = condition('counter.delete', { noDrawSince: expr`#next = ${item.next}` });
      if (await table.delete(item, when)) deleted++;
    }
  }
  return deleted;
}

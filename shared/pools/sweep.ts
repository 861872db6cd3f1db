import { mapLimited } from '../core/map-limited.ts';
import { settle } from '../core/settle.ts';
import { passOverNewer } from '../platform/stored-format.ts';
import { sweepClaims } from './acquire/engine-cap.ts';
import { sweepCounters } from './acquire/polling-counters.ts';
import type { PoolContext } from './slots/pool-context.ts';
import { isDisposable } from './slots/rules/due-transitions.ts';
import { parentOf, shards } from './slots/rules/ids.ts';
import { isRemembered, type Slot } from './slots/rules/slot.ts';
import { catchUp } from './slots/transitions.ts';

/** In each shard. All of a tenant's slots are in one, and it may have thousands. */
const slotsAtOnce = 16;

/** Makes every transition that is due, then deletes the items that are no longer needed. */
export async function sweepPools(context: PoolContext): Promise<Record<string, number>> {
  const { store, clock, log } = context;
  const counts = { slots: 0, enginesEnded: 0, recordsDeleted: 0 };
  const liveEngines = new Set<string>();
  const livePools = new Set<string>();
  // A shard that fails must not keep the others from being swept, or leave them running.
  const inEveryShard = (work: (shard: string) => Promise<void>) => settle(shards.map(work));

  async function sweepSlot(seen: Slot): Promise<void> {
    const slot = await catchUp(context, seen, 'all');
    if (!slot) return;
    counts.slots++;
    counts.enginesEnded += Math.max(0, seen.engines.length - slot.engines.length);
    for (const { id } of slot.engines) liveEngines.add(id);
    if (isDisposable(slot, clock.now()) && (await store.dispose(slot))) {
      counts.recordsDeleted++;
      return;
    }
    livePools.add(parentOf(slot.id));
    for (const gone of slot.gone) if (!isRemembered(gone, clock.now())) await store.forget(gone);
  }

  await inEveryShard(async (shard) => {
    for await (const page of store.under(shard, shard, passOverNewer(log))) {
      await mapLimited(page, slotsAtOnce, sweepSlot);
    }
  });
  await inEveryShard(async (shard) => {
    const counters = await sweepCounters(context, shard, livePools);
    const claims = await sweepClaims(context, shard, liveEngines);
    counts.recordsDeleted += counters + claims;
  });
  return counts;
}

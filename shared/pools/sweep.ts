import type { PoolSettings } from '../config/pool-settings.ts';
import { mapLimited } from '../core/map-limited.ts';
import { settle } from '../core/settle.ts';
import { passOverNewer } from '../platform/stored-format.ts';
import type { PoolParts } from './pool-parts.ts';
import { anyChore, isDisposable } from './slots/rules/due-transitions.ts';
import { parentOf, shards } from './slots/rules/ids.ts';
import type { Slot } from './slots/rules/slot.ts';

/** In each shard. All of a tenant's slots are in one, and it may have thousands. */
const slotsAtOnce = 16;

/** Does every slot's chores, then deletes the records that have nothing more to say. */
export function sweepPools(parts: PoolParts): Promise<Record<string, number>> {
  const { store, upkeep, turns, cap, clock } = parts;
  const counts = { slots: 0, enginesEnded: 0, recordsDeleted: 0 };
  const passOver = passOverNewer(parts.log);
  const liveEngines = new Set<string>();
  const livePools = new Set<string>();
  // A shard that fails must not keep the others from being swept, or leave them running.
  const inEveryShard = (work: (shard: string) => Promise<void>) => settle(shards.map(work));

  async function sweepSlot(seen: Slot, settings: PoolSettings): Promise<void> {
    const slot = await upkeep.catchUp(seen, settings, anyChore);
    if (!slot) return;
    counts.slots++;
    counts.enginesEnded += Math.max(0, seen.engines.length - slot.engines.length);
    for (const { id } of slot.engines) liveEngines.add(id);
    if (isDisposable(slot, clock.now()) && (await store.dispose(slot))) counts.recordsDeleted++;
    else livePools.add(parentOf(slot.id));
  }

  return parts.withSettings(async (settings) => {
    await inEveryShard(async (shard) => {
      for await (const page of store.under(shard, shard, passOver)) {
        await mapLimited(page, slotsAtOnce, (slot) => sweepSlot(slot, settings));
      }
    });
    await inEveryShard(async (shard) => {
      const counters = await turns.sweep(shard, livePools, clock.now(), passOver);
      const claims = await cap.sweep(shard, liveEngines, settings, passOver);
      counts.recordsDeleted += counters + claims;
    });
    return counts;
  });
}

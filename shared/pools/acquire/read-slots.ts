import { settle } from '../../core/settle.ts';
import { parseEngineId } from '../slots/rules/ids.ts';
import type { Slot } from '../slots/rules/slot.ts';
import type { SlotStore } from '../slots/slot-store.ts';
import type { Placement } from './rules/placement.ts';

/** The slots where a session may go, or may be already. It takes one round trip. */
export async function readSlots(store: SlotStore, placement: Placement, launchedEngineId = '') {
  // A change of the pool's size or name must not make a launcher start a second engine.
  const launchedIn = parseEngineId(launchedEngineId)?.slot;
  const isElsewhere = launchedIn && !placement.slots.some(({ id }) => id === launchedIn);
  const [placed, earlier] = await settle([
    readPlaced(store, placement),
    isElsewhere ? store.get(launchedIn) : undefined,
  ]);
  const kind = ['shareLevel', 'tenant', 'engineType', 'host'] as const;
  const wouldDo = earlier && kind.every((name) => earlier[name] === placement.slots[0]?.[name]);
  return wouldDo ? [earlier, ...placed.filter(({ id }) => id !== earlier.id)] : placed;
}

async function readPlaced(store: SlotStore, { pool, slots }: Placement): Promise<Slot[]> {
  const found: (Slot | undefined)[] = [];
  if (pool) for await (const page of store.under(pool.id)) found.push(...page);
  else for (const { id } of slots) found.push(await store.get(id));
  return found.filter((slot) => slot !== undefined);
}

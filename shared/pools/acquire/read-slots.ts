import { settle } from '../../core/settle.ts';
import type { PoolParts } from '../pool-parts.ts';
import { parentOf, parseEngineId } from '../slots/rules/ids.ts';
import type { Slot, SlotName } from '../slots/rules/slot.ts';
import type { SlotStore } from '../slots/slot-store.ts';
import type { Call } from './rules/answers.ts';
import type { Placement } from './rules/placement.ts';

/** The records of the slots where a session may go, or may be already. It takes one round trip. */
export async function readSlots(
  { store }: PoolParts,
  { placement, launchedEngineId = '' }: Pick<Call, 'placement' | 'launchedEngineId'>,
): Promise<Slot[]> {
  // A change of the pool's size or name must not make a launcher start a second engine.
  const launchedIn = parseEngineId(launchedEngineId)?.slot;
  const [placed, earlier] = await settle([
    readPlaced(store, placement),
    launchedIn && !covers(placement, launchedIn) ? store.get(launchedIn) : undefined,
  ]);
  const wouldDo = earlier && placement.slots.some((name) => isSameKind(name, earlier));
  return wouldDo ? [earlier, ...placed] : placed;
}

async function readPlaced(store: SlotStore, { pool, slots }: Placement): Promise<Slot[]> {
  const found: (Slot | undefined)[] = [];
  if (pool) {
    for await (const page of store.under(pool.id)) found.push(...page);
  } else {
    for (const { id } of slots) found.push(await store.get(id));
  }
  return found.filter((slot) => slot !== undefined);
}

function covers({ pool, slots }: Placement, slotId: string): boolean {
  return pool ? pool.id === parentOf(slotId) : slots.some(({ id }) => id === slotId);
}

function isSameKind(a: SlotName, b: SlotName): boolean {
  const names = ['shareLevel', 'tenant', 'engineType', 'host'] as const;
  return names.every((name) => a[name] === b[name]);
}

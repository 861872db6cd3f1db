import type { Demand } from './entry-key.ts';
import type { GatePolicy, QueuePolicy } from './gate-policy.ts';
import type { Tally } from './tally.ts';

/** As much of a gate as its rules look at. A stored gate and a what-if replay each have one. */
export interface Occupancy {
  /** The slots of all its entries, holding or waiting. */
  readonly taken: number;
  /** Do not add to a stored gate's: every call that sees the snapshot shares it. */
  readonly tally: Tally;
  /** The queues that may have tickets. */
  readonly tickets: { has(queue: string): boolean };
}

function roomIn(gate: Occupancy, { slots, lookahead }: GatePolicy): number {
  return slots + lookahead - gate.taken;
}

export function hasFreeSlot(gate: Occupancy, policy: GatePolicy): boolean {
  return gate.taken < policy.slots;
}

/** The queues that may have tickets, and that could take one more slot. */
export function queuesToRefill(gate: Occupancy, { queues }: GatePolicy): QueuePolicy[] {
  return queues.filter((queue) => gate.tickets.has(queue.name) && gate.tally.isOpen(queue));
}

/** Whether a newcomer could join at once, and pass nobody. `GateStore.append` requires the same. */
export function admits(
  gate: Occupancy,
  policy: GatePolicy,
  queue: QueuePolicy,
  demand: Demand,
): boolean {
  return (
    roomIn(gate, policy) >= demand.slots &&
    gate.tally.isOpenTo(queue, demand) &&
    !policy.queues.some((other) => gate.tickets.has(other.name) && gate.tally.fitsQueue(other, 1))
  );
}

/** Whether a newcomer is sure to wait, even if no ticket goes before it. */
export function mustWait(
  gate: Occupancy,
  policy: GatePolicy,
  queue: QueuePolicy,
  demand: Demand,
): boolean {
  return gate.taken + demand.slots > policy.slots || !gate.tally.isOpenTo(queue, demand);
}

/** A refill goes on while a slot is free, or there is room for a batch. */
export function isWorthRefilling(gate: Occupancy, policy: GatePolicy): boolean {
  const hasRoom = hasFreeSlot(gate, policy) || roomIn(gate, policy) >= refillBatch(policy);
  return hasRoom && queuesToRefill(gate, policy).length > 0;
}

/**
 * Whether the caller, who has just freed so many slots, should refill. Refills that overlap collide, so
 * most callers should not:
 *
 * - If waiting entries took all the slots, it refills only when the room is a whole number of batches.
 * - If slots were free already, and no cap explains that, another's refill is under way and will see
 *   these too. In case that one has failed, every fourth caller tries, and so does the last to leave.
 */
export function isRefillDue(gate: Occupancy, policy: GatePolicy, freed: number): boolean {
  if (!isWorthRefilling(gate, policy)) return false;
  const free = policy.slots - gate.taken;
  if (free <= 0) return roomIn(gate, policy) % refillBatch(policy) === 0;
  const hasCaps = policy.queues.some(
    ({ queueCap, userCap, within }) => queueCap ?? userCap ?? within.length > 0,
  );
  return hasCaps || free <= freed || free % 4 === 0 || gate.taken === 0;
}

/**
 * One refill moves tickets until they have this many slots. The last may be wider than the room that is
 * left: it then waits in the gate, where nothing can pass it. A write that names many queues and
 * capacities has less room for entries.
 */
export function refillSize(gate: Occupancy, policy: GatePolicy): number {
  const names = policy.queues.reduce((sum, { within }) => sum + 1 + within.length, 0);
  return Math.min(roomIn(gate, policy), names > 16 ? 8 : maxRefill);
}

const maxRefill = 25;

/** How many tickets a refill moves at a time, when it need not hurry. */
function refillBatch({ lookahead }: GatePolicy): number {
  return Math.min(Math.max(Math.floor(lookahead / 2), 1), maxRefill);
}

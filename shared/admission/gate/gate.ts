import { clockSkewMs } from '../../core/clock.ts';
import { queueTagOf } from './entry-key.ts';
import type { GatePolicy, QueuePolicy } from './gate-policy.ts';
import type { Occupancy } from './gate-rules.ts';

/** One moment of a gate: the item that decides who holds the slots of a queue or a capacity. */
export interface Gate extends Occupancy {
  name: string;
  /** Rises with every write, so the later of two snapshots can be told. */
  version: number;
  /** In the order in which they joined. */
  entries: Entry[];
  byKey: Map<string, Entry>;
  /**
   * How many of the first entries hold their slots: as many as fit in `slots`.
   *
   * Entries only join at the back, so one that holds a slot holds it until it leaves.
   */
  holders: number;
  slots: number;
  /** The next entry's sequence number. It also rises when a ticket is withdrawn. */
  seq: number;
  /** How many slots have ever left it. */
  departures: number;
  policyId: string;
  /** The revision of the configuration that its policy came from. */
  revision: number;
  /** Set while its policy is being changed. Meanwhile nothing joins. */
  upgradingTo?: number;
  /**
   * Roughly how many wait outside the gate, by queue. While a queue is listed here, new leases must
   * wait behind them.
   */
  tickets: Map<string, number>;
  /** By queue. It only rises, so a write can require that no ticket has come since a snapshot. */
  ticketsEverFiled: Map<string, number>;
  /** The ids of tickets that have been moved in, and may not have been deleted yet. */
  moved: Set<string>;
  /** For each queue with user lanes, and each nested capacity: after whom the next turn begins. */
  cursors: Map<string, string>;
  /** The item as it was read. A rewrite keeps what a later release has added to it. */
  stored: object;
}

export interface Entry {
  key: string;
  seq: number;
  /** Its place among the gate's entries, from 0. */
  index: number;
  /** Its own slots, and those of all the entries before it. */
  through: number;
  expiresAt: number;
  /** Appended before its job's record had been seen, and not renewed since. */
  provisional: boolean;
}

/** A gate, and the policy that it obeyed at that moment. */
export interface GateWithPolicy {
  gate: Gate;
  policy: GatePolicy;
}

export function holds(gate: Gate, entry: Entry): boolean {
  return entry.index < gate.holders;
}

export const holdersOf = (gate: Gate): Entry[] => gate.entries.slice(0, gate.holders);

/** A waiting entry's place in line, from 1. */
export function positionOf(gate: Gate, entry: Entry): number {
  return entry.index - gate.holders + 1;
}

/** Whether it has been expired for so long that anyone may take it away, even if our clock is fast. */
export function hasLapsed({ expiresAt }: { expiresAt: number }, now: number): boolean {
  return expiresAt + clockSkewMs < now;
}

/**
 * Whether a gate follows this policy, and is not frozen. The same revision counts as the same policy,
 * since two releases of Sluice may give it different ids, and would rewrite each other's gates for ever.
 */
export function obeys(gate: Gate, policy: GatePolicy): boolean {
  const isSame = gate.policyId === policy.id || gate.revision === policy.revision;
  return isSame && gate.upgradingTo === undefined;
}

export function entriesOf(gate: Gate, queue: QueuePolicy): Entry[] {
  return gate.entries.filter(({ key }) => queueTagOf(key) === queue.tag);
}

/** How many wait in a queue: exactly in the gate, and approximately outside it. */
export function waitersIn(gate: Gate, queue: QueuePolicy): number {
  const inside = entriesOf(gate, queue).filter((entry) => !holds(gate, entry));
  return inside.length + Math.max(gate.tickets.get(queue.name) ?? 0, 0);
}

/**
 * True if older waiters are about to take the free slots, so that a queue's newest ticket need not
 * try. In a busy gate a few are always free for a moment, and another refill would only collide.
 */
export function isBeingRefilled(gate: Gate, { slots }: GatePolicy, queue: QueuePolicy): boolean {
  const free = slots - gate.taken;
  const older = (gate.tickets.get(queue.name) ?? 0) - 1;
  return queue.userCap === undefined && free <= older && free < gate.taken;
}

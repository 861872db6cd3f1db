import type { ClassLoad, ClassStanding } from '../../api/sync-routes.ts';
import { demandOf } from '../gate/entry-key.ts';
import { type Entry, type Gate, holdersOf, waitersIn } from '../gate/gate.ts';
import { type GatePolicy, type QueuePolicy, queueOfKey } from '../gate/gate-policy.ts';
import { admits, hasFreeSlot } from '../gate/gate-rules.ts';
import { Tally } from '../gate/tally.ts';
import { waitReason } from '../waiting/wait-reason.ts';
import { debtOf } from './debt.ts';
import type { SyncedGate } from './gate-sync.ts';
import type { ReportedClass } from './gateway-store.ts';
import type { KeptClass } from './kept-class.ts';
import { slotOf } from './slot-key.ts';

/** For a class whose queue has been removed. */
export const noStanding: ClassStanding = {
  held: [],
  mayStart: false,
  ...{ free: 0, othersWaiting: 0, owed: 0, owedNow: 0, queuedElsewhere: 0, userQueuedElsewhere: 0 },
  reason: 'its queue is being moved',
};

/** What a class has, and what it must give back. `others` are all the other classes of any gateway. */
export function classStanding(
  kept: KeptClass,
  synced: SyncedGate,
  others: ReportedClass[],
  startedAt: number,
): ClassStanding {
  const { gate, policy } = synced;
  const queue = queueOfKey(policy, kept.prefix);
  if (!queue) return noStanding;
  const holders = holdersOf(gate);
  const held = holders.filter(({ key }) => kept.keys.has(key));
  const openAsks = kept.request.asks.filter(
    ({ slot }) => !held.some(({ key }) => slotOf(key) === slot),
  ).length;
  const inQueue = others.filter((other) => other.queue === queue.name);
  return {
    held: held.map(({ key, expiresAt }) => ({ slot: slotOf(key), lifeMs: expiresAt - startedAt })),
    mayStart: kept.fits(queue) && isWithinLimits(holders, held[0], policy, queue),
    free: freeFor(kept, queue, openAsks, synced),
    ...debtOf(kept, held, synced, others),
    queuedElsewhere: queuedElsewhere(queue, openAsks, gate, inQueue),
    userQueuedElsewhere: sumOfWaiting(inQueue.filter(({ user }) => user === kept.request.user)),
    ...waitReason(gate, policy, kept.prefix),
  };
}

/**
 * Whether a new query on one of a class's slots would be let in as a newcomer, were that slot free.
 * After a limit is lowered it would not, on any of them, until the holders fit.
 */
function isWithinLimits(
  holders: Entry[],
  own: Entry | undefined,
  policy: GatePolicy,
  queue: QueuePolicy,
): boolean {
  if (!own) return !queue.isShut;
  const rest = holders.filter((entry) => entry !== own);
  const taken = holders.at(-1)?.through ?? 0;
  return taken <= policy.slots && Tally.of(rest).isOpenTo(queue, demandOf(own.key));
}

/**
 * How many more slots a class could have. Tickets keep newcomers out even when they wait for some other
 * limit, and an ask then passes them. So they count against a class only if they have held up its ask.
 */
function freeFor(
  kept: KeptClass,
  queue: QueuePolicy,
  openAsks: number,
  synced: SyncedGate,
): number {
  const { gate, policy } = synced;
  const demand = demandOf(kept.prefix);
  if (!hasFreeSlot(gate, policy)) return 0;
  if (openAsks > 0 && !admits(gate, policy, queue, demand)) return 0;
  const after = { taken: gate.taken, tally: Tally.of(gate.entries), tickets: gate.tickets };
  for (; hasFreeSlot(after, policy) && after.tally.isOpenTo(queue, demand); after.taken++) {
    after.tally.add(queue, demand.user, 1);
  }
  return after.taken - gate.taken;
}

/** The gate counts asks as waiters. What counts here is the local lines that they stand for. */
function queuedElsewhere(
  queue: QueuePolicy,
  ownAsks: number,
  gate: Gate,
  inQueue: ReportedClass[],
) {
  const allAsks = inQueue.reduce((sum, other) => sum + other.asks, ownAsks);
  const plain = Math.max(waitersIn(gate, queue) - allAsks, 0);
  return plain + sumOfWaiting(inQueue);
}

const sumOfWaiting = (classes: ClassLoad[]) => classes.reduce((sum, each) => sum + each.waiting, 0);

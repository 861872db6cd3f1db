import type { ClassLoad, ClassStanding } from '../../api/sync-routes.ts';
import { demandOf, slotsOf } from '../gate/entry-key.ts';
import { type Entry, type Gate, waitersIn } from '../gate/gate.ts';
import {
  type GatePolicy,
  mostSlotsOf,
  type QueuePolicy,
  queueNamed,
  queueOfKey,
} from '../gate/gate-policy.ts';
import { admits, hasFreeSlot } from '../gate/gate-rules.ts';
import { Tally } from '../gate/tally.ts';
import { Lines } from '../tickets/lines.ts';
import { fullLimit, waitReason } from '../waiting/wait-reason.ts';
import type { SyncedGate } from './gate-sync.ts';
import type { ReportedClass } from './gateway-store.ts';
import type { KeptClass } from './kept-class.ts';
import { isKept, slotOf } from './slot-key.ts';

/** A class whose line is older than another's by this much is given way to, whatever their shares. */
const stintMs = 1000;

/** In long lines, shares keep order well enough only among queries as short as this. */
const shortRunMs = 100;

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
  const holders = gate.entries.slice(0, gate.holders);
  const held = holders.filter(({ key }) => kept.keys.has(key));
  const openAsks = kept.request.asks.filter(
    ({ slot }) => !held.some(({ key }) => slotOf(key) === slot),
  ).length;
  const inQueue = others.filter((other) => other.queue === queue.name);
  const share = shareOf(kept.request, synced, others);
  const { othersWaiting, ...debt } = debtOf(kept, held, synced);
  const longestWaitMs = Math.max(0, ...inQueue.map(({ oldestWaitMs }) => oldestWaitMs));
  const { meanRunMs, oldestWaitMs } = kept.request;
  const mayLeadMs = meanRunMs <= shortRunMs ? oldestWaitMs : 0;
  if (share !== undefined && longestWaitMs < mayLeadMs + stintMs) {
    debt.owed = Math.max(Math.min(othersWaiting, held.length - share), 0);
    // While lines are short, only a class that lacks its share asks, so there are no stints to wait for.
    if (longestWaitMs < stintMs) debt.owedNow = debt.owed;
    else if (oldestWaitMs > longestWaitMs) debt.owed = 0;
  }
  return {
    held: held.map(({ key, expiresAt }) => ({ slot: slotOf(key), lifeMs: expiresAt - startedAt })),
    mayStart: kept.fits(queue) && isWithinLimits(holders, held[0], policy, queue),
    free: freeFor(kept, queue, openAsks, synced),
    othersWaiting,
    ...debt,
    share,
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

/**
 * Works out who would get a class's slots if it gave them all back. Its own asks may be among them,
 * so it counts as far as the last that is another's. It owes its part of those, among all kept slots.
 */
function debtOf(kept: KeptClass, held: Entry[], synced: SyncedGate) {
  const { gate, policy, front } = synced;
  if (held.length === 0 || (front.length === 0 && gate.holders === gate.entries.length)) {
    return { othersWaiting: 0, owed: 0, owedNow: 0 };
  }
  const { queue, priority } = kept.request;
  const allKept = gate.entries.slice(0, gate.holders).filter(({ key }) => isKept(key));
  const keptSlots = allKept.length;
  // A wide waiter may need more than any one class has, so it is next only if they all give back.
  const givenBack = new Set(holdsUpWideTicket(kept, synced) ? allKept : held);
  const tally = Tally.of(gate.entries.filter((entry) => !givenBack.has(entry)));
  const lines = new Lines(policy.queues, { tally, cursors: new Map(gate.cursors) }, front);
  const inside = gate.entries.slice(gate.holders).map(({ key }) => ({ key, queue, priority }));
  const next = [...inside, ...lines.take(keptSlots)];
  const foreign = next.filter(({ key }) => !kept.keys.has(key));
  const partToReach = (counts: (waiter: (typeof next)[number]) => boolean) => {
    const last = next.findLastIndex((waiter) => !kept.keys.has(waiter.key) && counts(waiter));
    const needed = slotsFor(next.slice(0, last + 1));
    return Math.min(Math.ceil((needed * held.length) / keptSlots), held.length);
  };
  return {
    othersWaiting: slotsFor(foreign),
    owed: partToReach((waiter) => waiter.queue !== queue || waiter.priority >= priority),
    owedNow: partToReach((waiter) => waiter.queue === queue && waiter.priority > priority),
  };
}

/** Whether a wide ticket has no room under a limit that a class's slots count against. */
function holdsUpWideTicket({ prefix, queue }: KeptClass, { gate, policy, front }: SyncedGate) {
  return front.some((ticket) => {
    const itsQueue = ticket.slots > 1 && queueNamed(policy, ticket.queue);
    const full = itsQueue && fullLimit(gate.tally, itsQueue, ticket);
    if (!full) return false;
    if (full.kind === 'capacity') return queue.within.some(({ name }) => name === full.name);
    return (
      full.name === queue.name && (full.kind !== 'user' || ticket.user === demandOf(prefix).user)
    );
  });
}

const slotsFor = (waiters: { key: string }[]) =>
  waiters.reduce((sum, { key }) => sum + slotsOf(key), 0);

/**
 * Where only gateways want a gate's slots, for one queue at one priority, each has a share in
 * proportion to its work. That makes their waits equal without slots changing hands all the time.
 */
function shareOf(own: ClassLoad, { gate, policy, front }: SyncedGate, others: ReportedClass[]) {
  const rivals = others.filter((other) => work(other) > 0 && queueNamed(policy, other.queue));
  const isLike = ({ queue, priority, user }: ClassLoad) =>
    queue === own.queue && priority === own.priority && user === undefined;
  const isAllKept = [...gate.entries, ...front].every(({ key }) => isKept(key));
  if (!isAllKept || !isLike(own) || !rivals.every(isLike) || work(own) === 0) return undefined;
  const queue = queueNamed(policy, own.queue);
  const slots = queue ? mostSlotsOf(policy, queue) : 0;
  // With fewer slots than gateways, they can only take turns.
  if (rivals.length >= slots) return undefined;
  const total = rivals.reduce((sum, other) => sum + work(other), work(own));
  return Math.max(Math.round((slots * work(own)) / total), 1);
}

const work = ({ running, waiting, meanRunMs }: ClassLoad) =>
  (running + waiting) * Math.max(meanRunMs, 0.1);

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

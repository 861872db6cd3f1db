import { type ClassLoad, type ClassStanding, stintMs } from '../../api/sync-routes.ts';
import { demandOf, slotsOf } from '../gate/entry-key.ts';
import { type Entry, holdersOf } from '../gate/gate.ts';
import { mostSlotsOf, queueNamed } from '../gate/gate-policy.ts';
import { Tally } from '../gate/tally.ts';
import { Lines } from '../tickets/lines.ts';
import { fullLimit } from '../waiting/wait-reason.ts';
import type { SyncedGate } from './gate-sync.ts';
import type { KeptClass } from './kept-class.ts';
import { isKept } from './slot-key.ts';

/** In long lines, shares keep order well enough only among queries as short as this. */
const shortRunMs = 100;

/**
 * How many of its slots a class must give back. It goes by who is next in line, unless the class has a
 * share. Then it owes only what it holds above that, until another's local line falls a stint behind.
 */
export function debtOf(
  kept: KeptClass,
  held: Entry[],
  synced: SyncedGate,
  others: ClassLoad[],
): Pick<ClassStanding, 'othersWaiting' | 'owed' | 'owedNow' | 'share'> {
  const { queue, meanRunMs, oldestWaitMs } = kept.request;
  const debt = { ...debtToLine(kept, held, synced), share: shareOf(kept.request, synced, others) };
  const waits = others.map((other) => (other.queue === queue ? other.oldestWaitMs : 0));
  const longestWaitMs = Math.max(0, ...waits);
  const mayLeadMs = meanRunMs <= shortRunMs ? oldestWaitMs : 0;
  if (debt.share === undefined || longestWaitMs >= mayLeadMs + stintMs) return debt;
  const owed = Math.max(Math.min(debt.othersWaiting, held.length - debt.share), 0);
  // While lines are short, only a class that lacks its share asks, so there are no stints to wait for.
  if (longestWaitMs < stintMs) return { ...debt, owed, owedNow: owed };
  return { ...debt, owed: oldestWaitMs > longestWaitMs ? 0 : owed };
}

/**
 * Works out who would get a class's slots if it gave them all back. Its own asks may be among them, so
 * it counts the slots that it takes to reach the last waiter that is another's. The class owes a part
 * of those, in proportion to its part of all the gate's kept slots.
 */
function debtToLine(kept: KeptClass, held: Entry[], synced: SyncedGate) {
  const { gate, policy, front } = synced;
  if (held.length === 0 || (front.length === 0 && gate.holders === gate.entries.length)) {
    return { othersWaiting: 0, owed: 0, owedNow: 0 };
  }
  const { queue, priority } = kept.request;
  const allKept = holdersOf(gate).filter(({ key }) => isKept(key));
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
    const needed = slotsOfAll(next.slice(0, last + 1));
    return Math.min(Math.ceil((needed * held.length) / keptSlots), held.length);
  };
  return {
    othersWaiting: slotsOfAll(foreign),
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

const slotsOfAll = (waiters: { key: string }[]) =>
  waiters.reduce((sum, { key }) => sum + slotsOf(key), 0);

/**
 * Where only gateways want a gate's slots, for one queue at one priority, each has a share in
 * proportion to its work. That makes their waits equal without slots changing hands all the time.
 */
function shareOf(own: ClassLoad, { gate, policy, front }: SyncedGate, others: ClassLoad[]) {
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

import { clockSkewMs } from '../../core/clock.ts';
import { grantTime, type Hold, type LeaseEnding } from '../../jobs/job.ts';
import { demandOf } from '../gate/entry-key.ts';
import {
  type Entry,
  type Gate,
  type GateWithPolicy,
  hasLapsed,
  holds,
  waitersIn,
} from '../gate/gate.ts';
import { type QueuePolicy, queueOfKey } from '../gate/gate-policy.ts';
import { admits, mustWait } from '../gate/gate-rules.ts';
import type { Recorded } from '../records/lease-records.ts';
import {
  holderExpiry,
  lapseCode,
  queueDeadline,
  runDeadline,
  waiterExpiry,
  waiterLifeMs,
} from '../records/lease-terms.ts';
import type { Ticket } from '../tickets/ticket.ts';

/** A lease that one call is seeing to, with what that call has learnt of it. */
export interface TrackedLease extends Recorded {
  /**
   * Where it is, while it has no entry; `undefined` until that has been looked up. It is surely
   * nowhere once the gate and the record have been read after its ticket was found missing.
   */
  outside?: Ticket | 'no-ticket' | 'surely-nowhere';
  /** If this call filed its ticket, the gate's `seq` then. */
  filedAtSeq?: number;
  /**
   * Set if this call is an allocate, which is `seeking` until it has found the lease a place. Until
   * the allocate has answered, the record may say "granted" only by a guess.
   */
  arrival?: 'seeking' | 'placed';
  /** Set if this call is an allocate that did not append the entry itself. */
  mayBeRepeat?: boolean;
  /** Set if this call wrote its record. */
  isNew?: boolean;
  /** What its record says held it, with what this call has seen since. */
  hold?: Hold;
  /** Set once this call has been held. Lambda is not told when a caller hangs up. */
  callerMayBeGone?: boolean;
  /** Set once it is to be refused, unless it gets into the gate first. */
  refusal?: 'queue-timeout' | 'queue-full' | 'own-line-full';
  /** How many of this call's appends another write came before. */
  appendsLost?: number;
}

export function ticketOf({ outside }: TrackedLease): Ticket | undefined {
  return typeof outside === 'object' ? outside : undefined;
}

export type Step =
  | { do: 'findTicket' | 'confirmAbsent' | 'append' | 'fileTicket' | 'noteQueued' | 'noteGranted' }
  | { do: 'extend' | 'shorten'; entry: Entry; expiresAt: number }
  | { do: 'giveUpEntry'; entry: Entry }
  | { do: 'renewTicket' | 'changeLane' | 'giveUpTicket'; ticket: Ticket }
  | { do: 'end'; ending: LeaseEnding };

/** What must be done next for an open lease, or `undefined` if it can be reported as it stands. */
export function nextStep(
  tracked: TrackedLease,
  seen: GateWithPolicy,
  now: number,
): Step | undefined {
  const entry = seen.gate.byKey.get(tracked.key);
  if (entry) {
    return holds(seen.gate, entry) ? asHolder(tracked, entry, now) : asWaiter(tracked, entry, now);
  }
  const { outside } = tracked;
  if (outside === undefined) return { do: 'findTicket' };
  // A refill may have moved its ticket between the two reads.
  if (outside === 'no-ticket') return { do: 'confirmAbsent' };
  const queue = queueOfKey(seen.policy, tracked.key);
  return outside === 'surely-nowhere'
    ? asAbsent(tracked, seen, queue, now)
    : asTicket(tracked, outside, seen.gate, queue, now);
}

/** Whether it was appended by the very allocate that wrote the record. */
export function isFirstAppend({ lease }: Recorded, entry: Entry): boolean {
  return entry.expiresAt === lease.createdAt + lease.ttlMs;
}

/**
 * Whether an entry can be relied on without writing to it. An allocate that fails, or finds its lease
 * ended, takes its provisional entry out again. A renewal shows that some allocate has answered: either
 * the first, which then leaves its entry be, or a repeat, which has written to it.
 */
function isReliable(tracked: TrackedLease, entry: Entry): boolean {
  return !entry.provisional || (isFirstAppend(tracked, entry) && !tracked.mayBeRepeat);
}

function asHolder(tracked: TrackedLease, entry: Entry, now: number): Step | undefined {
  const { lease } = tracked;
  if (grantTime(lease) === undefined) {
    // A long life waits for the next call, which shows that the caller is still there.
    return tracked.callerMayBeGone && lease.ttlMs > waiterLifeMs(lease)
      ? renewal(tracked, entry, waiterExpiry(lease, now), waiterLifeMs(lease), now)
      : { do: 'noteGranted' };
  }
  if (now >= runDeadline(lease)) return end('runtime-exceeded', now);
  const expiresAt = holderExpiry(lease, now);
  const hasWaitersLife =
    lease.grantedAt !== undefined && entry.expiresAt <= lease.grantedAt + waiterLifeMs(lease);
  if (hasWaitersLife && lease.ttlMs > waiterLifeMs(lease) && expiresAt > entry.expiresAt) {
    return { do: 'extend', entry, expiresAt };
  }
  return renewal(tracked, entry, expiresAt, lease.ttlMs, now);
}

function asWaiter(tracked: TrackedLease, entry: Entry, now: number): Step | undefined {
  const { lease } = tracked;
  // It held a slot once, so this entry is a late repeat's.
  if (lease.grantedAt !== undefined) return end('lease-expired', now);
  if (now >= queueDeadline(lease)) return { do: 'giveUpEntry', entry };
  const expiresAt = waiterExpiry(lease, now);
  if (entry.expiresAt > expiresAt + clockSkewMs) return { do: 'shorten', entry, expiresAt };
  if (!lease.queued) return { do: 'noteQueued' };
  return renewal(tracked, entry, expiresAt, waiterLifeMs(lease), now);
}

function renewal(
  tracked: TrackedLease,
  entry: Entry,
  expiresAt: number,
  lifeMs: number,
  now: number,
) {
  if (isReliable(tracked, entry) && !isDue(entry, expiresAt, lifeMs, now)) return undefined;
  return { do: 'extend', entry, expiresAt: Math.max(expiresAt, entry.expiresAt + 1) } as const;
}

/** The write is skipped while over half the life remains. */
function isDue(held: Entry | Ticket, expiresAt: number, lifeMs: number, now: number): boolean {
  return held.expiresAt - now <= lifeMs / 2 && expiresAt > held.expiresAt;
}

function asTicket(
  tracked: TrackedLease,
  ticket: Ticket,
  gate: Gate,
  queue: QueuePolicy | undefined,
  now: number,
): Step | undefined {
  const { lease } = tracked;
  const isOver =
    hasLapsed(ticket, now) || now >= queueDeadline(lease) || lease.grantedAt !== undefined;
  if (isOver || tracked.refusal || !queue || ticket.slots > queue.widest)
    return { do: 'giveUpTicket', ticket };
  if (isUnannounced(ticket, gate)) return { do: 'fileTicket' };
  if (lease.inUserLane !== queue.hasUserLanes) return { do: 'changeLane', ticket };
  if (!lease.queued) return { do: 'noteQueued' };
  const expiresAt = waiterExpiry(lease, now);
  if (!isDue(ticket, expiresAt, waiterLifeMs(lease), now)) return undefined;
  return { do: 'renewTicket', ticket: { ...ticket, expiresAt } };
}

/** Whether the call that put this ticket failed before it had told the gate. */
function isUnannounced({ id, queue, number }: Ticket, gate: Gate): boolean {
  const everFiled = gate.ticketsEverFiled.get(queue) ?? 0;
  return !gate.tickets.has(queue) || gate.moved.has(id) || number > everFiled;
}

function asAbsent(
  tracked: TrackedLease,
  { gate, policy }: GateWithPolicy,
  queue: QueuePolicy | undefined,
  now: number,
): Step {
  const { key, lease, arrival, refusal } = tracked;
  const isArriving = arrival === 'seeking';
  if (refusal === 'own-line-full') {
    return end(
      'queue-full',
      now,
      `queues.${lease.queue}.maxQueuedPerUser is reached for this user.`,
    );
  }
  if (refusal) return end(refusal, now);
  const grantedAt = arrival ? lease.grantedAt : grantTime(lease);
  if (grantedAt !== undefined) return end(lapseCode(lease, now), now);
  if (!isArriving && now >= queueDeadline(lease)) return end('queue-timeout', now);
  if (!queue) return end('queue-full', now, 'Its queue was moved or removed as it arrived.');

  const demand = demandOf(key);
  if (demand.slots > queue.widest) {
    const cause = `It takes ${demand.slots} slots, and a change of limits has left ${queue.name} ${queue.widest}.`;
    return end('queue-full', now, cause);
  }
  // Those who keep losing to each other file tickets, which one refill moves together.
  if ((tracked.appendsLost ?? 0) < 2 && admits(gate, policy, queue, demand))
    return { do: 'append' };
  if (isArriving && mustWait(gate, policy, queue, demand)) {
    if (now >= queueDeadline(lease)) return end('queue-timeout', now);
    if (waitersIn(gate, queue) >= (queue.maxQueued ?? Infinity)) return end('queue-full', now);
  }
  return { do: 'fileTicket' };
}

function end(code: LeaseEnding['code'], at: number, error?: string): Step {
  return { do: 'end', ending: { at, code, error } };
}

import type { WaitReason } from '../../api/fields.ts';
import type { KeptSlotsView, QueueLease } from '../../api/queue-routes.ts';
import { type Caller, hasRole, mayActFor } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import { grantTime } from '../../jobs/job.ts';
import { formatLeaseId, ownerDigest } from '../../jobs/lease-id.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { userTag, userTagOf } from '../gate/entry-key.ts';
import {
  entriesOf,
  type Gate,
  type GateWithPolicy,
  hasLapsed,
  holds,
  positionOf,
} from '../gate/gate.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import { LocalLines, reportsOn } from '../kept/local-lines.ts';
import { isKept } from '../kept/slot-key.ts';
import type { Recorded } from '../records/lease-records.ts';
import { laneOf, levelOf, readTicketId, type Ticket } from '../tickets/ticket.ts';
import { orderOf } from '../waiting/line-estimates.ts';
import { waitReason } from '../waiting/wait-reason.ts';
import { findQueue } from './queue-status.ts';

const maxTies = 500;

/** How far a listing has got: through the gate's entries, and then through the tickets. */
interface Cursor {
  afterSeq: number;
  ticketsSeen: number;
  fromTicket?: string;
}

interface Page {
  leases: QueueLease[];
  kept?: KeptSlotsView[];
  nextCursor?: string;
}

/** One page of who runs in a queue, then who waits, and last who waits in gateways' local lines. */
export async function listQueueLeases(
  stores: AdmissionStores,
  caller: Caller,
  name: string,
  page: { limit: number; cursor?: string },
): Promise<Page> {
  const { config, gates, records, clock } = stores;
  const localSeen = /^local~(\d{1,9})$/.exec(page.cursor ?? '')?.[1];
  const cursor = readCursor(localSeen ? undefined : page.cursor);
  const { policy, queue } = findQueue(await config.current(), name);
  const gate = await gates.read(policy.gate);
  if (!gate) return { leases: [] };

  const isShown = (user: string | undefined) => user !== undefined && mayActFor(caller, user);
  const { classes } = new LocalLines(
    await reportsOn(stores, gate),
    { gate, policy },
    queue,
    clock.now(),
  );
  const recorded = await records.ofJobs(classes.flatMap(({ jobIds }) => jobIds));
  const onKept = recorded.filter(({ user }) => isShown(user));
  const placed: Page = localSeen
    ? { leases: [] }
    : await placedPage(stores, caller, { gate, policy, queue, onKept }, cursor, page.limit);
  const kept = classes
    .filter(({ user }) => hasRole(caller, 'service') || isShown(user))
    .map(({ jobIds, asks, ...view }) => view);
  if (page.cursor === undefined && kept.length > 0) placed.kept = kept;
  if (placed.nextCursor) return placed;

  const local = onKept.filter(({ lease }) => !lease.ending && grantTime(lease) === undefined);
  const from = Number(localSeen ?? 0);
  const to = from + page.limit - placed.leases.length;
  const rows = local
    .sort((a, b) => a.lease.createdAt - b.lease.createdAt)
    .slice(from, to)
    .flatMap((each) => row(each, waitReason(gate, policy, each.key), clock.now()));
  const nextCursor = to < local.length ? `local~${to}` : undefined;
  return { ...placed, leases: [...placed.leases, ...rows], nextCursor };
}

/** One page of a queue's entries and tickets. A kept slot shows as the query on it, if that has a record. */
async function placedPage(
  stores: AdmissionStores,
  caller: Caller,
  { gate, policy, queue, onKept }: GateWithPolicy & { queue: QueuePolicy; onKept: Recorded[] },
  cursor: Cursor,
  limit: number,
): Promise<Page> {
  const { records, clock } = stores;
  const bySlot = new Map(onKept.map((recorded) => [recorded.lease.slotKey, recorded]));
  const now = clock.now();
  const seesAll = hasRole(caller, 'service');
  const ownTag = userTag(ownerDigest(caller.user));
  const isShown = (held: { key: string; expiresAt: number }) =>
    !hasLapsed(held, now) &&
    (isKept(held.key) ? bySlot.has(held.key) : seesAll || userTagOf(held.key) === ownTag);

  const unlisted = entriesOf(gate, queue).filter(
    (entry) => entry.seq > cursor.afterSeq && isShown(entry),
  );
  const entries = cursor.fromTicket === undefined ? unlisted.slice(0, limit) : [];
  const room = limit - entries.length;
  const outside = await ticketPage(stores, gate, queue, cursor, room, seesAll ? undefined : ownTag);
  const tickets = outside.tickets.filter(({ ticket }) => isShown(ticket));
  const [ofTickets, ...ofEntries] = await settle([
    records.ofTickets(
      gate.name,
      tickets.map(({ ticket }) => ticket),
    ),
    ...entries.map(({ key }) => bySlot.get(key) ?? records.ofEntry(gate.name, key)),
  ]);

  const waiting = (key: string, position?: number) => ({
    position,
    ...waitReason(gate, policy, key),
  });
  const rows = [
    ...entries.map((entry, i) =>
      row(
        ofEntries[i],
        holds(gate, entry) ? undefined : waiting(entry.key, positionOf(gate, entry)),
        now,
      ),
    ),
    ...tickets.map(({ ticket, position }, i) =>
      row(ofTickets[i], waiting(ticket.key, position), now),
    ),
  ];
  const next = room > 0 ? outside.next : { ...cursor, afterSeq: entries.at(-1)?.seq ?? 0 };
  const hasMore = room > 0 || unlisted.length > entries.length || gate.tickets.has(queue.name);
  return {
    leases: rows.flat().filter(({ user }) => seesAll || user === caller.user),
    nextCursor: next && hasMore ? writeCursor(next) : undefined,
  };
}

async function ticketPage(
  stores: AdmissionStores,
  gate: Gate,
  queue: QueuePolicy,
  cursor: Cursor,
  limit: number,
  onlyUser: string | undefined,
): Promise<{ tickets: { ticket: Ticket; position?: number }[]; next?: Cursor }> {
  if (limit === 0 || !gate.tickets.has(queue.name)) return { tickets: [] };
  const from = cursor.fromTicket;
  const store = stores.ticketsOf(gate.name);
  const page = await store.page(queue.name, limit, from);
  const last = page.tickets.at(-1)?.id ?? '';
  const fromTicket = page.more ? resumeAfter(last, onlyUser) : undefined;
  if (fromTicket && onlyUser !== undefined && !queue.hasUserLanes) {
    // The cursor may pass a whole rank, which tickets that came to several servers at once share.
    page.tickets.push(...(await store.page(queue.name, maxTies, `${last}-`, fromTicket)).tickets);
  }
  const waiting = page.tickets.filter(({ id, key }) => !gate.moved.has(id) && !gate.byKey.has(key));
  const inside = gate.entries.length - gate.holders;
  const ticketsSeen = cursor.ticketsSeen + waiting.length;
  const next = fromTicket ? { afterSeq: 0, ticketsSeen, fromTicket } : undefined;
  if (!queue.hasUserLanes) {
    const ahead = inside + cursor.ticketsSeen;
    return { tickets: waiting.map((ticket, i) => ({ ticket, position: ahead + i + 1 })), next };
  }
  // These are filed by user, so their order can only be told when all of them are on one page.
  if (page.more || from) return { tickets: waiting.map((ticket) => ({ ticket })), next };
  const order = orderOf(gate, queue, waiting);
  const tickets = waiting.map((ticket) => ({
    ticket,
    position: inside + (order.get(ticket.id) ?? 0),
  }));
  return { tickets: tickets.sort((a, b) => a.position - b.position) };
}

/** A cursor shows its reader no other user's digest, nor that of any job but their own. */
function resumeAfter(id: string, onlyUser: string | undefined): string {
  const { user, rank } = readTicketId(id);
  const [level, lane] = [levelOf(id), laneOf(id)];
  if (onlyUser === undefined || onlyUser === user) return `${id}-`;
  if (lane === `${level}.`) return `${lane}${rank}~`;
  return user < onlyUser ? level + onlyUser : `${level}~`;
}

function row(
  recorded: Recorded | undefined,
  waiting: (WaitReason & { position?: number }) | undefined,
  now: number,
): QueueLease[] {
  if (!recorded) return [];
  const { ref, user, lease } = recorded;
  const { priority, rule, holder, label, wouldWaitFor } = lease;
  const since = waiting ? lease.createdAt : (grantTime(lease) ?? now);
  return [
    {
      leaseId: formatLeaseId(ref),
      jobId: ref.jobId,
      attempt: ref.attempt,
      user,
      state: waiting ? 'queued' : 'granted',
      since: new Date(since).toISOString(),
      slots: lease.slots ?? 1,
      cost: lease.cost === undefined ? undefined : Number(lease.cost),
      revoked: lease.ending?.code === 'revoked',
      ...{ priority, rule, holder, label, wouldWaitFor },
      ...waiting,
    },
  ];
}

function writeCursor({ afterSeq, ticketsSeen, fromTicket = '' }: Cursor): string {
  return `${afterSeq}~${ticketsSeen}~${fromTicket}`;
}

function readCursor(text = '0~0~'): Cursor {
  const [, afterSeq, ticketsSeen, fromTicket] =
    /^(\d{1,15})~(\d{1,9})~(\d[\w.~-]{0,99})?$/.exec(text) ?? [];
  if (afterSeq === undefined) {
    throw new Problem(
      'invalid-request',
      'cursor: send the nextCursor of the page before, unchanged.',
    );
  }
  return { afterSeq: Number(afterSeq), ticketsSeen: Number(ticketsSeen), fromTicket };
}

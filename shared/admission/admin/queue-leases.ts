import type { WaitReason } from '../../api/fields.ts';
import type { KeptSlotsView, Places, QueueLease } from '../../api/queue-routes.ts';
import { type Caller, hasRole, mayActFor } from '../../core/caller.ts';
import { settle } from '../../core/settle.ts';
import { grantTime } from '../../jobs/job.ts';
import { formatLeaseId, ownerDigest } from '../../jobs/lease-id.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { userTag, userTagOf } from '../gate/entry-key.ts';
import { entriesOf, hasLapsed, holds, positionOf } from '../gate/gate.ts';
import { LocalLines, reportsOn } from '../kept/local-lines.ts';
import { isKept } from '../kept/slot-key.ts';
import type { Recorded } from '../records/lease-records.ts';
import { waitReason } from '../waiting/wait-reason.ts';
import { type Cursor, readCursor, writeCursor } from './listing-cursor.ts';
import { type PlacedTickets, placeTickets } from './place-tickets.ts';
import { findQueue } from './queue-status.ts';
import type { QueueInGate } from './run-order.ts';

interface Page {
  leases: QueueLease[];
  kept?: KeptSlotsView[];
  places: Places;
  nextCursor?: string;
}

interface Wanted {
  limit: number;
  cursor?: string;
  state?: QueueLease['state'];
}

/** One page of who runs in a queue, then who waits, and last who waits in gateways' local lines. */
export async function listQueueLeases(
  stores: AdmissionStores,
  caller: Caller,
  name: string,
  page: Wanted,
): Promise<Page> {
  const { config, gates, records, clock } = stores;
  const localSeen = /^local~(\d{1,9})$/.exec(page.cursor ?? '')?.[1];
  const cursor = readCursor(localSeen ? undefined : page.cursor);
  const { policy, queue } = findQueue(await config.current(), name);
  const gate = await gates.read(policy.gate);
  if (!gate) return { leases: [], places: 'exact' };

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
    ? { leases: [], places: 'exact' }
    : await placedPage(stores, caller, { gate, policy, queue, onKept }, cursor, page);
  const kept = classes
    .filter(({ user }) => hasRole(caller, 'service') || isShown(user))
    .map(({ jobIds, asks, ...view }) => view);
  if (page.cursor === undefined && kept.length > 0) placed.kept = kept;
  if (placed.nextCursor || page.state === 'granted') return placed;

  const local = inLocalLines(classes, recorded).filter(({ user }) => isShown(user));
  const from = Number(localSeen ?? 0);
  const to = from + page.limit - placed.leases.length;
  const rows = local
    .slice(from, to)
    .flatMap(({ localPosition, ...each }) =>
      row(each, { localPosition, ...waitReason(gate, policy, each.key) }, clock.now()),
    );
  const nextCursor = to < local.length ? `local~${to}` : undefined;
  return { ...placed, leases: [...placed.leases, ...rows], nextCursor };
}

/** Those that wait, the oldest first, each with its place among those of its class. */
function inLocalLines(classes: LocalLines['classes'], recorded: Recorded[]) {
  const lineOf = new Map(
    classes.flatMap(({ jobIds }) => {
      const line = { length: 0 };
      return jobIds.map((jobId) => [jobId, line] as const);
    }),
  );
  // Those of one millisecond stay in the order in which their gateway lists them.
  const order = new Map([...lineOf.keys()].map((jobId, index) => [jobId, index]));
  const orderOf = ({ ref }: Recorded) => order.get(ref.jobId) ?? 0;
  return recorded
    .filter(({ lease }) => !lease.ending && grantTime(lease) === undefined)
    .sort((a, b) => a.lease.createdAt - b.lease.createdAt || orderOf(a) - orderOf(b))
    .map((each) => {
      const line = lineOf.get(each.ref.jobId);
      return { ...each, localPosition: line && ++line.length };
    });
}

/** One page of a queue's entries and tickets. A kept slot shows as the query on it, if that has a record. */
async function placedPage(
  stores: AdmissionStores,
  caller: Caller,
  { onKept, ...line }: QueueInGate & { onKept: Recorded[] },
  cursor: Cursor,
  { limit, state }: Wanted,
): Promise<Page> {
  const { records, clock } = stores;
  const { gate, policy, queue } = line;
  const bySlot = new Map(onKept.map((recorded) => [recorded.lease.slotKey, recorded]));
  const now = clock.now();
  const onlyUser = hasRole(caller, 'service') ? undefined : userTag(ownerDigest(caller.user));
  const isShown = ({ key }: { key: string }) =>
    isKept(key) ? bySlot.has(key) : onlyUser === undefined || userTagOf(key) === onlyUser;

  const unlisted = entriesOf(gate, queue).filter(
    (entry) =>
      entry.seq > cursor.afterSeq &&
      state !== (holds(gate, entry) ? 'queued' : 'granted') &&
      !hasLapsed(entry, now) &&
      isShown(entry),
  );
  const entries = cursor.tickets ? [] : unlisted.slice(0, limit);
  const room = limit - entries.length;
  const hasTickets = state !== 'granted' && gate.tickets.has(queue.name);
  const outside: PlacedTickets =
    hasTickets && room > 0
      ? await placeTickets(stores, line, { limit: room, after: cursor.tickets, onlyUser, isShown })
      : { tickets: [], places: 'exact' };
  const [ofTickets, ...ofEntries] = await settle([
    records.ofTickets(gate.name, outside.tickets),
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
    ...outside.tickets.map(({ key, position }, i) =>
      row(ofTickets[i], waiting(key, position), now),
    ),
  ];
  const next =
    room > 0
      ? outside.next && { afterSeq: 0, tickets: outside.next }
      : (unlisted.length > entries.length || hasTickets) && { afterSeq: entries.at(-1)?.seq ?? 0 };
  return {
    leases: rows.flat().filter(({ user }) => mayActFor(caller, user)),
    places: outside.places,
    nextCursor: next ? writeCursor(next) : undefined,
  };
}

function row(
  recorded: Recorded | undefined,
  waiting: (WaitReason & Pick<QueueLease, 'position' | 'localPosition'>) | undefined,
  now: number,
): QueueLease[] {
  if (!recorded) return [];
  const { ref, user, lease } = recorded;
  const { priority, rule, holder, label, memoryBytes, wouldWaitFor } = lease;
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
      ...{ priority, rule, holder, label, memoryBytes, wouldWaitFor },
      ...waiting,
    },
  ];
}

import type { ConfigState } from '../../config/config-store.ts';
import { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import { pathOf } from '../../jobs/held-by.ts';
import type { JobHeader, LeaseRecord } from '../../jobs/job.ts';
import { gateNameOf, leaseRefOf } from '../../jobs/lease-id.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { demandOf, entryKey } from '../gate/entry-key.ts';
import { type Gate, waitersIn } from '../gate/gate.ts';
import {
  type GatePolicy,
  policyOfGate,
  type QueuePolicy,
  queueOfKey,
} from '../gate/gate-policy.ts';
import { admits } from '../gate/gate-rules.ts';
import type { Joiner } from '../gate/gate-store.ts';
import { Tally } from '../gate/tally.ts';
import type { Recorded } from '../records/lease-records.ts';
import { pageSize } from '../tickets/ticket-scan.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import { dropLapsedTickets, mendCount } from '../upkeep/reclaim.ts';
import { holdAt } from '../waiting/hold.ts';
import { fullLimit } from '../waiting/wait-reason.ts';
import { isFirstAppend, type TrackedLease } from './next-step.ts';

export interface Arrival {
  header: JobHeader;
  attempt: number;
  draft: LeaseRecord;
}

/** How old a snapshot may be to guess from. A wrong guess costs time, and nothing else. */
const guessAgeMs = 1000;

/**
 * The first round trip of an allocate: it appends an entry while it writes the record.
 *
 * So the entry is there before the record has shown that the job is the caller's, is still open and
 * is pinned to this queue. If it is not, or the record cannot be written, the entry is taken out again.
 */
export async function arrive(
  stores: AdmissionStores,
  keeper: GateKeeper,
  state: ConfigState,
  { header, attempt, draft }: Arrival,
): Promise<TrackedLease> {
  const { gates, watch } = stores;
  const ref = leaseRefOf(header, attempt, draft);
  const policy = policyOfGate(state, gateNameOf(ref));
  const joiner = { key: entryKey(ref), expiresAt: draft.createdAt + draft.ttlMs };
  const queue = queueOfKey(policy, joiner.key);
  const seen = watch.recent(policy.gate, guessAgeMs);
  const guess = guessFrom(seen, policy, joiner.key, draft);
  const lease = {
    ...draft,
    inUserLane: queue?.hasUserLanes ?? false,
    queued: guess.waits,
    hold: guess.waits ? holdAt(seen, policy, joiner.key) : undefined,
  };

  const [appended, outcome, read] = await settle([
    guess.appends
      ? gates.append(policy, joiner, { provisional: true, checkedIn: seen })
      : undefined,
    record(stores, header, attempt, lease).catch((error: Error) => error),
    guess.appends || guess.overflows ? undefined : gates.read(policy.gate),
  ]);
  if (outcome instanceof Error) {
    // If the record may have been written, an entry that this call did not see land may be a twin's.
    const isSure = outcome instanceof Problem && outcome.code !== 'unavailable';
    const gate = appended ?? (guess.appends && isSure ? await gates.read(policy.gate) : undefined);
    await takeBack(stores, keeper, gate, joiner);
    throw outcome;
  }
  const recorded = outcome;
  const isHere = recorded.key === joiner.key && gateNameOf(recorded.ref) === policy.gate;
  if (guess.appends && (!isHere || recorded.lease.ending)) {
    const gate = appended ?? (await gates.read(policy.gate));
    await takeBack(stores, keeper, gate, joiner, isHere ? recorded : undefined);
  }
  if (recorded.lease.ending) return recorded;
  if (recorded.lease.holderDigest !== lease.holderDigest) {
    const detail =
      'Another holder has this attempt of the job. To run it here, send the next attempt.';
    throw new Problem('holder-conflict', detail);
  }
  const isFirstTry = isHere && recorded.lease.rank === lease.rank;
  if (!isFirstTry) {
    await gates.read(gateNameOf(recorded.ref));
    return { ...recorded, arrival: 'seeking', mayBeRepeat: true };
  }
  const gate = appended ?? (guess.appends ? await gates.read(policy.gate) : read);
  if (gate && queue && !appended) await checkFullLine(stores, gate, queue);
  const noted = await noteIfUnenforced(stores, appended, queue, recorded);
  return {
    ...noted,
    outside: 'surely-nowhere',
    arrival: 'seeking',
    mayBeRepeat: !appended,
    isNew: true,
  };
}

/**
 * A newcomer will wait if its queue is shut, or its gate has just been seen with waiters. Saying so in
 * the record saves a write later. If tickets wait there too, the append would fail, and even a read can
 * be spared, unless a refusal might rest on the guess.
 */
function guessFrom(seen: Gate | undefined, policy: GatePolicy, key: string, draft: LeaseRecord) {
  const queue = queueOfKey(policy, key);
  const demand = demandOf(key);
  const wasAdmitted = seen && queue && admits(seen, policy, queue, demand);
  const hasTickets = seen?.tickets.has(draft.queue) && !wasAdmitted;
  const hasWaiters = seen !== undefined && seen.holders < seen.entries.length;
  const mayBeRefused =
    (queue?.maxQueued ?? queue?.maxQueuedPerUser) !== undefined ||
    (draft.queueTimeoutMs ?? Infinity) < guessAgeMs;
  const overflows = hasTickets === true && !mayBeRefused;
  const isNested = queue !== undefined && queue.within.length > 0;
  const mayJoin = isNested ? wasAdmitted : queue && !queue.isShut && demand.slots <= queue.widest;
  return {
    waits: draft.queued || queue?.isShut === true || hasTickets === true || hasWaiters,
    overflows,
    appends: mayJoin && !overflows,
  };
}

/** The record in force. A refusal is in the history, but does not stop a retry from being judged afresh. */
async function record(
  { records }: AdmissionStores,
  header: JobHeader,
  attempt: number,
  lease: LeaseRecord,
): Promise<Recorded> {
  const recorded = await records.create(header, attempt, lease);
  if (!isRefusal(recorded.lease) || recorded.lease.rank === lease.rank) return recorded;
  const replaced = await records.replace(recorded, lease);
  if (replaced) return replaced;
  throw new Problem('unavailable', 'Another retry of this attempt came at once. Send it again.');
}

export function isRefusal({ ending }: LeaseRecord): boolean {
  return ending?.code === 'queue-full' || ending?.code === 'rejected-by-rule';
}

/** Takes out the entry that this call appended, unless a call for its `ended` lease may rely on it. */
async function takeBack(
  { gates }: AdmissionStores,
  keeper: GateKeeper,
  gate: Gate | undefined,
  joiner: Joiner,
  ended?: Recorded,
): Promise<void> {
  const entry = gate?.byKey.get(joiner.key);
  if (!gate || !entry?.provisional || entry.expiresAt !== joiner.expiresAt) return;
  if (ended && ended.lease.ending?.code !== 'released' && isFirstAppend(ended, entry)) return;
  const after = await gates.removeUnchanged(gate.name, [entry]);
  if (after) await keeper.afterDeparture(after, entry.key);
}

/** Nobody is refused for a line that only dead waiters fill, or a count that has drifted. */
async function checkFullLine(
  stores: AdmissionStores,
  gate: Gate,
  queue: QueuePolicy,
): Promise<void> {
  if (!gate.tickets.has(queue.name) || waitersIn(gate, queue) < (queue.maxQueued ?? Infinity))
    return;
  const page = await stores.ticketsOf(gate.name).page(queue.name, pageSize);
  const tickets = page.tickets.filter(({ id }) => !gate.moved.has(id));
  const dropped = await dropLapsedTickets(stores, gate.name, queue.name, tickets);
  const isTooHigh = !page.more && tickets.length < (gate.tickets.get(queue.name) ?? 0);
  if (isTooHigh)
    await mendCount(stores, gate, queue.name, { live: tickets.length - dropped, dropped });
}

async function noteIfUnenforced(
  { records }: AdmissionStores,
  gate: Gate | undefined,
  queue: QueuePolicy | undefined,
  recorded: Recorded,
): Promise<Recorded> {
  const entry = gate?.byKey.get(recorded.key);
  if (!gate || !entry || queue?.settings.enforce !== false) return recorded;
  const held = fullLimit(Tally.of(gate.entries.slice(0, entry.index)), queue, demandOf(entry.key));
  return (held && (await records.noteWouldWait(recorded, pathOf(held)))) || recorded;
}

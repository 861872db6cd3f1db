import type { ConfigState } from '../config/config-store.ts';
import { Problem } from '../core/problem.ts';
import { settle } from '../core/settle.ts';
import type { JobHeader, LeaseRecord } from '../jobs/job.ts';
import type { AdmissionStores } from './admission-stores.ts';
import { entryKey, userTagOf } from './entry-key.ts';
import { admits, type Gate, holds } from './gate.ts';
import type { GateKeeper } from './gate-keeper.ts';
import { policyOfGate, queueOfKey } from './gate-policy.ts';
import { gateNameOf, ownerDigest } from './lease-id.ts';
import type { Recorded } from './lease-records.ts';
import { unenforcedReason } from './lease-report.ts';
import { type Followed, isReliable } from './lease-step.ts';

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
 * is pinned to this queue. If it is not, the entry is taken out again, and the record is followed.
 */
export async function arrive(
  stores: AdmissionStores,
  keeper: GateKeeper,
  state: ConfigState,
  { header, attempt, draft }: Arrival,
): Promise<Followed> {
  const { gates, records, watch } = stores;
  const ref = { ...draft, owner: ownerDigest(header.user), attempt, jobId: header.jobId };
  const [name, key] = [gateNameOf(ref), entryKey(ref)];
  const policy = policyOfGate(state, name);
  const queue = queueOfKey(policy, key);

  // A gate that has just been seen with waiters will have them still. Saying so in the record saves
  // a write later. If tickets wait there, the append would fail too, unless a refusal is in question.
  const seen = watch.recent(name, guessAgeMs);
  const isOverflowing =
    seen?.tickets.has(draft.queue) === true && !admits(seen, policy, key, userTagOf(key));
  const mayBeRefused =
    queue?.maxQueued !== undefined || (draft.queueTimeoutMs ?? Infinity) < guessAgeMs;
  const skipsGate = isOverflowing && !mayBeRefused;
  const lease = {
    ...draft,
    inUserLane: queue?.hasUserLanes ?? false,
    queued:
      draft.queued || isOverflowing || (seen !== undefined && seen.holders < seen.entries.length),
  };

  const joiner = { key, expiresAt: lease.createdAt + lease.ttlMs };
  const tries = queue !== undefined && !queue.isShut && !skipsGate;
  const [appended, created] = await settle([
    tries ? gates.append(policy, joiner, true) : undefined,
    records.create(header, attempt, lease),
  ]);
  const recorded = created && (await inPlaceOfRefusal(stores, created, lease));

  const belongsHere =
    recorded?.key === key && gateNameOf(recorded.ref) === name && !recorded.lease.ending;
  if (tries && !belongsHere) {
    await takeBack(stores, keeper, appended ?? (await gates.read(name)), joiner, recorded);
  }
  if (!recorded) {
    throw new Problem('job-conflict', 'Another user has a job with this jobId. Choose another id.');
  }
  if (recorded.lease.ending) return recorded;
  if (recorded.lease.holderDigest !== lease.holderDigest) {
    const detail =
      'Another holder has this attempt of the job. To run it here, send the next attempt.';
    throw new Problem('holder-conflict', detail);
  }

  const isNew = recorded.lease.rank === lease.rank && recorded.lease.createdAt === lease.createdAt;
  const knowsGate = belongsHere && (appended !== undefined || (skipsGate && isNew));
  const gate = knowsGate ? appended : await gates.read(gateNameOf(recorded.ref));
  const entry = gate?.byKey.get(key);
  const wouldWaitFor = gate && entry && holds(gate, entry) && unenforcedReason(gate, policy, entry);
  const noted = wouldWaitFor && isNew && (await records.markWouldWait(recorded, wouldWaitFor));
  const hasNoTicket = isNew && ({ ticket: 'none', isConfirmedAbsent: true } as const);
  return { ...(noted || recorded), ...hasNoTicket, isArriving: true };
}

/** A refusal is in the history, but it does not stop a retry from being judged afresh. */
async function inPlaceOfRefusal(
  { records }: AdmissionStores,
  recorded: Recorded,
  lease: LeaseRecord,
): Promise<Recorded | undefined> {
  const code = recorded.lease.ending?.code;
  const isRefusal = code === 'queue-full' || code === 'rejected-by-rule';
  if (!isRefusal || recorded.lease.rank === lease.rank) return recorded;
  const replaced = await records.replace(recorded, lease);
  if (replaced) return replaced;
  throw new Problem('unavailable', 'Another retry of this attempt came at once. Send it again.');
}

/** Takes out the entry that this call appended, unless another call may be relying on it. */
async function takeBack(
  { gates }: AdmissionStores,
  keeper: GateKeeper,
  gate: Gate | undefined,
  joiner: { key: string; expiresAt: number },
  recorded: Recorded | undefined,
): Promise<void> {
  const entry = gate?.byKey.get(joiner.key);
  if (!gate || !entry?.provisional || entry.expiresAt !== joiner.expiresAt) return;
  const isSameLease = recorded?.key === entry.key && gateNameOf(recorded.ref) === gate.name;
  if (isSameLease && recorded.lease.ending?.code !== 'released' && isReliable(recorded, entry))
    return;
  const after = await gates.removeUnchanged(gate.name, [entry]);
  if (after) await keeper.afterDeparture(after);
}

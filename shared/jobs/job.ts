import type { HeldBy } from '../api/fields.ts';
import type { jobStates, outcomes } from '../api/job-states.ts';
import type { WorkloadClass } from '../core/schemas.ts';

/** Who asked for what, and how it ended. Times are milliseconds since the epoch. */
export interface Job extends JobHeader {
  /** In rising order. There is at least one. */
  attempts: Attempt[];
  /** Set if `sql` is only the start of the statement. */
  isSqlCut?: true;
  /** What it is listed under: `createdAt`, or for a job that a profile created, the engine's own time. */
  submittedAt: number;
  /** When the table may delete it. */
  keptUntil: number;
  /** Of the secrets that its requests have held. They must never be shown. */
  fingerprints?: string[];
}

/** What the first request for a job says of it. Later ones only fill in what it left out. */
export interface JobHeader {
  jobId: string;
  user: string;
  /** When its record was made. Its retention counts from then. */
  createdAt: number;
  sql?: string;
  externalId?: string;
  metadata?: Record<string, unknown>;
}

/** An attempt has a lease, a run or both. */
export interface Attempt {
  attempt: number;
  lease?: LeaseRecord;
  run?: RunRecord;
}

/** What admission decided. It stops replays, but never decides who holds a slot: the gate does. */
export interface LeaseRecord {
  createdAt: number;
  queue: string;
  /** The outermost that its queue draws on. */
  capacity?: string;
  /** Absent for a lease of one slot. */
  slots?: number;
  /** What it asked for. */
  memoryBytes?: number;
  rule: string;
  /** Set if the request named its queue. A rule may still have given it a priority. */
  direct?: true;
  priority: number;
  /** Its place in the order of arrival, which it keeps if it has to join again. */
  rank: string;
  /** Whether its ticket is filed in a lane of its user's own. */
  inUserLane: boolean;
  ttlMs: number;
  queueTimeoutMs?: number;
  maxRunMs?: number;
  memoryLimitBytes?: number;
  holder?: string;
  /** What holders are compared by, since masking could make two of them read the same. */
  holderDigest?: string;
  /** As text, since a planner's costs go past what DynamoDB can hold as a number. */
  cost?: string;
  /** As text, for the same reason. */
  expectedSeconds?: string;
  workloadClass: WorkloadClass;
  queryType?: string;
  source?: string;
  tag?: string;
  tags?: string[];
  label?: string;
  engine?: string;
  /** The tag of the gateway that keeps its slot. Such a lease has no entry or ticket of its own. */
  gateway?: string;
  /** The key of the kept slot that it runs on. */
  slotKey?: string;
  /** Whether it had to wait. If it did not, it was granted when it was created. */
  queued: boolean;
  /** When a lease that had to wait was granted. */
  grantedAt?: number;
  /** What held it while it waited, if that was seen. */
  hold?: Hold;
  /** On a queue that is not enforced, the limit that would have held it. */
  wouldWaitFor?: string;
  /** Set if it ran on a kept slot. The query log has its line, so usage passes over this record. */
  logged?: true;
  ending?: LeaseEnding;
}

/** It is stored only by writes that are made anyway: when the wait begins, and when it ends. */
export interface Hold {
  /** The main one, of the limits that the calls which made those writes saw. */
  by: HeldBy;
  /** Of the configuration, when the wait began. A gateway sees every change, and needs none. */
  revision?: number;
  /** Whether a pause or a change of limits came during the wait. Absent if its end was not seen. */
  limitsChanged?: boolean;
}

export interface LeaseEnding {
  at: number;
  code:
    | 'released'
    | 'lease-expired'
    | 'queue-timeout'
    | 'runtime-exceeded'
    | 'revoked'
    | 'queue-full'
    | 'rejected-by-rule';
  outcome?: Outcome;
  /** The owner's error, an admin's reason or a rule's message. */
  error?: string;
}

/** What the engine has reported of an attempt, through its profile and logs. */
export interface RunRecord {
  /** When the engine took it in. It then waited for `waitMs`, in the engine's own `queue`. */
  startedAt: number;
  waitMs?: number;
  queue?: string;
  lastSeenAt: number;
  ending?: RunEnding;
}

export interface RunEnding {
  at: number;
  outcome: Outcome;
  error?: string;
  /** The rank of the part that told of it. Without one, cleanup took the run for abandoned. */
  rank?: string;
}

/** How much of each text a record keeps. All of a job's attempts share one item. */
export const maxSqlLength = 32_000;
export const maxLeaseErrorLength = 2000;
/** The profile has the whole error. */
export const maxRunErrorLength = 1000;

export type Outcome = (typeof outcomes)[number];
export type JobState = (typeof jobStates)[number];

/** When the lease got its slot, if it ever did. */
export function grantTime(lease: LeaseRecord): number | undefined {
  return lease.queued ? lease.grantedAt : lease.createdAt;
}

/** The queue that a job is listed under: that of its first lease, or with no lease the engine's own. */
export function queueOf({ attempts }: Job): string | undefined {
  return attempts.map(queueOfAttempt).find(Boolean);
}

export function queueOfAttempt({ lease, run }: Attempt): string | undefined {
  return (lease ?? run)?.queue || undefined;
}

/** A job is in the state of its last attempt. */
export function jobState({ attempts }: Job): JobState {
  const last = attempts.at(-1);
  return last ? attemptState(last) : 'running';
}

/** An outcome that the owner or the engine reported counts before one that Sluice infers. */
export function attemptState({ lease, run }: Attempt): JobState {
  if (!lease) return run?.ending?.outcome ?? 'running';
  const wasGranted = grantTime(lease) !== undefined;
  if (!lease.ending) return wasGranted ? 'running' : 'queued';
  const reported = lease.ending.outcome ?? run?.ending?.outcome;
  if (reported) return reported;
  return lease.ending.code === 'released' && !wasGranted
    ? 'canceled'
    : stateAfter[lease.ending.code];
}

/** The state that each ending leaves a lease in, if no outcome was reported. */
export const stateAfter: Record<LeaseEnding['code'], JobState> = {
  released: 'completed',
  'lease-expired': 'failed',
  'runtime-exceeded': 'failed',
  'queue-timeout': 'canceled',
  revoked: 'canceled',
  'queue-full': 'rejected',
  'rejected-by-rule': 'rejected',
};

/** Whether the attempt has yet to end. With a lease, that is when the lease does. */
export function isOpen({ lease, run }: Attempt): boolean {
  return (lease ?? run)?.ending === undefined;
}

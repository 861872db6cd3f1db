import type { GrantedLease, QueuedLease } from '../../api/lease-routes.ts';
import { digest } from '../../core/digest.ts';
import { Problem } from '../../core/problem.ts';
import type { LeaseEnding, LeaseRecord } from '../../jobs/job.ts';
import { formatLeaseId } from '../../jobs/lease-id.ts';
import type { Entry } from '../gate/gate.ts';
import type { Recorded } from '../records/lease-records.ts';
import { runDeadline } from '../records/lease-terms.ts';

/** When a call began, and when it is answering. */
export interface CallTimes {
  startedAt: number;
  now: number;
}

export function grantedReport(
  recorded: Recorded,
  entry: Pick<Entry, 'expiresAt'>,
  times: CallTimes,
): GrantedLease {
  const expiresAt = Math.min(entry.expiresAt, runDeadline(recorded.lease));
  const { wouldWaitFor } = recorded.lease;
  return { state: 'granted', ...commonFields(recorded, expiresAt, times), wouldWaitFor };
}

export function queuedReport(
  recorded: Recorded,
  place: Pick<QueuedLease, 'position' | 'reason' | 'heldBy' | 'retryAfterMs'> & {
    expiresAt: number;
  },
  times: CallTimes,
): QueuedLease {
  const { expiresAt, ...rest } = place;
  const wake = wakeKey({ key: recorded.key, expiresAt });
  return { state: 'queued', ...commonFields(recorded, expiresAt, times), ...rest, wakeKey: wake };
}

/** Names one entry at one expiry, so it wakes only a caller that was told of that very entry. */
export function wakeKey({ key, expiresAt }: Pick<Entry, 'key' | 'expiresAt'>): string {
  return digest(`${key} ${expiresAt}`, 16);
}

function commonFields({ ref, lease }: Recorded, expiresAt: number, { startedAt, now }: CallTimes) {
  return {
    leaseId: formatLeaseId(ref),
    jobId: ref.jobId,
    attempt: ref.attempt,
    queue: lease.queue,
    rule: lease.rule,
    priority: lease.priority,
    slots: lease.slots ?? 1,
    memoryLimitBytes: lease.memoryLimitBytes ?? null,
    expiresInMs: Math.max(expiresAt - now, 0),
    heldMs: Math.max(now - startedAt, 0),
  };
}

/** The answer for a lease that has ended. */
export function endedProblem(lease: LeaseRecord, { code, error }: LeaseEnding): Problem {
  const again = 'To run the query again, allocate its next attempt.';
  const details: Record<LeaseEnding['code'], string> = {
    released: `This lease was released. ${again}`,
    'lease-expired': `This lease was not renewed in time, and has lost its place. ${again}`,
    'queue-timeout': `${lease.queue} had no slot within ${seconds(lease.queueTimeoutMs)}. ${again}`,
    'runtime-exceeded': `${lease.queue} lets a query run for ${seconds(lease.maxRunMs)}. Stop it.`,
    revoked: `This lease was revoked${error ? ` (${error})` : ''}. Stop the query, and release.`,
    'queue-full': `${error ?? `queues.${lease.queue}.maxQueued is reached.`} Allocate again later.`,
    'rejected-by-rule': `The rule "${lease.rule}" rejects this query: ${error}`,
  };
  return new Problem(code, details[code]);
}

const seconds = (ms = 0) => `${ms / 1000} s`;

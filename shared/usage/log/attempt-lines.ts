import type { ExportedQuery } from '../../api/usage-routes.ts';
import { type Attempt, attemptState, type Job, type LeaseRecord } from '../../jobs/job.ts';
import { attemptTimes, routedBy } from '../../jobs/job-view.ts';
import { type Shape, shapeOf } from '../../masking/shape.ts';

export type LeasedAttempt = Attempt & { lease: LeaseRecord };

/** The attempts that only the history knows of: those with a lease of their own. */
export function unloggedAttempts({ attempts }: Job): LeasedAttempt[] {
  return attempts.filter((each): each is LeasedAttempt => !!each.lease && !each.lease.logged);
}

/** An attempt as the query log would have it, with its shape. */
export function lineOf(
  job: Job,
  attempt: LeasedAttempt,
  now: number,
): { line: ExportedQuery; shape?: Shape } {
  const { createdAt, endedAt, waitMs = 0, runMs } = attemptTimes(attempt, now);
  const { rule, ...routed } = routedBy(attempt.lease);
  const shape = job.sql ? shapeOf(job.sql) : undefined;
  const line = {
    format: 1 as const,
    createdAt: new Date(createdAt).toISOString(),
    endedAt: endedAt === undefined ? undefined : new Date(endedAt).toISOString(),
    waitMs,
    runMs,
    user: job.user,
    queue: attempt.lease.queue || undefined,
    state: attemptState(attempt),
    shape: shape?.id,
    jobId: job.jobId,
    attempt: attempt.attempt,
    ...routed,
  };
  return { line, shape };
}

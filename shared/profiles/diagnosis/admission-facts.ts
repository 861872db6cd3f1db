import type { Attempt, Hold, Job } from '../../jobs/job.ts';
import { attemptTimes } from '../../jobs/job-view.ts';
import { sumOf } from '../json/fields.ts';

/** What a job's record knows of an attempt, and its profile may not. */
export interface AdmissionFacts {
  queue?: string;
  /** For its lease. A wait in the engine's own queue is the profile's to tell. */
  waitMs?: number;
  hold?: Hold;
  runMs?: number;
  earlierAttempts?: number;
  /** The time that those attempts spent waiting and running. */
  earlierMs?: number;
}

export function admissionFacts(job: Job, attempt: Attempt, now: number): AdmissionFacts {
  const { waitMs, runMs } = attemptTimes(attempt, now);
  const earlier = job.attempts
    .filter((each) => each.attempt < attempt.attempt)
    .map((each) => attemptTimes(each, now));
  return {
    queue: attempt.lease?.queue,
    waitMs: attempt.lease && waitMs,
    hold: attempt.lease?.hold,
    runMs,
    earlierAttempts: earlier.length,
    earlierMs: sumOf(earlier, (times) => (times.waitMs ?? 0) + (times.runMs ?? 0)),
  };
}

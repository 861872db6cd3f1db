import type { JobSummary } from '../api/job-routes.ts';
import { count, plural } from '../core/quantities.ts';
import { maxSqlLength } from './job.ts';

/** What the console and the CLI both say in a list of jobs. */

/** Follows a job's state, if attempts before its last have failed. */
export function afterFailures({ state, failedAttempts }: JobSummary): string | undefined {
  const earlier = failedAttempts - (state === 'failed' ? 1 : 0);
  return earlier > 0 ? `after ${plural(earlier, 'failure')}` : undefined;
}

export function partlySearchedNote(jobs: number): string {
  return `${plural(jobs, 'other job has', 'other jobs have')} SQL of over ${count(maxSqlLength)} characters, whose rest was not kept and so was not searched.`;
}

import type { JobQuery } from '../api/job-routes.ts';
import { attemptState, type Job, jobState, queueOf } from './job.ts';

export type JobFilter = Pick<JobQuery, 'user' | 'queue' | 'state' | 'anyAttempt' | 'externalId'>;

/** An index only suggests jobs, and may lag: each is judged by its record. */
export function matches(job: Job, filter: JobFilter): boolean {
  const { user, queue, state, anyAttempt, externalId } = filter;
  const states = anyAttempt ? job.attempts.map(attemptState) : [jobState(job)];
  return (
    (user === undefined || job.user === user) &&
    (queue === undefined || queueOf(job) === queue) &&
    (state === undefined || states.includes(state)) &&
    (externalId === undefined || job.externalId === externalId)
  );
}

/** Tells whether a job has a text in its SQL or in one of its names, in any case and spacing. */
export function searchFor(text: string): (job: Job) => boolean {
  const wanted = plain(text).trim();
  return ({ jobId, user, externalId, sql, attempts }) => {
    const labels = attempts.flatMap(({ lease }) =>
      lease ? [lease.label, lease.source, lease.tag, ...(lease.tags ?? [])] : [],
    );
    return [jobId, user, externalId, ...labels, sql].some(
      (each) => each !== undefined && plain(each).includes(wanted),
    );
  };
}

const plain = (text: string) => text.toLowerCase().replace(/\s{2,}|[^\S ]/g, ' ');

import type { AttemptView, JobSummary, JobView } from '../../../shared/api/job-routes.ts';
import { describeHold } from '../../../shared/jobs/held-by.ts';
import { afterFailures, partlySearchedNote } from '../../../shared/jobs/job-wording.ts';
import { type Api, pages } from '../../sdk/api.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { duration, excerpt, table, timeSince } from '../format.ts';
import { note, StatusLine, show } from '../terminal.ts';

type JobOptions = ServerOptions & Input<'listJobs'> & { limit: number; json?: boolean };

export async function listJobs(jobId: string | undefined, options: JobOptions): Promise<void> {
  const { api } = await connect(options);
  if (jobId !== undefined) return show(options, await api.getJob({ jobId }), describeJob);

  const { jobs, partlySearched } = await findJobs(api, options);
  show(options, { jobs }, () => jobTable(jobs));
  if (partlySearched > 0) note(partlySearchedNote(partlySearched));
  if (options.state === 'failed' && !options.anyAttempt && !options.json) {
    note('Add --any-attempt for the jobs that failed and were then retried.');
  }
}

/** It goes on until it has enough, or has reached the oldest job. */
async function findJobs(api: Api, options: JobOptions) {
  const { search, user, queue, state, anyAttempt, externalId, since, until, limit } = options;
  const { whileWaiting, attempt } = options;
  const filter = {
    ...{ search, user, queue, state, anyAttempt, externalId, since, until, whileWaiting, attempt },
    limit: Math.min(limit, 500),
  };
  const jobs: JobSummary[] = [];
  const status = new StatusLine();
  let partlySearched = 0;
  try {
    for await (const page of pages((cursor) => api.listJobs({ ...filter, cursor }))) {
      partlySearched += page.partlySearched ?? 0;
      if (jobs.push(...page.jobs) >= limit) break;
      if (page.searchedTo && page.jobs.length < filter.limit) {
        status.update(`searched back to ${page.searchedTo}, and found ${jobs.length} so far`);
      }
    }
  } finally {
    status.clear();
  }
  return { jobs: jobs.slice(0, limit), partlySearched };
}

function jobTable(jobs: JobSummary[]): string[] {
  if (jobs.length === 0) return ['No jobs.'];
  return table(jobs, {
    JOB: ({ jobId }) => jobId,
    USER: ({ user }) => user,
    STATE: (job) => [job.state, afterFailures(job)].join(' ').trim(),
    QUEUE: ({ queue }) => queue,
    AGE: ({ createdAt }) => timeSince(createdAt),
    WAITED: ({ waitMs }) => duration(waitMs),
    RAN: ({ runMs }) => duration(runMs),
    LABEL: ({ label }) => excerpt(label, 30),
    SQL: ({ sql }) => excerpt(sql, 50),
  });
}

function describeJob(job: JobView): string[] {
  const { jobId, user, state, createdAt, externalId, sql, attempts } = job;
  const facts = { Job: jobId, User: user, State: state, Created: createdAt, External: externalId };
  const remarks = [
    ...(job.sqlCut ? ['The history has only the start of its SQL.'] : []),
    ...attempts.flatMap((attempt) => remarksOn(jobId, attempt)),
  ];
  return [
    ...Object.entries({ ...facts, SQL: excerpt(sql, 2000) })
      .filter(([, value]) => value)
      .map(([name, value]) => `${name}:`.padEnd(11) + value),
    '',
    ...table(attempts, {
      ATTEMPT: ({ attempt }) => attempt,
      STATE: (attempt) => attempt.state,
      QUEUE: ({ queue }) => queue,
      RULE: ({ rule }) => rule,
      WAITED: ({ waitMs }) => (waitMs === undefined ? undefined : duration(waitMs)),
      RAN: ({ runMs }) => (runMs === undefined ? undefined : duration(runMs)),
      END: ({ endCode }) => endCode,
      ERROR: ({ error }) => excerpt(error),
    }),
    ...(remarks.length > 0 ? ['', ...remarks] : []),
  ];
}

function remarksOn(jobId: string, view: AttemptView): string[] {
  const { attempt, errorCut } = view;
  const hold = describeHold(view);
  const meanwhile = `  Who ran meanwhile: sluice jobs --while-waiting ${jobId} --attempt ${attempt}`;
  return [
    ...(hold ? [`Attempt ${attempt}: ${hold}`, meanwhile] : []),
    ...(errorCut ? [`Attempt ${attempt}: The history does not have the whole of its error.`] : []),
  ];
}

import type { JobSummary, JobView } from '../../../shared/api/job-routes.ts';
import { pages } from '../../sdk/api.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { duration, excerpt, table, timeSince } from '../format.ts';
import { show } from '../terminal.ts';

type JobOptions = ServerOptions & Input<'listJobs'> & { limit: number };

export async function listJobs(jobId: string | undefined, options: JobOptions): Promise<void> {
  const { api } = await connect(options);
  if (jobId !== undefined) return show(options, await api.getJob({ jobId }), describeJob);

  const { user, queue, state, externalId, since, until, limit } = options;
  const filter = { user, queue, state, externalId, since, until, limit: Math.min(limit, 500) };
  const jobs: JobSummary[] = [];
  for await (const page of pages((cursor) => api.listJobs({ ...filter, cursor }))) {
    if (jobs.push(...page.jobs) >= limit) break;
  }
  show(options, { jobs: jobs.slice(0, limit) }, (found) => jobTable(found.jobs));
}

function jobTable(jobs: JobSummary[]): string[] {
  if (jobs.length === 0) return ['No jobs.'];
  return table(jobs, {
    JOB: ({ jobId }) => jobId,
    USER: ({ user }) => user,
    STATE: ({ state }) => state,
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
  ];
}

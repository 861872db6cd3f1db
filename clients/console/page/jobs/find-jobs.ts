import type { JobSummary } from '../../../../shared/api/job-routes.ts';
import type { JobState } from '../../../../shared/jobs/job.ts';
import { hasCode } from '../../../sdk/errors.ts';
import type { ConsoleCalls } from '../../contract/calls.ts';
import { fillPage, type Page } from '../fill-page.ts';

export interface JobFilter {
  /** A job's id or external id, or a part of its SQL. */
  text?: string;
  user?: string;
  queue?: string;
  state?: string;
  /** A local time, as `2027-01-31T09:00`. */
  until?: string;
}

const jobsInPage = 50;
const jobsInSearchRequest = 200;

/** A page of jobs. The API cannot search SQL, so that is done here, on a bounded run of jobs. */
export async function findJobs(
  api: Pick<ConsoleCalls, 'listJobs' | 'getJob'>,
  { text, user, queue, state, until }: JobFilter,
  cursor: string | undefined,
  options?: { signal: AbortSignal },
): Promise<Page<JobSummary>> {
  const filter = { user, queue, state: state as JobState, until: until && instant(until) };
  const limit = text ? jobsInSearchRequest : jobsInPage;
  if (text && !cursor) {
    const [byId, byExternalId] = await Promise.all([
      api.getJob({ jobId: text }, options).catch(noSuchJob),
      api.listJobs({ ...filter, externalId: text, limit }, options),
    ]);
    if (byId) return { rows: [byId] };
    if (byExternalId.jobs.length > 0) return { rows: byExternalId.jobs };
  }
  const wanted = plain(text);
  return fillPage(jobsInPage, cursor, async (at) => {
    const { jobs, nextCursor } = await api.listJobs({ ...filter, limit, cursor: at }, options);
    const rows = jobs.filter(({ jobId, sql = '' }) => plain(`${jobId} ${sql}`).includes(wanted));
    return { rows, nextCursor };
  });
}

const plain = (text = '') => text.toLowerCase().replace(/\s+/g, ' ');

/** A text that is not a time is passed on as it is, so that the API says what is wrong. */
const instant = (localTime: string) => new Date(localTime).toJSON() ?? localTime;

function noSuchJob(error: unknown): undefined {
  if (!hasCode(error, 'not-found', 'invalid-request')) throw error;
}

import type { JobSummary } from '../../../../shared/api/job-routes.ts';
import type { JobState } from '../../../../shared/jobs/job.ts';
import type { CallOptions, Input } from '../../../sdk/core.ts';
import { hasCode } from '../../../sdk/errors.ts';
import { now } from '../../../sdk/timing.ts';
import type { ConsoleCalls } from '../../contract/calls.ts';
import type { Query } from '../route.ts';

export interface FoundJobs {
  rows: JobSummary[];
  nextCursor?: string;
  /** Set if the page is short because older jobs have not been looked at. */
  searchedTo?: string;
  partlySearched: number;
  /** Whether the text is the id of a job that the other filters leave out. */
  isIdHidden?: boolean;
}

type Api = Pick<ConsoleCalls, 'listJobs'>;
type Request = Input<'listJobs'>;

const jobsInPage = 50;
/** After this long, a page shows what it has, and how far back it has looked. */
const patienceMs = 3000;

/** A page of the jobs that an address asks for. */
export async function findJobs(api: Api, query: Query, options?: CallOptions): Promise<FoundJobs> {
  const { text, user, queue, from, before, whileWaiting, cursor } = query;
  const state = query.state as JobState | undefined;
  const filter = {
    ...{ user, queue, state, since: from, until: before, whileWaiting, limit: jobsInPage },
    anyAttempt: state === 'failed' || undefined,
    attempt: query.attempt ? Number(query.attempt) : undefined,
  };
  if (!text) return follow(api, { ...filter, cursor }, jobsInPage, options);

  const named = cursor ? undefined : await lookUp(api, text, filter, options);
  const first = named?.rows ?? [];
  // A search ends with the first reply that has something to show.
  const wanted = first.length > 0 || named?.isIdHidden ? 0 : 1;
  const found = await follow(api, { ...filter, search: text, cursor }, wanted, options);
  const rows = new Map([...first, ...found.rows].map((job) => [job.jobId, job]));
  return { ...found, rows: [...rows.values()], isIdHidden: named?.isIdHidden };
}

/** The API's filtered pages may be short or empty. This follows them, for a while. */
async function follow(api: Api, request: Request, wanted: number, options?: CallOptions) {
  const stopAt = now() + patienceMs;
  const found: FoundJobs = { rows: [], nextCursor: request.cursor, partlySearched: 0 };
  do {
    const page = await api.listJobs({ ...request, cursor: found.nextCursor }, options);
    found.rows.push(...page.jobs);
    found.nextCursor = page.nextCursor;
    found.searchedTo = found.rows.length < jobsInPage ? page.searchedTo : undefined;
    found.partlySearched += page.partlySearched ?? 0;
  } while (found.nextCursor && found.rows.length < wanted && now() < stopAt);
  return found;
}

/** A whole id or external id is found at once, however old its job is. */
async function lookUp(api: Api, text: string, filter: Request, options?: CallOptions) {
  const list = (request: Request) => api.listJobs(request, options).then(({ jobs }) => jobs);
  const [withId, withExternalId] = await Promise.all([
    list({ jobId: text }).catch(notAnId),
    list({ ...filter, externalId: text }),
  ]);
  const passing = withId.length > 0 ? await list({ ...filter, jobId: text }) : [];
  return { rows: [...passing, ...withExternalId], isIdHidden: passing.length < withId.length };
}

function notAnId(error: unknown): JobSummary[] {
  if (!hasCode(error, 'invalid-request')) throw error;
  return [];
}

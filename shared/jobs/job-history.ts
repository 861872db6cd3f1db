import type { JobSummary, JobView } from '../api/job-routes.ts';
import { type Caller, hasRole, mayActFor } from '../core/caller.ts';
import type { Clock } from '../core/clock.ts';
import { Problem } from '../core/problem.ts';
import { ReplyPage } from '../core/reply-size.ts';
import { maskCredentials } from '../masking/mask-credentials.ts';
import type { Platform } from '../platform/platform.ts';
import { afterAll, type Table } from '../platform/table.ts';
import { type Job, type JobState, jobState, queueOf } from './job.ts';
import { type Listing, newestEntries } from './job-index.ts';
import { listedAt, retentionMs } from './job-item.ts';
import { JobStore } from './job-store.ts';
import { jobSummary, jobView } from './job-view.ts';

interface JobFilter {
  user?: string;
  queue?: string;
  state?: JobState;
  externalId?: string;
  since?: string;
  until?: string;
}

interface JobPage {
  jobs: JobSummary[];
  nextCursor?: string;
}

/** Bounds what one page costs when its filters pass few of the jobs in the index that it reads. */
const maxJobsExamined = 1000;
const jobsInLaterRounds = 200;

/** Jobs as callers see them: their own, and none past retention, deleted yet or not. */
export class JobHistory {
  readonly #table: Table;
  readonly #clock: Clock;
  readonly #store: JobStore;
  readonly #retentionMs: number;

  constructor(platform: Platform) {
    this.#table = platform.table;
    this.#clock = platform.clock;
    this.#store = new JobStore(platform);
    this.#retentionMs = retentionMs(platform.settings);
  }

  async get(caller: Caller, jobId: string): Promise<JobView> {
    return jobView(await this.find(caller, jobId), this.#clock.now());
  }

  /** Another user's job is refused in the same words as one that does not exist. */
  async find(caller: Caller, jobId: string): Promise<Job> {
    const job = await this.#store.get(jobId);
    if (job && this.isKept(job) && mayActFor(caller, job.user)) return job;
    throw noSuchJob(jobId);
  }

  isKept(job: Job): boolean {
    return job.createdAt >= this.#clock.now() - this.#retentionMs;
  }

  async list(
    caller: Caller,
    { limit, cursor, ...asked }: JobFilter & { limit: number; cursor?: string },
  ): Promise<JobPage> {
    if (asked.user !== undefined && !mayActFor(caller, asked.user)) return { jobs: [] };
    const filter = {
      ...asked,
      user: hasRole(caller, 'service') ? asked.user : caller.user,
      externalId: maskCredentials(asked.externalId).value,
    };
    const listing = this.#listing(filter, cursor);
    const page = new ReplyPage<JobSummary>(limit);
    const jobs = page.items;
    for (let examined = 0; !page.isFull && examined < maxJobsExamined; ) {
      const size = examined === 0 ? limit : jobsInLaterRounds;
      const { entries, hasMore } = await newestEntries(this.#table, listing, size);
      const found = await this.#store.getMany(entries.map(({ sk }) => sk));
      for (const entry of entries) {
        if (page.isFull) return { jobs, nextCursor: toCursor(listing.before) };
        const job = found.get(entry.sk);
        if (job && this.isKept(job) && matches(job, filter))
          page.add(jobSummary(job, this.#clock.now()));
        listing.before = entry.listedAt;
      }
      if (!hasMore) return { jobs };
      examined += entries.length;
    }
    return { jobs, nextCursor: toCursor(listing.before) };
  }

  #listing(filter: JobFilter, cursor: string | undefined): Listing {
    const since = filter.since === undefined ? 0 : Date.parse(filter.since);
    const until =
      filter.until === undefined ? afterAll : listedAt(Math.max(0, Date.parse(filter.until)), '');
    return {
      ...narrowestIndex(filter),
      from: listedAt(Math.max(0, since), ''),
      before: cursor === undefined ? until : fromCursor(cursor),
    };
  }
}

export function noSuchJob(jobId: string): Problem {
  return new Problem('not-found', `You have no job ${jobId}. It may be past its retention.`);
}

function narrowestIndex(filter: JobFilter): Pick<Listing, 'index' | 'value'> {
  const { user, queue, state, externalId } = filter;
  if (externalId !== undefined) return { index: 'byExternalId', value: externalId };
  if (user !== undefined) return { index: 'byUser', value: user };
  if (state === 'queued' || state === 'running') return { index: 'byState', value: 'open' };
  if (state !== undefined && state !== 'completed') return { index: 'byState', value: state };
  if (queue !== undefined) return { index: 'byQueue', value: queue };
  return { index: 'byTime', value: '' };
}

/** An index only suggests jobs, and may lag: each is judged by its record. */
function matches(job: Job, { user, queue, state, externalId }: JobFilter): boolean {
  return (
    (user === undefined || job.user === user) &&
    (queue === undefined || queueOf(job) === queue) &&
    (state === undefined || jobState(job) === state) &&
    (externalId === undefined || job.externalId === externalId)
  );
}

const toCursor = (position: string) => Buffer.from(position).toString('base64url');

function fromCursor(cursor: string): string {
  const position = Buffer.from(cursor, 'base64url').toString();
  if (/^\d{14}#[\w.~-]{1,128}$/.test(position)) return position;
  throw new Problem('invalid-request', 'cursor: send the `nextCursor` of a page as it came.');
}

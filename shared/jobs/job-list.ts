import type { JobPage, JobQuery, JobSummary } from '../api/job-routes.ts';
import { ConfigSource } from '../config/config-source.ts';
import { type Caller, hasRole, mayActFor } from '../core/caller.ts';
import { Problem } from '../core/problem.ts';
import { ReplyPage } from '../core/reply-size.ts';
import { maskCredentials } from '../masking/mask-credentials.ts';
import type { Platform } from '../platform/platform.ts';
import { afterAll } from '../platform/table.ts';
import type { Job } from './job.ts';
import { type JobFilter, matches, searchFor } from './job-filter.ts';
import { JobHistory } from './job-history.ts';
import { type Listing, newestEntries } from './job-index.ts';
import { indexedStates, listedAt } from './job-item.ts';
import { JobStore } from './job-store.ts';
import { jobSummary } from './job-view.ts';
import { type SlotRivals, slotRivals } from './slot-rivals.ts';

/** These bound what one page costs when its filters pass few of the jobs in the index that it reads. */
const maxJobsExamined = 2000;
const maxPageMs = 2000;
const jobsInLaterRounds = 250;

/** Pages of the jobs that a caller may see, newest first. */
export class JobList {
  readonly #platform: Platform;
  readonly #store: JobStore;
  readonly #history: JobHistory;
  readonly #config: ConfigSource;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#store = new JobStore(platform);
    this.#history = new JobHistory(platform);
    this.#config = new ConfigSource(platform);
  }

  async page(caller: Caller, query: JobQuery): Promise<JobPage> {
    if (query.user !== undefined && !mayActFor(caller, query.user)) return { jobs: [] };
    const rivals = await this.#rivals(caller, query);
    const filter = {
      ...query,
      user: hasRole(caller, 'service') ? (query.user ?? rivals?.user) : caller.user,
      externalId: maskCredentials(query.externalId).value,
    };
    const isFound = query.search === undefined ? undefined : searchFor(query.search);
    const page = new ReplyPage<JobSummary>(query.limit);
    let partlySearched: number | undefined;
    const judge = (job: Job) => {
      if (!this.#history.isKept(job) || !matches(job, filter)) return;
      if (rivals && !rivals.includes(job)) return;
      if (!isFound || isFound(job)) page.add(jobSummary(job, this.#platform.clock.now()));
      else if (job.isSqlCut) partlySearched = (partlySearched ?? 0) + 1;
    };

    const listing = { ...narrowestIndex(filter), ...stretchOf(query, rivals) };
    let stoppedAt = await (query.jobId === undefined
      ? this.#walk(listing, page, judge)
      : this.#lookUp(query.jobId, listing, judge));
    if (stoppedAt && !page.isFull && listing.index !== 'byUser' && !hasRole(caller, 'service')) {
      stoppedAt = await this.#visitNextOf(caller.user, { ...listing, before: stoppedAt }, judge);
    }
    return {
      jobs: page.items,
      nextCursor: stoppedAt && Buffer.from(stoppedAt).toString('base64url'),
      searchedTo: stoppedAt && new Date(Number.parseInt(stoppedAt, 10)).toISOString(),
      partlySearched,
    };
  }

  async #rivals(caller: Caller, { whileWaiting, attempt }: JobQuery) {
    if (whileWaiting === undefined) {
      if (attempt === undefined) return undefined;
      throw new Problem('invalid-request', 'attempt: it applies only with `whileWaiting`.');
    }
    const waiter = await this.#history.find(caller, whileWaiting);
    const { config } = await this.#config.current();
    return slotRivals(waiter, attempt, config, this.#platform.clock.now());
  }

  /** Visits a listing's jobs until the page is full or has cost enough. If any are left, it says where. */
  async #walk(
    listing: Listing,
    page: ReplyPage<JobSummary>,
    visit: (job: Job) => void,
  ): Promise<string | undefined> {
    const { table, clock } = this.#platform;
    const stopAt = clock.now() + maxPageMs;
    let { before } = listing;
    let examined = 0;
    do {
      const size = examined === 0 ? page.limit : jobsInLaterRounds;
      const { entries, hasMore } = await newestEntries(table, { ...listing, before }, size);
      const found = await this.#store.getMany(entries.map(({ sk }) => sk));
      for (const entry of entries) {
        if (page.isFull) return before;
        const job = found.get(entry.sk);
        if (job) visit(job);
        before = entry.listedAt;
      }
      if (!hasMore) return undefined;
      examined += entries.length;
    } while (!page.isFull && examined < maxJobsExamined && clock.now() < stopAt);
    return before;
  }

  /** A cursor names the job that a page stopped at, so that must be one which its reader may see. */
  async #visitNextOf(user: string, stretch: Listing, visit: (job: Job) => void) {
    const own = { ...stretch, index: 'byUser', values: [user] } as const;
    const [next] = (await newestEntries(this.#platform.table, own, 1)).entries;
    if (next) await this.#lookUp(next.sk, own, visit);
    return next?.listedAt;
  }

  async #lookUp(jobId: string, { from, before }: Listing, visit: (job: Job) => void) {
    const job = await this.#store.get(jobId);
    const position = listedAt(job?.submittedAt ?? 0, jobId);
    if (job && position >= from && position < before) visit(job);
    return undefined;
  }
}

function narrowestIndex(filter: JobFilter): Pick<Listing, 'index' | 'values'> {
  const { user, queue, state, anyAttempt, externalId } = filter;
  if (externalId !== undefined) return { index: 'byExternalId', values: [externalId] };
  if (user !== undefined) return { index: 'byUser', values: [user] };
  if (state === 'queued' || state === 'running') return { index: 'byState', values: ['open'] };
  if (state !== undefined && state !== 'completed') {
    return { index: 'byState', values: anyAttempt ? indexedStates : [state] };
  }
  if (queue !== undefined) return { index: 'byQueue', values: [queue] };
  return { index: 'byTime', values: [''] };
}

function stretchOf({ since, until, cursor }: JobQuery, rivals: SlotRivals | undefined) {
  const at = (time: number) => listedAt(Math.max(0, time), '');
  const end = Math.min(until ? Date.parse(until) : Infinity, rivals?.until ?? Infinity);
  const first = end === Infinity ? afterAll : at(end);
  return {
    from: at(since ? Date.parse(since) : 0),
    before: cursor === undefined ? first : fromCursor(cursor),
  };
}

function fromCursor(cursor: string): string {
  const position = Buffer.from(cursor, 'base64url').toString();
  if (/^\d{14}#[\w.~-]{1,128}$/.test(position)) return position;
  throw new Problem('invalid-request', 'cursor: send the `nextCursor` of a page as it came.');
}

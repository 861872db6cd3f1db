import { chunks } from '../../core/chunks.ts';
import { settle } from '../../core/settle.ts';
import type { Job } from '../../jobs/job.ts';
import { indexPartition, indexShards, listedAt, retentionMs } from '../../jobs/job-item.ts';
import { JobStore } from '../../jobs/job-store.ts';
import { isLate, type LateLease, lateLeasesPartition } from '../../jobs/late-leases.ts';
import type { Platform } from '../../platform/platform.ts';
import { passOverNewer } from '../../platform/stored-format.ts';
import type { Key } from '../../platform/table.ts';
import { type LeasedAttempt, unloggedAttempts } from '../log/attempt-lines.ts';

/** Names one lease. Its time tells it from a refused one of the same attempt. */
export type LeasePlace = [jobId: string, attempt: number, createdAt: number];

/** Longer than a call can take to write its record, and then the index to list it. */
const settledAfterMs = 45_000;

const pageSize = 500;

/**
 * Meets each lease of the history once, in order of time: with its job, or by its note if it is late.
 */
export class LeaseScan {
  readonly #platform: Platform;
  readonly #jobs: JobStore;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#jobs = new JobStore(platform);
  }

  /** The next stretch after `cursor`. Without one, it starts with the oldest job that is kept. */
  async after(cursor: string | undefined) {
    const { table, clock, settings } = this.#platform;
    const timeAgo = (ms: number) => listedAt(Math.max(0, Math.floor(clock.now() - ms)), '');
    const range = { from: cursor ?? timeAgo(retentionMs(settings)), to: timeAgo(settledAfterMs) };
    if (range.from >= range.to) return { jobIds: [], late: [], cursor: range.from, hasMore: false };
    const query = { range, limit: pageSize };
    const [late, ...shards] = await settle([
      table.query<LateLease>({ ...query, partition: lateLeasesPartition }),
      ...Array.from({ length: indexShards }, (_, shard) =>
        table.query<Key & { listedAt: string }>({
          ...query,
          index: 'byTime',
          partition: indexPartition('', shard),
        }),
      ),
    ]);
    // Only up to the end of the shortest page has every source been read.
    const ends = [late.next?.sk, ...shards.map(({ next }) => next?.listedAt)];
    const end = ends.reduce<string>((least, at) => (at && at < least ? at : least), range.to);
    const isInStretch = (at: string) => at > range.from && at <= end;
    return {
      jobIds: shards.flatMap(({ items }) =>
        items.filter((entry) => isInStretch(entry.listedAt)).map(({ sk }) => sk),
      ),
      late: late.items
        .filter(({ sk }) => isInStretch(sk))
        .map(({ jobId, attempt, createdAt }): LeasePlace => [jobId, attempt, createdAt]),
      cursor: end,
      hasMore: end < range.to,
    };
  }

  /** The leases that these jobs began with, and those at these places, but for any in the query log. */
  async *leases(jobIds: string[], places: LeasePlace[]): AsyncGenerator<[Job, LeasedAttempt]> {
    for (const some of chunks(jobIds, pageSize)) {
      for (const job of (await this.#read(some)).values()) {
        for (const each of unloggedAttempts(job)) if (!isLate(job, each.lease)) yield [job, each];
      }
    }
    for (const some of chunks(places, pageSize)) {
      const jobs = await this.#read(some.map(([jobId]) => jobId));
      for (const [jobId, attempt, createdAt] of some) {
        const job = jobs.get(jobId);
        const found = job && unloggedAttempts(job).find((each) => each.attempt === attempt);
        if (job && found?.lease.createdAt === createdAt) yield [job, found];
      }
    }
  }

  #read(jobIds: string[]) {
    return this.#jobs.getMany(jobIds, passOverNewer(this.#platform.log));
  }
}

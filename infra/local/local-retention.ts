import pMap from 'p-map';
import type { Job } from '../../shared/jobs/job.ts';
import { newestEntries } from '../../shared/jobs/job-index.ts';
import { belongingsOf, jobKey, listedAt, retentionMs } from '../../shared/jobs/job-item.ts';
import { JobStore } from '../../shared/jobs/job-store.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import { passOverNewer } from '../../shared/platform/stored-format.ts';
import { pages, type StoredItem } from '../../shared/platform/table.ts';
import { usagePartitions } from '../../shared/usage/partitions.ts';
import { expireObjects } from './local-bucket.ts';

/** Looking at every file's age is too much work for each cleanup. */
const sweepEveryMs = 10 * 60_000;

/** A sweep that does what time to live and lifecycle rules do on AWS, and the embedded stores lack. */
export function localRetention(platform: Platform, dataDir: string) {
  let sweptAt = Number.NEGATIVE_INFINITY;
  return async () => {
    const now = platform.clock.now();
    if (now - sweptAt < sweepEveryMs) return { expiredJobs: 0, expiredFiles: 0 };
    const expiredJobs = await expireJobs(platform, now);
    await expireUsage(platform, now);
    const expiredFiles = await expireObjects(dataDir, platform.settings, now);
    sweptAt = now;
    return { expiredJobs, expiredFiles };
  };
}

async function expireJobs(platform: Platform, now: number): Promise<number> {
  const { table } = platform;
  const onNewer = passOverNewer(platform.log);
  const store = new JobStore(platform);
  const createdBefore = Math.max(0, Math.floor(now - retentionMs(platform.settings)));
  const listing = { index: 'byTime', values: [''], from: listedAt(0, '') } as const;
  let expired = 0;
  for (let before: string | undefined = listedAt(createdBefore, ''); before; ) {
    const { entries } = await newestEntries(table, { ...listing, before }, 100);
    const jobs = await store.getMany(
      entries.map(({ sk }) => sk),
      onNewer,
    );
    await pMap(
      [...jobs.values()].filter((job) => job.createdAt < createdBefore && !hasOpenLease(job)),
      async (job) => {
        for await (const items of pages(table, { partition: belongingsOf(job), onNewer })) {
          for (const item of items) await table.delete(item);
        }
        await table.delete(jobKey(job.jobId));
        expired++;
      },
      { concurrency: 4 },
    );
    before = entries.at(-1)?.listedAt;
  }
  return expired;
}

async function expireUsage({ table, log }: Platform, now: number): Promise<void> {
  for (const partition of Object.values(usagePartitions)) {
    const query = { partition, limit: 200, onNewer: passOverNewer(log) };
    for await (const items of pages<StoredItem>(table, query)) {
      const expired = items.filter(({ deleteAt = Infinity }) => deleteAt * 1000 < now);
      await pMap(expired, (item) => table.delete(item), { concurrency: 4 });
      if (expired.length === 0 && partition !== usagePartitions.shapes) break;
    }
  }
}

const hasOpenLease = ({ attempts }: Job) => attempts.some(({ lease }) => lease && !lease.ending);

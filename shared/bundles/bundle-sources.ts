import pMap from 'p-map';
import { settle } from '../core/settle.ts';
import type { Attempt, Job } from '../jobs/job.ts';
import { JobHistory } from '../jobs/job-history.ts';
import { JobStore } from '../jobs/job-store.ts';
import type { Platform } from '../platform/platform.ts';
import { partsInUse } from '../profiles/dremio/part.ts';
import { sumOf } from '../profiles/json/fields.ts';
import {
  type LogEntry,
  ManifestStore,
  type PartEntry,
} from '../profiles/storage/manifest-store.ts';

/** The stored objects that go into one attempt's entries. */
export interface AttemptSources {
  attempt: Attempt;
  parts: PartEntry[];
  /** The parts of the job that prepared it, if it names one. Empty if that job is not to be had. */
  prepareParts?: PartEntry[];
  logs: LogEntry[];
}

export async function findSources(platform: Platform, job: Job): Promise<AttemptSources[]> {
  const manifests = new ManifestStore(platform);
  return pMap(
    job.attempts,
    async (attempt) => {
      const [{ parts }, logs] = await settle([
        manifests.read(job, attempt.attempt),
        manifests.logs(job, attempt.attempt),
      ]);
      const preparedBy = partsInUse(parts).base?.preparedBy;
      if (preparedBy === undefined) return { attempt, parts, logs };
      const preparer = await findPreparer(platform, job, preparedBy);
      const prepareParts = preparer ? (await manifests.read(preparer, 0)).parts : [];
      return { attempt, parts, logs, prepareParts };
    },
    { concurrency: 8 },
  );
}

export function objectsIn(sources: AttemptSources[]): (PartEntry | LogEntry)[] {
  return sources.flatMap(({ parts, prepareParts = [], logs }) => [
    ...parts,
    ...prepareParts,
    ...logs,
  ]);
}

/** What can be built well inside API Gateway's 30 s. */
export function isSmall(sources: AttemptSources[]): boolean {
  const objects = objectsIn(sources).flatMap((each) =>
    'original' in each && each.original ? [each, each.original] : [each],
  );
  return objects.length <= 200 && sumOf(objects, ({ bytes }) => bytes) <= 8_000_000;
}

/** Whoever sends a profile chooses its `prepareId`, so only a job of the same owner is taken. */
async function findPreparer(platform: Platform, job: Job, queryId: string) {
  // A query's id is its job's, with the attempt in the last byte.
  const jobIds = [queryId, `${queryId.slice(0, -2)}00`];
  const found = await new JobStore(platform).getMany(jobIds);
  const history = new JobHistory(platform);
  return jobIds
    .map((jobId) => found.get(jobId))
    .find((other) => other?.user === job.user && history.isKept(other));
}

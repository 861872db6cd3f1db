import { Readable } from 'node:stream';
import type { Diagnosis } from '../../api/finding.ts';
import type { Outline } from '../../api/outline.ts';
import type { Bucket, PresignedUrl } from '../../aws/bucket.ts';
import { bucketPrefixes, temporaryObjectMs } from '../../aws/bucket-schema.ts';
import type { Caller } from '../../core/caller.ts';
import type { Clock } from '../../core/clock.ts';
import { digest } from '../../core/digest.ts';
import { Problem } from '../../core/problem.ts';
import { maxReplyBytes } from '../../core/reply-size.ts';
import { isOpen, type Job } from '../../jobs/job.ts';
import { JobHistory } from '../../jobs/job-history.ts';
import type { AttemptId } from '../../jobs/job-runs.ts';
import type { Platform } from '../../platform/platform.ts';
import { admissionFacts } from '../diagnosis/admission-facts.ts';
import { diagnose } from '../diagnosis/diagnose.ts';
import { partsInUse } from '../dremio/part.ts';
import { writeExact } from '../json/exact-json.ts';
import { sumOf } from '../json/fields.ts';
import { outlineOf } from '../outline/outline.ts';
import { ManifestStore, type MergedEntry, type PartEntry } from './manifest-store.ts';
import { PartStore } from './part-store.ts';

/** A cached copy is used for less time than the bucket keeps it, so no URL leads to one that is gone. */
const cacheMs = temporaryObjectMs - 3_600_000;

export class ProfileReader {
  readonly #clock: Clock;
  readonly #bucket: Bucket;
  readonly #history: JobHistory;
  readonly #manifests: ManifestStore;
  readonly #parts: PartStore;

  constructor(platform: Platform, bucket: Bucket) {
    this.#clock = platform.clock;
    this.#bucket = bucket;
    this.#history = new JobHistory(platform);
    this.#manifests = new ManifestStore(platform);
    this.#parts = new PartStore(bucket);
  }

  /** The merged profile's JSON, or where to get it if it is large. */
  async profile(caller: Caller, id: AttemptId): Promise<Buffer | PresignedUrl> {
    const { job, attempt, manifest } = await this.#find(caller, id);
    const { base, executors } = partsInUse(manifest.parts);
    if (!base) {
      throw new Problem('not-found', 'The attempt has no planning, tail or full profile yet.');
    }
    const used = [base, ...executors];
    // Merging adds little to its parts, besides up to 10,000 empty phases of 80 bytes.
    const isLarge = sumOf(used, ({ bytes }) => bytes) > maxReplyBytes;
    const isWorthCaching = isLarge || (!isOpen(attempt) && executors.length > 0);
    if (!isWorthCaching) return Buffer.concat([...(await this.#json(base, executors))]);

    // A late part changes the name of the cached copy, so a copy that is out of date is never served.
    const version = digest(used.map((part) => `${part.name} ${part.rank}`).join('\n'), 22);
    const key = `${bucketPrefixes.merged}${id.jobId}.${id.attempt}.${version}.json`;
    const { merged } = manifest;
    const isCached = merged?.key === key && merged.expiresAt > this.#clock.now();
    if (isLarge) {
      if (!isCached) await this.#cache(job, id, key, merged, await this.#json(base, executors));
      return this.#bucket.downloadUrl(key, `profile_attempt_${id.attempt}.json`);
    }
    const cached = isCached ? await this.#bucket.get(key) : undefined;
    if (cached) return cached;
    const json = Buffer.concat([...(await this.#json(base, executors))]);
    await this.#cache(job, id, key, merged, [json]);
    return json;
  }

  async diagnosis(caller: Caller, id: AttemptId): Promise<Diagnosis & { hasProfile: boolean }> {
    const { query, facts } = await this.#subject(caller, id);
    return { ...diagnose(query, facts), hasProfile: query !== undefined };
  }

  async outline(caller: Caller, id: AttemptId): Promise<Outline> {
    const { query, facts } = await this.#subject(caller, id);
    if (!query) throw new Problem('not-found', 'Its engine has sent no profile of this attempt.');
    return outlineOf(query, facts);
  }

  async #subject(caller: Caller, id: AttemptId) {
    const { job, attempt, manifest } = await this.#find(caller, id);
    const query = await this.#parts.query(manifest.parts);
    return { query, facts: admissionFacts(job, attempt, this.#clock.now()) };
  }

  async #find(caller: Caller, id: AttemptId) {
    const job = await this.#history.find(caller, id.jobId);
    const attempt = job.attempts.find((each) => each.attempt === id.attempt);
    if (!attempt) throw new Problem('not-found', `The job has no attempt ${id.attempt}.`);
    return { job, attempt, manifest: await this.#manifests.read(job, id.attempt) };
  }

  async #json(base: PartEntry, executors: PartEntry[]): Promise<Iterable<Buffer>> {
    if (executors.length === 0) {
      const text = await this.#parts.text(base);
      if (!text) throw lostParts([base.name]);
      return [text];
    }
    const { profile, lost } = await this.#parts.merge([base, ...executors]);
    if (lost.length > 0) throw lostParts(lost);
    return writeExact(profile);
  }

  /** Keeps the copy before this one too, since a caller may just have been given its URL. */
  async #cache(
    job: Job,
    { attempt }: AttemptId,
    key: string,
    replaced: MergedEntry | undefined,
    json: Iterable<Buffer>,
  ) {
    const { key: last, previousKey: older } = replaced ?? {};
    const [previousKey, unused] = last === key ? [older] : [last, older];
    const entry = { key, previousKey, expiresAt: this.#clock.now() + cacheMs };
    await this.#bucket.put(key, Readable.from(json), 'application/json');
    await this.#manifests.put(job, attempt, { kind: 'merged', name: 'profile', ...entry });
    if (unused && unused !== key) await this.#bucket.delete(unused);
  }
}

function lostParts(names: string[]): Problem {
  const listed = names.slice(0, 10).join(', ');
  return new Problem(
    'not-found',
    `These parts are gone from the bucket: ${listed}. Send them again.`,
  );
}

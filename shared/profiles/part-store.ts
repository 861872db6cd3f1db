import { hash } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { constants, createGzip, gunzipSync } from 'node:zlib';
import pMap from 'p-map';
import type { Bucket } from '../aws/bucket.ts';
import { bucketPrefixes } from '../aws/bucket-schema.ts';
import { Problem } from '../core/problem.ts';
import type { Fingerprints } from '../jobs/credential-fingerprints.ts';
import { maskCredentials } from '../jobs/credentials.ts';
import type { AttemptId } from '../jobs/job-runs.ts';
import { parseExact, writeExact } from './exact-json.ts';
import { objectOf, sumOf } from './fields.ts';
import { maxProfileBytes } from './limits.ts';
import type { PartEntry, StoredJson } from './manifest-store.ts';
import { mergeProfile } from './merge.ts';
import { partsInUse } from './part.ts';
import type { Profile } from './profile.ts';

export interface Merged {
  /** Absent if no part could be read. */
  profile?: Profile;
  /** The names of parts whose objects are gone. */
  lost: string[];
}

const readsAtOnce = 16;

/** Parts and logs in S3: gzipped JSON, named after its content, and so never changed. */
export class PartStore {
  readonly #bucket: Bucket;

  constructor(bucket: Bucket) {
    this.#bucket = bucket;
  }

  /** Masks the credentials in `value`, in place, and stores it: as its `json`, if it had none. */
  async put(
    id: AttemptId,
    { value, json }: { value: object; json?: Buffer },
    fingerprints: Fingerprints,
  ): Promise<StoredJson & { digest: string }> {
    const credentialsMasked = maskCredentials(value, fingerprints).count;
    const chunks = json && credentialsMasked === 0 ? [json] : writeExact(value);
    const gzip = createGzip({ level: constants.Z_BEST_SPEED, chunkSize: 1 << 18 });
    const [packed] = await Promise.all([buffer(gzip), pipeline(Readable.from(chunks), gzip)]);
    const digest = hash('sha256', packed, 'hex').slice(0, 32);
    const key = `${bucketPrefixes.parts}${id.jobId}.${id.attempt}.${digest}.json.gz`;
    await this.#bucket.put(key, packed, 'application/gzip');
    return { key, bytes: gzip.bytesWritten, credentialsMasked, digest };
  }

  /** The JSON as it was written, or `undefined` if the object is gone. */
  async text({ key, bytes }: StoredJson): Promise<Buffer | undefined> {
    const packed = await this.#bucket.get(key);
    // One chunk with room for all of it saves a copy.
    return packed && gunzipSync(packed, { chunkSize: bytes + constants.Z_MIN_CHUNK });
  }

  async value(stored: StoredJson): Promise<unknown> {
    const text = await this.text(stored);
    return text && parseExact(text);
  }

  async merge(parts: PartEntry[]): Promise<Merged> {
    const { base, executors } = partsInUse(parts);
    const used = base ? [base, ...executors] : executors;
    if (sumOf(used, ({ bytes }) => bytes) > maxProfileBytes) {
      const limit = `${maxProfileBytes / 2 ** 20} MiB`;
      throw new Problem(
        'too-large',
        `The parts add up to more than the ${limit} that can be merged.`,
      );
    }
    const values = await pMap(used, (part) => this.value(part), { concurrency: readsAtOnce });
    const lost = used.filter((_, index) => !values[index]).map(({ name }) => name);
    if (lost.length === used.length) return { lost };
    const first = base && values.shift();
    return { profile: mergeProfile(objectOf(first), values.filter(Boolean).map(objectOf)), lost };
  }
}

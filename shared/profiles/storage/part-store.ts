import { hash } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { constants, createGzip, gunzip, gzip } from 'node:zlib';
import pMap from 'p-map';
import type { Bucket } from '../../aws/bucket.ts';
import { bucketPrefixes } from '../../aws/bucket-schema.ts';
import { Problem } from '../../core/problem.ts';
import type { AttemptId } from '../../jobs/job-runs.ts';
import type { SecretFinder } from '../../masking/fingerprints.ts';
import { maskCredentials } from '../../masking/mask-credentials.ts';
import { checkExtent } from '../dremio/check-extent.ts';
import { mergeProfile } from '../dremio/merge.ts';
import { partsInUse } from '../dremio/part.ts';
import type { Profile } from '../dremio/profile.ts';
import { readDremio } from '../formats/dremio.ts';
import { formatOf } from '../formats/read-profile.ts';
import { parseExact, writeExact } from '../json/exact-json.ts';
import { objectOf, sumOf } from '../json/fields.ts';
import { maxProfileBytes } from '../limits.ts';
import type { Query } from '../model/query.ts';
import type { PartEntry, StoredJson } from './manifest-store.ts';

interface Merged {
  /** Absent if no part could be read. */
  profile?: Profile;
  /** The names of parts whose objects are gone. */
  lost: string[];
}

export const readsAtOnce = 16;
const level = constants.Z_BEST_SPEED;

/** Parts and logs in S3: gzipped JSON, named after its content, and so never changed. */
export class PartStore {
  readonly #bucket: Bucket;

  constructor(bucket: Bucket) {
    this.#bucket = bucket;
  }

  /** Stores what `read` makes of the JSON, with its credentials masked. `read` may refuse it. */
  async put<Value>(
    id: AttemptId,
    json: Buffer,
    read: (json: Buffer) => { value: Value; isAsSent: boolean },
    findKnown: SecretFinder,
  ): Promise<{ value: Value; stored: StoredJson; digest: string; secrets: string[] }> {
    // Most parts are stored as they came, so another thread packs them while this one reads.
    const packingAsSent = packWhole(json);
    const { value, isAsSent } = read(json);
    const { count: credentialsMasked, secrets } = maskCredentials(value, findKnown);
    const isUnchanged = isAsSent && credentialsMasked === 0;
    const packing = isUnchanged ? packingAsSent : packChunks(writeExact(value));
    return { value, secrets, ...(await this.#keep(id, await packing, credentialsMasked)) };
  }

  /** Stores a value that was made from one that is masked already. */
  async putDerived(id: AttemptId, value: unknown, credentialsMasked: number) {
    return this.#keep(id, await packChunks(writeExact(value)), credentialsMasked);
  }

  async #keep(
    id: AttemptId,
    { packed, bytes }: { packed: Buffer; bytes: number },
    credentialsMasked: number,
  ) {
    const digest = hash('sha256', packed, 'hex').slice(0, 32);
    const key = `${bucketPrefixes.parts}${id.jobId}.${id.attempt}.${digest}.json.gz`;
    await this.#bucket.put(key, packed, 'application/gzip');
    return { stored: { key, bytes, credentialsMasked }, digest };
  }

  /** The JSON as it was written, or `undefined` if the object is gone. */
  async text({ key, bytes }: StoredJson): Promise<Buffer | undefined> {
    const packed = await this.#bucket.get(key);
    // One chunk with room for all of it saves a copy.
    return packed && promisify(gunzip)(packed, { chunkSize: bytes + constants.Z_MIN_CHUNK });
  }

  async value(stored: StoredJson): Promise<unknown> {
    const text = await this.text(stored);
    return text && parseExact(text);
  }

  /** What the parts say of their query. The engine's own file says more than what was made of it. */
  async query(parts: PartEntry[]): Promise<Query | undefined> {
    const { original } = partsInUse(parts).base ?? {};
    const document = original && (await this.value(original));
    if (document) return formatOf(document)?.read(document);
    const { profile } = await this.merge(parts);
    return profile && readDremio(profile);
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
    const profile = mergeProfile(objectOf(first), values.filter(Boolean).map(objectOf));
    checkExtent(profile);
    return { profile, lost };
  }
}

async function packWhole(json: Buffer) {
  // zlib waits for this thread each time that it fills a chunk. A profile shrinks enough for one.
  const chunkSize = (json.length >> 2) + constants.Z_MIN_CHUNK;
  return { packed: await promisify(gzip)(json, { level, chunkSize }), bytes: json.length };
}

async function packChunks(chunks: Iterable<Buffer>) {
  const packer = createGzip({ level, chunkSize: 1 << 18 });
  const [packed] = await Promise.all([buffer(packer), pipeline(Readable.from(chunks), packer)]);
  return { packed, bytes: packer.bytesWritten };
}

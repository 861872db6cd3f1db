import type { LogRecord } from '../../api/log-record.ts';
import type { ProfileFormat } from '../../api/profile-formats.ts';
import type { Bucket } from '../../aws/bucket.ts';
import { bucketPrefixes } from '../../aws/bucket-schema.ts';
import type { Caller } from '../../core/caller.ts';
import { digest } from '../../core/digest.ts';
import { Problem } from '../../core/problem.ts';
import type { Job } from '../../jobs/job.ts';
import { type AttemptId, JobRuns, type Reporter } from '../../jobs/job-runs.ts';
import { JobStore } from '../../jobs/job-store.ts';
import { fingerprintsOf, secretFinder } from '../../masking/fingerprints.ts';
import { maxSecretsTracked } from '../../masking/mask-credentials.ts';
import { expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import { profileOf } from '../dremio/from-query.ts';
import { isBase, type PartName, rankOf, type Sending } from '../dremio/part.ts';
import { uuidOf } from '../dremio/profile.ts';
import { dremio } from '../formats/dremio.ts';
import type { Format } from '../formats/format.ts';
import {
  profileJson,
  type ReadPart,
  readBasePart,
  readExecutorPart,
} from '../formats/read-profile.ts';
import type { JsonObject } from '../json/exact-json.ts';
import { objectOf } from '../json/fields.ts';
import { maxPartBytes } from '../limits.ts';
import type { Query } from '../model/query.ts';
import { ManifestStore, type PartEntry, type StoredJson } from './manifest-store.ts';
import { PartStore } from './part-store.ts';
import { reportOf } from './run-report.ts';

interface PartOptions extends Sending {
  format?: ProfileFormat;
  uploadId?: string;
  user?: string;
  externalId?: string;
}

/** A part that is in the bucket, and not yet in the table. */
interface Kept {
  value: JsonObject;
  stored: StoredJson & Pick<PartEntry, 'original'>;
  digest: string;
  secrets: string[];
  externalId?: string;
}

/** Takes in what engines send. Each part is checked and masked before anything is written. */
export class ProfileIntake {
  readonly #platform: Platform;
  readonly #bucket: Bucket;
  readonly #runs: JobRuns;
  readonly #manifests: ManifestStore;
  readonly #parts: PartStore;
  readonly #jobs: JobStore;

  constructor(platform: Platform, bucket: Bucket) {
    this.#platform = platform;
    this.#bucket = bucket;
    this.#runs = new JobRuns(platform);
    this.#manifests = new ManifestStore(platform);
    this.#parts = new PartStore(bucket);
    this.#jobs = new JobStore(platform);
  }

  async createUpload(caller: Caller, id: AttemptId, sizeBytes: number | undefined) {
    if (sizeBytes !== undefined && sizeBytes > maxPartBytes) {
      throw new Problem('too-large', `A part holds at most ${maxPartBytes} bytes.`);
    }
    await this.#runs.authorize(caller, id, undefined);
    const uploadId = this.#platform.random.id();
    const target = await this.#bucket.uploadUrl(uploadKey(caller, id, uploadId), sizeBytes);
    return { ...target, uploadId, maxBytes: maxPartBytes };
  }

  async putPart(
    caller: Caller,
    id: AttemptId,
    name: PartName,
    options: PartOptions,
    body: Uint8Array,
  ) {
    const reporter = await this.#runs.authorize(caller, id, options.user);
    if (options.uploadId === undefined) {
      return (await this.#store(reporter, name, options, body)).receipt;
    }
    if (body.length > 0) {
      throw new Problem('invalid-request', 'Send either a body or `uploadId`, not both.');
    }
    return this.#takeUpload(reporter, name, options, uploadKey(caller, id, options.uploadId));
  }

  async appendLogs(caller: Caller, id: AttemptId, body: { records: LogRecord[]; user?: string }) {
    const reporter = await this.#runs.authorize(caller, id, body.user);
    const { records } = body;
    if (!records[0]) return { stored: 0, credentialsMasked: 0 };
    const findKnown = secretFinder(reporter.job ?? id);
    const json = Buffer.from(JSON.stringify(records));
    const read = () => ({ value: records, isAsSent: true });
    const { stored, digest, secrets } = await this.#parts.put(id, json, read, findKnown);
    const job = await this.#runs.open(reporter, {});
    await this.#remember(job, secrets);
    const name = `${new Date(records[0].timestamp).toISOString()}#${digest}`;
    await this.#manifests.put(job, id.attempt, { kind: 'log', name, ...stored });
    return { stored: records.length, credentialsMasked: stored.credentialsMasked };
  }

  /** An upload is unmasked, so it goes once it is stored or refused. It stays only for a retry. */
  async #takeUpload(reporter: Reporter, name: PartName, options: PartOptions, key: string) {
    const receiptName = digest(`${key} ${name}`, 22);
    try {
      const bytes = await this.#bucket.get(key, maxPartBytes);
      if (!bytes) return await this.#earlierReceipt(reporter, receiptName);
      const { job, receipt } = await this.#store(reporter, name, options, bytes);
      const entry = { kind: 'receipt', name: receiptName, ...receipt } as const;
      await this.#manifests.put(job, reporter.attempt, entry);
      await this.#bucket.delete(key);
      return receipt;
    } catch (error) {
      const isRefused = error instanceof Problem && error.status < 500 && error.status !== 404;
      if (isRefused) await this.#bucket.delete(key);
      throw error;
    }
  }

  /** The call may be a repeat, whose first reply was lost. */
  async #earlierReceipt({ job, attempt }: Reporter, name: string) {
    const receipts = job ? (await this.#manifests.read(job, attempt)).receipts : [];
    const found = receipts.find((receipt) => receipt.name === name);
    if (found) return { current: found.current, credentialsMasked: found.credentialsMasked };
    throw new Problem('not-found', "Nothing has been PUT to this upload's URL, or it was refused.");
  }

  async #store(reporter: Reporter, name: PartName, options: PartOptions, bytes: Uint8Array) {
    const json = profileJson(bytes);
    const kept = isBase(name)
      ? await this.#keepBase(reporter, json, name === 'full' ? options.format : 'dremio')
      : await this.#keep(reporter, json, readExecutorPart);
    return this.#record(reporter, name, options, kept);
  }

  #keep<Value>(reporter: Reporter, json: Buffer, read: (json: Buffer) => ReadPart<Value>) {
    return this.#parts.put(reporter, json, read, secretFinder(reporter.job ?? reporter));
  }

  /** Another engine's file is kept as it is, and the part is that query in Dremio's layout. */
  async #keepBase(reporter: Reporter, json: Buffer, asked?: ProfileFormat): Promise<Kept> {
    let engines: { format: Format; query: Query } | undefined;
    const kept = await this.#keep(reporter, json, () => {
      const read = readBasePart(json, asked);
      const { format, value } = read;
      // It is read before it is stored, so that nothing is kept of a file that is refused.
      if (format !== dremio) engines = { format, query: format.read(value) };
      return read;
    });
    if (!engines) return { ...kept, value: objectOf(kept.value) };
    const { credentialsMasked } = kept.stored;
    const query = credentialsMasked > 0 ? engines.format.read(kept.value) : engines.query;
    const value = profileOf(query);
    const { stored } = await this.#parts.putDerived(reporter, value, credentialsMasked);
    return { ...kept, value, stored: { ...stored, original: kept.stored }, externalId: query.id };
  }

  async #record(reporter: Reporter, name: PartName, options: PartOptions, kept: Kept) {
    const { value: part, stored, digest, secrets } = kept;
    const now = this.#platform.clock.now();
    const rank = rankOf(part, options, { at: now, digest });
    const report = isBase(name) ? reportOf(name, part, { final: options.final, rank, now }) : {};

    const job = await this.#runs.open(reporter, report);
    const externalId = options.externalId ?? job.externalId ?? kept.externalId?.slice(0, 128);
    if (externalId) await this.#jobs.setExternalId(job, externalId);
    await this.#remember(job, secrets);
    const entry = { name, rank, preparedBy: uuidOf(part.prepareId), ...stored };
    const current = await this.#manifests.put(job, reporter.attempt, { kind: 'part', ...entry });
    await this.#runs.end(reporter, report);
    return { job, receipt: { current, credentialsMasked: stored.credentialsMasked } };
  }

  /** Lets the job know these secrets again, in its later parts and logs and in its bundles. */
  async #remember({ jobId, fingerprints: known = [] }: Job, secrets: string[]): Promise<void> {
    const unknown = fingerprintsOf(jobId, secrets).filter((each) => !known.includes(each));
    if (unknown.length === 0 || known.length >= maxSecretsTracked) return;
    const append = expr`#fingerprints = list_append(if_not_exists(#fingerprints, ${[]}), ${unknown})`;
    await this.#jobs.change(jobId, { set: [append] }, expr`attribute_exists(#pk)`);
  }
}

/** Only the caller who asked for an upload can name it, and only for the same attempt. */
function uploadKey({ user }: Caller, { jobId, attempt }: AttemptId, uploadId: string): string {
  return bucketPrefixes.uploads + digest(JSON.stringify([user, jobId, attempt, uploadId]), 32);
}

import type { Bucket } from '../aws/bucket.ts';
import { bucketPrefixes } from '../aws/bucket-schema.ts';
import type { Platform } from '../aws/platform.ts';
import type { Caller } from '../core/caller.ts';
import { digest } from '../core/digest.ts';
import { Problem } from '../core/problem.ts';
import { Fingerprints } from '../jobs/credential-fingerprints.ts';
import { type AttemptId, JobRuns, type Report, type Reporter } from '../jobs/job-runs.ts';
import { JobStore } from '../jobs/job-store.ts';
import { amountOf, textOf, timeOf } from './fields.ts';
import { maxPartBytes } from './limits.ts';
import type { LogRecord } from './log-record.ts';
import { ManifestStore } from './manifest-store.ts';
import {
  type BaseName,
  baseNames,
  isBase,
  outcomeAfter,
  type PartName,
  rankOf,
  type Sending,
} from './part.ts';
import { PartStore } from './part-store.ts';
import { type Profile, uuidOf } from './profile.ts';
import {
  type ProfileFormat,
  type ReadPart,
  readBasePart,
  readExecutorPart,
} from './read-profile.ts';

export interface PartOptions extends Sending {
  format?: ProfileFormat;
  uploadId?: string;
  user?: string;
}

/** All of a job's attempts share one item. The profile has the whole error. */
const maxErrorLength = 1000;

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
      return this.#store(reporter, name, options, readPart(name, options, body));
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
    const fingerprints = new Fingerprints(id.jobId, reporter.job?.fingerprints);
    const { digest, ...stored } = await this.#parts.put(id, { value: records }, fingerprints);
    const job = await this.#runs.open(reporter, {});
    await this.#jobs.addFingerprints(job, fingerprints);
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
      const part = readPart(name, options, bytes);
      const receipt = await this.#store(reporter, name, options, part, receiptName);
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

  async #store(
    reporter: Reporter,
    name: PartName,
    sending: Sending,
    read: ReadPart,
    receiptName?: string,
  ) {
    const { attempt } = reporter;
    const part = read.value;
    const now = this.#platform.clock.now();
    const fingerprints = new Fingerprints(reporter.jobId, reporter.job?.fingerprints);
    const { digest, ...stored } = await this.#parts.put(reporter, read, fingerprints);
    const rank = rankOf(part, sending, { at: now, digest });
    const report = isBase(name) ? reportOf(name, part, { ...sending, rank, now }) : {};

    const job = await this.#runs.open(reporter, report);
    await this.#jobs.addFingerprints(job, fingerprints);
    const entry = { name, rank, preparedBy: uuidOf(part.prepareId), ...stored };
    const current = await this.#manifests.put(job, attempt, { kind: 'part', ...entry });
    await this.#runs.end(reporter, report);
    const receipt = { current, credentialsMasked: stored.credentialsMasked };
    if (receiptName) {
      await this.#manifests.put(job, attempt, { kind: 'receipt', name: receiptName, ...receipt });
    }
    return receipt;
  }
}

function readPart(name: PartName, { format }: PartOptions, bytes: Uint8Array): ReadPart {
  if (!isBase(name)) return readExecutorPart(bytes);
  return readBasePart(bytes, name === 'full' ? format : 'dremio');
}

/** Only the caller who asked for an upload can name it, and only for the same attempt. */
function uploadKey({ user }: Caller, { jobId, attempt }: AttemptId, uploadId: string): string {
  return bucketPrefixes.uploads + digest(JSON.stringify([user, jobId, attempt, uploadId]), 32);
}

function reportOf(
  name: BaseName,
  part: Profile,
  { final, rank, now }: { final: boolean; rank: string; now: number },
): Report {
  const sql = textOf(part.query);
  const outcome = outcomeAfter(name, part, final);
  if (!outcome) return { sql, startedAt: timeOf(part.start) };
  // DuckDB's profile has a duration, but no time of day.
  const isUndated = part.start === 0;
  const at = (isUndated ? undefined : timeOf(part.end)) ?? now;
  const error = textOf(part.error) ?? textOf(part.cancelReason);
  return {
    sql,
    startedAt: timeOf(isUndated ? now - amountOf(part.end) : part.start),
    ending: {
      at,
      outcome,
      error: error?.slice(0, maxErrorLength).toWellFormed(),
      rank: `${baseNames.indexOf(name)}${rank}`,
    },
  };
}

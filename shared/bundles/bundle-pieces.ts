import pMap from 'p-map';
import type { LogRecord } from '../api/log-record.ts';
import { Problem } from '../core/problem.ts';
import type { Job } from '../jobs/job.ts';
import { secretFinder } from '../masking/fingerprints.ts';
import { maskCredentials } from '../masking/mask-credentials.ts';
import type { Platform } from '../platform/platform.ts';
import { partsInUse } from '../profiles/dremio/part.ts';
import type { Profile } from '../profiles/dremio/profile.ts';
import type { Format } from '../profiles/formats/format.ts';
import { formatOf } from '../profiles/formats/read-profile.ts';
import type { LogEntry, PartEntry } from '../profiles/storage/manifest-store.ts';
import { type PartStore, readsAtOnce } from '../profiles/storage/part-store.ts';

export interface EngineFile {
  document: unknown;
  format: Format;
}

/** Of one attempt. The latest are kept, since they tell of the failure. */
const maxLogBytes = 50_000_000;

/** Reads what goes into a bundle's entries. What it cannot read is noted, and never fails the bundle. */
export class BundlePieces {
  readonly missing: { name: string; reason: string }[] = [];
  readonly #log: Platform['log'];
  readonly #parts: PartStore;
  readonly #job: Job;

  constructor({ log }: Platform, parts: PartStore, job: Job) {
    this.#log = log;
    this.#parts = parts;
    this.#job = job;
  }

  async profile(name: string, parts: PartEntry[]): Promise<Profile | undefined> {
    if (parts.length === 0) return this.miss(name, "The job's owner has stored no such profile.");
    const merged = await this.#parts.merge(parts).catch((error: unknown) => {
      this.#warn(name, error);
      return this.miss(name, error instanceof Problem ? error.message : 'It could not be read.');
    });
    if (merged?.lost.length) this.miss(name, `${merged.lost.length} of its parts are gone.`);
    return this.withoutLateSecrets(merged?.profile);
  }

  /** The engine's own file, if the profile was made from one. */
  async engineFile(name: string, parts: PartEntry[]): Promise<EngineFile | undefined> {
    const { original } = partsInUse(parts).base ?? {};
    if (!original) return undefined;
    const stored = await this.#parts.value(original).catch((error) => this.#warn(name, error));
    const document = this.withoutLateSecrets(stored);
    const format = formatOf(document);
    return format ? { document, format } : this.miss(name, "The engine's own file is gone.");
  }

  async logRecords(name: string, logs: LogEntry[]): Promise<LogRecord[]> {
    let room = maxLogBytes;
    const lastLeftOut = logs.findLastIndex(({ bytes }) => {
      room -= bytes;
      return room < 0;
    });
    const kept = logs.slice(lastLeftOut + 1);
    const read = (log: LogEntry) =>
      this.#parts.value(log).catch((error) => this.#warn(name, error));
    const batches = (await pMap(kept, read, { concurrency: readsAtOnce })).filter(Array.isArray);
    const lost = logs.length - batches.length;
    if (lost > 0) this.miss(name, `${lost} batches are gone, unreadable or past the size limit.`);
    return this.withoutLateSecrets(batches.flat());
  }

  /** A piece may have been stored before another request showed a word of it to be a secret. */
  withoutLateSecrets<Piece>(piece: Piece): Piece {
    if (!this.#job.fingerprints?.length) return piece;
    return maskCredentials(piece, secretFinder(this.#job)).value;
  }

  miss(name: string, reason: string): undefined {
    this.missing.push({ name, reason });
  }

  #warn(name: string, error: unknown): void {
    this.#log.warn('bundle piece unreadable', { jobId: this.#job.jobId, name, error });
  }
}

import type { bundleRoutes } from '../api/bundle-routes.ts';
import type { ReplyBody } from '../api/route.ts';
import type { Bucket } from '../aws/bucket.ts';
import { temporaryObjectMs } from '../aws/bucket-schema.ts';
import { type BundleSettings, type Redaction, redactions } from '../config/bundle-settings.ts';
import type { ConfigSource } from '../config/config-source.ts';
import { type Caller, hasRole } from '../core/caller.ts';
import { Problem } from '../core/problem.ts';
import { JobHistory } from '../jobs/job-history.ts';
import { maskCredentials } from '../masking/mask-credentials.ts';
import type { Platform } from '../platform/platform.ts';
import { BundleBuilder, bundleKey } from './bundle-builder.ts';
import { findSources, isSmall } from './bundle-sources.ts';
import { type Bundle, BundleStore } from './bundle-store.ts';
import type { BundleTask } from './bundle-task.ts';
import type { Submission } from './header.ts';

/** Starts the worker, and returns without waiting for it. */
export type StartWorker = (task: BundleTask) => Promise<void>;

export type BundleStatus = ReplyBody<typeof bundleRoutes.getBundle>;

/** Lambda's longest run, and a minute. A worker that has not finished by then has died. */
const maxBuildMs = 16 * 60_000;
const retryAfterMs = 500;

export class BundleService {
  readonly #platform: Platform;
  readonly #config: ConfigSource;
  readonly #bucket: Bucket;
  readonly #startWorker: StartWorker;
  readonly #buildsLostAt: number;
  readonly #history: JobHistory;
  readonly #store: BundleStore;

  /** `buildsLostAt` is when the worker is known to have died, with every bundle that it had. */
  constructor(
    platform: Platform,
    config: ConfigSource,
    bucket: Bucket,
    startWorker: StartWorker,
    buildsLostAt = 0,
  ) {
    this.#buildsLostAt = buildsLostAt;
    this.#platform = platform;
    this.#config = config;
    this.#bucket = bucket;
    this.#startWorker = startWorker;
    this.#history = new JobHistory(platform);
    this.#store = new BundleStore(platform);
  }

  async create(
    caller: Caller,
    jobId: string,
    request: { redaction?: Redaction; submission?: Submission },
  ): Promise<BundleStatus> {
    const job = await this.#history.find(caller, jobId);
    const settings = await this.#settings();
    const fallback = hidesLess('literals', settings) ? settings.minRedaction : 'literals';
    const bundle: Bundle = {
      bundleId: this.#platform.random.id(),
      createdAt: this.#platform.clock.now(),
      redaction: request.redaction ?? fallback,
      submission: maskCredentials(request.submission ?? {}).value,
    };
    checkAllowed(caller, bundle, settings);

    const sources = await findSources(this.#platform, job);
    if (isSmall(sources)) {
      const builder = new BundleBuilder(this.#platform, this.#bucket);
      return this.#status(jobId, await builder.build(job, bundle, sources));
    }
    await this.#store.put(job, bundle);
    await this.#startWorker({ jobId, bundleId: bundle.bundleId });
    return this.#status(jobId, bundle);
  }

  async get(caller: Caller, { jobId, bundleId }: BundleTask): Promise<BundleStatus> {
    const job = await this.#history.find(caller, jobId);
    const bundle = await this.#store.get(job, bundleId);
    if (!bundle) throw new Problem('not-found', `The job has no bundle ${bundleId}.`);
    checkAllowed(caller, bundle, await this.#settings());
    return this.#status(jobId, bundle);
  }

  async #status(jobId: string, { bundleId, createdAt, redaction, sizeBytes, hasFailed }: Bundle) {
    const ageMs = this.#platform.clock.now() - createdAt;
    if (ageMs >= temporaryObjectMs) {
      throw new Problem('bundle-expired', 'The bundle has expired. Ask for a new one.');
    }
    if (sizeBytes !== undefined) {
      const fileName = `sluice-${jobId}-${redaction}.zip`;
      const download = await this.#bucket.downloadUrl(bundleKey(bundleId), fileName);
      return { state: 'ready' as const, bundleId, redaction, fileName, sizeBytes, ...download };
    }
    if (hasFailed || ageMs > maxBuildMs || createdAt < this.#buildsLostAt) {
      throw new Problem('bundle-expired', 'Building the bundle failed. Ask for a new one.');
    }
    return { state: 'building' as const, bundleId, retryAfterMs };
  }

  /** Read afresh, so that a ban on downloads holds from the moment that it is made. */
  async #settings(): Promise<BundleSettings> {
    return (await this.#config.reload()).config.bundles;
  }
}

function hidesLess(redaction: Redaction, { minRedaction }: BundleSettings): boolean {
  return redactions.indexOf(redaction) < redactions.indexOf(minRedaction);
}

function checkAllowed(caller: Caller, { redaction }: Bundle, settings: BundleSettings): void {
  const { downloads, minRedaction } = settings;
  if (downloads === 'nobody' || (downloads === 'admins' && !hasRole(caller, 'admin'))) {
    const detail = `The configuration's bundles.downloads is "${downloads}". Ask an admin.`;
    throw new Problem('downloads-forbidden', detail);
  }
  if (hidesLess(redaction, settings)) {
    const detail = `The configuration allows no less redaction than "${minRedaction}".`;
    throw new Problem('downloads-forbidden', detail);
  }
}

import type { Bucket } from '../aws/bucket.ts';
import { bucketPrefixes } from '../aws/bucket-schema.ts';
import type { Job } from '../jobs/job.ts';
import { JobStore } from '../jobs/job-store.ts';
import type { Platform } from '../platform/platform.ts';
import { PartStore } from '../profiles/storage/part-store.ts';
import { type AttemptSources, findSources } from './bundle-sources.ts';
import { type Bundle, BundleStore } from './bundle-store.ts';
import type { BundleTask } from './bundle-task.ts';
import { BundleWriter } from './bundle-writer.ts';

export const bundleKey = (bundleId: string): string => `${bucketPrefixes.bundles}${bundleId}.zip`;

export class BundleBuilder {
  readonly #platform: Platform;
  readonly #bucket: Bucket;
  readonly #store: BundleStore;

  constructor(platform: Platform, bucket: Bucket) {
    this.#platform = platform;
    this.#bucket = bucket;
    this.#store = new BundleStore(platform);
  }

  /** Streams the bundle to S3, and records that it is ready. */
  async build(job: Job, bundle: Bundle, sources: AttemptSources[]): Promise<Bundle> {
    const order = { job, bundle, sources, salt: await this.#store.salt(job) };
    const writer = new BundleWriter(this.#platform, new PartStore(this.#bucket), order);
    await this.#bucket.put(bundleKey(bundle.bundleId), writer.stream(), 'application/zip');
    const built = { ...bundle, sizeBytes: writer.sizeBytes };
    await this.#store.put(job, built);
    return built;
  }

  /** The worker's task. Lambda may deliver it twice. */
  async work({ jobId, bundleId }: BundleTask): Promise<void> {
    const job = await new JobStore(this.#platform).get(jobId);
    const bundle = job && (await this.#store.get(job, bundleId));
    if (!bundle || bundle.sizeBytes !== undefined) return;
    try {
      await this.build(job, bundle, await findSources(this.#platform, job));
    } catch (error) {
      await this.#store.put(job, { ...bundle, hasFailed: true });
      throw error;
    }
  }
}

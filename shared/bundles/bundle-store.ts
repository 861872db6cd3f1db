import type { Redaction } from '../config/bundle-settings.ts';
import type { Job } from '../jobs/job.ts';
import { belongingItem, belongingsOf } from '../jobs/job-item.ts';
import { expr } from '../platform/expression.ts';
import type { Platform } from '../platform/platform.ts';
import type { StoredItem } from '../platform/table.ts';
import type { Submission } from './header.ts';

export interface Bundle {
  bundleId: string;
  createdAt: number;
  redaction: Redaction;
  submission: Submission;
  /** Present once it has been built. */
  sizeBytes?: number;
  hasFailed?: boolean;
}

const bundleFormat = 1;

export class BundleStore {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  async get(job: Job, bundleId: string): Promise<Bundle | undefined> {
    const key = { pk: belongingsOf(job), sk: `bundle#${bundleId}` };
    return (await this.#platform.table.get<StoredItem & { bundle: Bundle }>(key))?.bundle;
  }

  /** A bundle that has been built stays so, even if a second worker for it fails. */
  async put(job: Job, bundle: Bundle): Promise<void> {
    const item = { ...this.#item(job, `bundle#${bundle.bundleId}`), bundle };
    await this.#platform.table.put(item, expr`attribute_not_exists(#bundle.#sizeBytes)`);
  }

  /** The job's own secret, so that stand-ins match across its bundles and no other job's. */
  async salt(job: Job): Promise<string> {
    const { table, random } = this.#platform;
    const { format, deleteAt, ...key } = this.#item(job, 'salt');
    const item = await table.update<StoredItem & { salt: string }>(key, {
      set: [
        expr`#salt = if_not_exists(#salt, ${random.id()})`,
        expr`#format = ${format}, #deleteAt = ${deleteAt}`,
      ],
    });
    if (!item) throw new Error('An update without a condition returned no item.');
    return item.salt;
  }

  #item(job: Job, sk: string): StoredItem {
    return belongingItem(job, sk, bundleFormat, this.#platform.settings);
  }
}

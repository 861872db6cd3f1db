import type { Platform } from '../aws/platform.ts';
import type { Settings } from '../aws/settings.ts';
import { type StoredItem, type Table, withPrefix } from '../aws/table.ts';
import { digest } from '../core/digest.ts';
import { Fingerprints } from '../jobs/credential-fingerprints.ts';
import type { Job } from '../jobs/job.ts';
import { belongingItem, belongingsOf } from '../jobs/job-item.ts';

interface FingerprintItem extends StoredItem {
  fingerprints: string[];
}

const fingerprintFormat = 1;
const prefix = 'fingerprints#';

/** The fingerprints of a job's secrets: one item for each request that brought new ones. */
export class FingerprintStore {
  readonly #table: Table;
  readonly #settings: Settings;

  constructor({ table, settings }: Platform) {
    this.#table = table;
    this.#settings = settings;
  }

  async read(jobId: string, job: Job | undefined): Promise<Fingerprints> {
    if (!job) return new Fingerprints(jobId);
    const query = { partition: belongingsOf(job), range: withPrefix(prefix) };
    const { items } = await this.#table.query<FingerprintItem>(query);
    const stored = items.flatMap(({ fingerprints }) => fingerprints);
    return new Fingerprints(jobId, [...(job.fingerprints ?? []), ...stored]);
  }

  async putAdded(job: Job, { added }: Fingerprints): Promise<void> {
    if (added.length === 0) return;
    const sk = prefix + digest(added.join(), 22);
    const item = belongingItem(job, sk, fingerprintFormat, this.#settings);
    await this.#table.put({ ...item, fingerprints: added });
  }
}

import type { LogBatch } from '../../api/log-batch.ts';
import { retentionMs } from '../../jobs/job-item.ts';
import { expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import type { StoredItem } from '../../platform/table.ts';
import { usagePartitions } from '../partitions.ts';

interface BatchFacts {
  /** When its earliest query asked for a slot. */
  firstCreatedAt: number;
  /** How many queries its sender had no room to keep. */
  dropped: number;
}

/** Its sort key is the batch's name. It lists the batch, and outlives any repeat of it. */
export interface BatchRecord extends StoredItem, BatchFacts {
  counted?: true;
}

/** Such as `2027-01-31T09/ID`. Names sort by the hour in which the batch's queries ended. */
export function batchName({ startsAt, id }: Pick<LogBatch, 'startsAt' | 'id'>): string {
  return `${new Date(startsAt).toISOString().slice(0, 13)}/${id}`;
}

/** Which batches the query log has, and an inbox of those that usage may not have counted. */
export class BatchRecords {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  async announce(name: string, facts: BatchFacts): Promise<void> {
    const { table, clock, settings } = this.#platform;
    const deleteAt = Math.ceil((clock.now() + retentionMs(settings)) / 1000);
    const item = { sk: name, format: 1, deleteAt };
    const record = { pk: usagePartitions.batches, ...item, ...facts };
    await table.put<BatchRecord>(record, expr`attribute_not_exists(#pk)`);
    await table.put({ pk: usagePartitions.inbox, ...item });
  }
}

import type { LogBatch } from '../../api/log-batch.ts';
import { mapLimited } from '../../core/map-limited.ts';
import { retentionMs } from '../../jobs/job-item.ts';
import { expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import { afterAll, type StoredItem } from '../../platform/table.ts';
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

const batchesInRound = 100;

const recordKey = (name: string) => ({ pk: usagePartitions.batches, sk: name });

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
    const record = { ...item, ...recordKey(name), ...facts };
    await table.put<BatchRecord>(record, expr`attribute_not_exists(#pk)`);
    await table.put({ pk: usagePartitions.inbox, ...item });
  }

  /**
   * Some of the batches that no round has counted. `justCounted` are the last round's, whose cleanup
   * may have died before it retired them.
   */
  async uncounted(justCounted: string[]): Promise<{ records: BatchRecord[]; hasMore: boolean }> {
    const { table } = this.#platform;
    const inbox = await table.query({ partition: usagePartitions.inbox, limit: batchesInRound });
    if (inbox.items.length === 0) return { records: [], hasMore: false };
    const waiting = inbox.items.map(({ sk }) => sk);
    const read = await table.getMany<BatchRecord>([...waiting, ...justCounted].map(recordKey));
    const unmarked = read.filter(({ counted }) => !counted);
    const records = unmarked.filter(({ sk }) => !justCounted.includes(sk));
    const done = new Set([...waiting, ...unmarked.map(({ sk }) => sk)]);
    for (const { sk } of records) done.delete(sk);
    await this.retire([...done]);
    return { records, hasMore: inbox.next !== undefined };
  }

  /** Marks batches as counted, and only then takes them out of the inbox. */
  async retire(names: string[]): Promise<void> {
    const { table } = this.#platform;
    await mapLimited(names, 16, async (name) => {
      const mark = { set: [expr`#counted = ${true}`] };
      await table.update(recordKey(name), mark, expr`attribute_exists(#pk)`);
      await table.delete({ pk: usagePartitions.inbox, sk: name });
    });
  }

  /** The records from a name on, and the name that comes after them, if any does. */
  async from(name: string, limit: number): Promise<{ records: BatchRecord[]; next?: string }> {
    const range = { from: name, to: afterAll };
    const query = { partition: usagePartitions.batches, range, limit };
    const { items, next } = await this.#platform.table.query<BatchRecord>(query);
    return { next: next && items.length > 1 ? items.pop()?.sk : undefined, records: items };
  }
}

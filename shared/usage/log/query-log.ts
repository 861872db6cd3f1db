import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { LogBatch, LogLine } from '../../api/log-batch.ts';
import type { Bucket } from '../../aws/bucket.ts';
import { bucketPrefixes } from '../../aws/bucket-schema.ts';
import { settle } from '../../core/settle.ts';
import type { Platform } from '../../platform/platform.ts';
import { linesOfBatch } from './batch-lines.ts';
import { BatchRecords, batchName } from './batch-records.ts';
import { ShapeStore } from './shape-store.ts';

/** All that usage needs of the bucket. */
export type Objects = Pick<Bucket, 'get' | 'put' | 'delete'>;

/** The queries that ran on kept slots: an object of gzipped JSON lines for each batch. */
export class QueryLog {
  readonly #platform: Platform;
  readonly #bucket: Objects;
  readonly #batches: BatchRecords;
  readonly #shapes: ShapeStore;

  constructor(platform: Platform, bucket: Objects) {
    this.#platform = platform;
    this.#bucket = bucket;
    this.#batches = new BatchRecords(platform);
    this.#shapes = new ShapeStore(platform);
  }

  /** Stores a batch from a service, for usage to count. It may be repeated, or cut short. */
  async store(batch: LogBatch): Promise<void> {
    const { dropped } = batch;
    const name = batchName(batch);
    const lines = linesOfBatch(batch);
    const body = await promisify(gzip)(lines.text, { level: 3 });
    await settle([
      this.#bucket.put(objectKey(name), body, 'application/gzip'),
      this.#shapes.keep(batch.shapes),
    ]);
    await this.#batches.announce(name, { firstCreatedAt: lines.firstCreatedAt, dropped });
    if (dropped > 0)
      this.#platform.log.warn('a gateway dropped lines of the query log', { dropped });
  }

  /** A batch's lines. It has none once it is past retention. */
  async read(name: string): Promise<LogLine[]> {
    const body = await this.#bucket.get(objectKey(name));
    const text = body ? (await promisify(gunzip)(body)).toString() : '';
    return JSON.parse(`[${text.trimEnd().replaceAll('\n', ',')}]`);
  }
}

const objectKey = (name: string) => `${bucketPrefixes.queries}${name}.jsonl.gz`;

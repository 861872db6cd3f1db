import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { bucketPrefixes } from '../../aws/bucket-schema.ts';
import type { Objects } from '../log/query-log.ts';

/** A value in an item: its gzipped JSON, or the key of an object that holds that. */
export type Pack = Uint8Array | string;

/** The table charges by the KB, and the bucket by the request. Up to here, the table is cheaper. */
const maxBytesInItem = 2000;

/** Puts values of any size in items, so that a quiet deployment never pays for an object. */
export class Packs {
  readonly #bucket: Objects;

  constructor(bucket: Objects) {
    this.#bucket = bucket;
  }

  /** No other value may ever be given the same name. */
  async pack(name: string, value: unknown): Promise<Pack> {
    const bytes = await promisify(gzip)(JSON.stringify(value), { level: 3 });
    if (bytes.length <= maxBytesInItem) return bytes;
    const key = `${bucketPrefixes.usage}${name}.json.gz`;
    await this.#bucket.put(key, bytes, 'application/gzip');
    return key;
  }

  /** `undefined` if its object has been discarded, or has expired. */
  async unpack<Value>(pack: Pack): Promise<Value | undefined> {
    const bytes = typeof pack === 'string' ? await this.#bucket.get(pack) : pack;
    return bytes && JSON.parse((await promisify(gunzip)(bytes, { chunkSize: 2 ** 18 })).toString());
  }

  async discard(pack: Pack): Promise<void> {
    if (typeof pack === 'string') await this.#bucket.delete(pack);
  }
}

import { settle } from '../core/settle.ts';
import type { Key, Table } from '../platform/table.ts';
import type { IndexName } from '../platform/table-schema.ts';
import { indexPartition, indexShards } from './job-item.ts';

/** A stretch of one index: the jobs filed under any of `values`, from `from` up to but not at `before`. */
export interface Listing {
  index: IndexName;
  values: readonly string[];
  from: string;
  before: string;
}

interface IndexEntry extends Key {
  listedAt: string;
}

/** The newest entries of a listing, newest first, in one round trip. There may be fewer than `limit`. */
export async function newestEntries(
  table: Table,
  { index, values, from, before }: Listing,
  limit: number,
): Promise<{ entries: IndexEntry[]; hasMore: boolean }> {
  if (from >= before) return { entries: [], hasMore: false };
  const partitions = values.flatMap((value) =>
    Array.from({ length: indexShards }, (_, shard) => indexPartition(value, shard)),
  );
  // Jobs are spread evenly, so a little over its share is nearly always enough of a shard.
  const ofEach = Math.ceil((1.25 * limit) / indexShards) + 12;
  const query = { index, range: { from, to: before }, descending: true, limit: ofEach };
  const pages = await settle(
    partitions.map((partition) => table.query<IndexEntry>({ ...query, partition })),
  );
  // Every partition has been read only as far back as the one that stopped soonest.
  const readTo = pages
    .flatMap(({ next }) => next?.listedAt ?? [])
    .sort()
    .at(-1);
  const entries = pages
    .flatMap(({ items }) => items)
    .filter(({ listedAt }) => listedAt !== before && listedAt >= (readTo ?? ''))
    .sort((a, b) => (a.listedAt < b.listedAt ? 1 : -1))
    // A job that is changing its state may be under both.
    .filter((entry, at, all) => entry.listedAt !== all[at - 1]?.listedAt);
  const hasMore = entries.length > limit || readTo !== undefined;
  return { entries: entries.slice(0, limit), hasMore };
}

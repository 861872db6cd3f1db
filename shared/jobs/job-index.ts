import { settle } from '../core/settle.ts';
import type { Key, Table } from '../platform/table.ts';
import type { IndexName } from '../platform/table-schema.ts';
import { indexPartition, indexShards } from './job-item.ts';

/** A stretch of one index: the jobs filed under `value`, from `from` up to but not at `before`. */
export interface Listing {
  index: IndexName;
  value: string;
  from: string;
  before: string;
}

interface IndexEntry extends Key {
  listedAt: string;
}

/** The newest entries of a listing, newest first, in one round trip. */
export async function newestEntries(
  table: Table,
  { index, value, from, before }: Listing,
  limit: number,
): Promise<{ entries: IndexEntry[]; hasMore: boolean }> {
  if (from >= before) return { entries: [], hasMore: false };
  const shards = await settle(
    Array.from({ length: indexShards }, (_, shard) =>
      table.query<IndexEntry>({
        index,
        partition: indexPartition(value, shard),
        range: { from, to: before },
        descending: true,
        // One may be `before` itself, and one more tells whether the listing goes on.
        limit: limit + 2,
      }),
    ),
  );
  const entries = shards
    .flatMap(({ items }) => items)
    .filter(({ listedAt }) => listedAt !== before)
    .sort((a, b) => (a.listedAt < b.listedAt ? 1 : -1));
  return { entries: entries.slice(0, limit), hasMore: entries.length > limit };
}

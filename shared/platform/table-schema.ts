/** The table's keys and indexes, for the stack, the embedded store and queries. All are strings. */
export const tableSchema = {
  partitionKey: 'pk',
  sortKey: 'sk',
  timeToLive: 'deleteAt',
  /**
   * Each index is named after its partition key, and holds keys only, so that a write which leaves
   * those alone costs no index write.
   */
  indexes: ['byTime', 'byUser', 'byQueue', 'byState', 'byExternalId'],
  indexSortKey: 'listedAt',
} as const;

export type IndexName = (typeof tableSchema.indexes)[number];

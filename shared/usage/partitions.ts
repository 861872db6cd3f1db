/** The table's partitions for the query log and usage. Every item in them has a `deleteAt`. */
export const usagePartitions = {
  batches: 'usage#batches',
  inbox: 'usage#inbox',
  shapes: 'usage#shapes',
} as const;

import { lateLeasesPartition } from '../jobs/late-leases.ts';

/**
 * The table's partitions for the query log and usage. Every item in them has a `deleteAt`, and all
 * but shapes sort from old to new.
 */
export const usagePartitions = {
  batches: 'usage#batches',
  inbox: 'usage#inbox',
  lateLeases: lateLeasesPartition,
  shapes: 'usage#shapes',
  rounds: 'usage#rounds',
  minute: 'usage#minutes',
  hour: 'usage#hours',
  day: 'usage#days',
} as const;

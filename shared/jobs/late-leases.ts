import type { Platform } from '../platform/platform.ts';
import type { StoredItem } from '../platform/table.ts';
import type { Job, LeaseRecord } from './job.ts';
import { deleteAt, listedAt } from './job-item.ts';

/**
 * The indexes list a job by when it was submitted, so they cannot tell of a lease that it gets later,
 * such as a retry's. Each of those is noted here, in the indexes' order, for usage to find.
 */
export const lateLeasesPartition = 'usage#late-leases';

export interface LateLease extends StoredItem {
  jobId: string;
  attempt: number;
  createdAt: number;
}

export function isLate(job: Job, lease: LeaseRecord): boolean {
  return lease.createdAt - job.submittedAt > 5000;
}

export async function noteLateLease(
  { table, settings }: Platform,
  lease: Pick<LateLease, 'jobId' | 'attempt' | 'createdAt'>,
): Promise<void> {
  await table.put<LateLease>({
    pk: lateLeasesPartition,
    sk: `${listedAt(lease.createdAt, lease.jobId)}#${lease.attempt}`,
    format: 1,
    deleteAt: deleteAt(lease, settings),
    ...lease,
  });
}

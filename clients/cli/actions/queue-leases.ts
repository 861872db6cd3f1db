import type { QueueLease } from '../../../shared/api/queue-routes.ts';
import { type Api, pages } from '../../sdk/api.ts';
import { hasCode } from '../../sdk/errors.ts';
import { excerpt, table, timeSince } from '../format.ts';

/** Who runs in a queue, then who waits, as far as the caller may see or until `isEnough`. */
export async function queueLeases(
  api: Api,
  name: string,
  isEnough: (lease: QueueLease) => boolean = () => false,
): Promise<QueueLease[]> {
  const leases: QueueLease[] = [];
  for await (const page of pages((cursor) => api.listQueueLeases({ name, cursor, limit: 500 }))) {
    leases.push(...page.leases);
    if (page.leases.some(isEnough)) break;
  }
  return leases;
}

export function leaseTable(leases: QueueLease[]): string[] {
  return table(leases, {
    STATE: ({ state, position, revoked }) =>
      revoked ? 'revoked' : state === 'granted' ? 'running' : `waiting #${position}`,
    JOB: ({ jobId }) => jobId,
    USER: ({ user }) => user,
    ...(leases.some(({ slots }) => slots > 1) && { SLOTS: ({ slots }: QueueLease) => slots }),
    FOR: ({ since }) => timeSince(since),
    LABEL: ({ label }) => excerpt(label, 40),
    HOLDER: ({ holder }) => excerpt(holder, 60),
  });
}

/** The job with this id, if the text is the id of one that the caller may see. */
export function findJob(api: Api, jobId: string) {
  return api.getJob({ jobId }).catch((error) => {
    if (hasCode(error, 'not-found', 'invalid-request')) return undefined;
    throw error;
  });
}

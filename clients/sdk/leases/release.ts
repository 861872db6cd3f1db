import type { ReleaseRequest } from '../../../shared/api/lease-routes.ts';
import { now } from '../timing.ts';
import type { LeaseParts } from './lease.ts';

/** A caller waits for its release, so none may hang. */
export const leastPatienceMs = 2000;

/** Ends a lease, and wakes whichever waiters of this process now hold a slot. */
export async function release(
  { connection, wakeUps, releases }: LeaseParts,
  request: ReleaseRequest & { leaseId: string },
  /** From this time on, the lease frees its slot by itself. */
  expiresAt: number,
): Promise<boolean> {
  function send() {
    const retryForMs = Math.min(connection.retryForMs, expiresAt - now());
    const timeoutMs = Math.max(leastPatienceMs, retryForMs);
    return connection.call('release', request, { retryForMs, timeoutMs });
  }
  try {
    const { body, sentAt } = await releases.take(send);
    wakeUps.announce(body.granted, sentAt);
    return true;
  } catch {
    return false;
  }
}

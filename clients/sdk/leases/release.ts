import type { ReleaseRequest } from '../../../shared/api/lease-routes.ts';
import { replyWithinMs } from '../operations.ts';
import { now } from '../timing.ts';
import type { LeaseCalls } from './lease.ts';

/** A caller waits for its release, so none may hang. */
export const leastPatienceMs = 2000;

/** Ends a lease, and wakes whichever waiters of this process now hold a slot. */
export async function release(
  { connection, wakeUps, releases }: LeaseCalls,
  request: ReleaseRequest & { leaseId: string },
  /** From this time on, the lease frees its slot by itself. */
  expiresAt: number,
): Promise<boolean> {
  function send() {
    const deadline = Math.min(now() + connection.retryForMs, expiresAt);
    const timeoutMs = Math.min(replyWithinMs, Math.max(leastPatienceMs, deadline - now()));
    return connection.call('release', request, { deadline, timeoutMs });
  }
  try {
    const { body, sentAt } = await releases.run(send);
    wakeUps.announce(body.granted, sentAt);
    return true;
  } catch {
    return false;
  }
}

/** Gives up a lease whose work never began. Its caller has lost interest, so it is tried only briefly. */
export function cancel(calls: LeaseCalls, leaseId: string): Promise<boolean> {
  return release(calls, { leaseId, outcome: 'canceled' }, now() + leastPatienceMs / 4);
}

import { SluiceError } from '../errors.ts';
import { replyWithinMs } from '../operations.ts';
import { now } from '../timing.ts';
import { type Grant, grantOf, type LeaseCalls, type LeaseOptions, requestOf } from './lease.ts';
import { cancel, leastPatienceMs } from './release.ts';
import { waitForGrant } from './wait-for-grant.ts';

/** Asks for a slot and waits for it. If it fails, it leaves no place or slot behind. */
export async function admit(calls: LeaseCalls, options: LeaseOptions): Promise<Grant> {
  const { signal, queueTimeoutSeconds = Infinity } = options;
  const giveUpAt = now() + queueTimeoutSeconds * 1000;
  let { body: answer, sentAt } = await allocate(calls, options, giveUpAt);
  const renewal = { leaseId: answer.leaseId, waitSeconds: 0 };
  try {
    for (;;) {
      const grant =
        answer.state === 'granted'
          ? grantOf({ answer, sentAt })
          : await waitForGrant(calls, { answer, sentAt }, options, giveUpAt);
      if (isUsable(grant)) return grant;
      ({ body: answer, sentAt } = await calls.connection.call('renew', renewal, { signal }));
    }
  } catch (error) {
    const hasEnded = error instanceof SluiceError && error.status === 410;
    if (!hasEnded) await cancel(calls, answer.leaseId);
    throw error;
  }
}

/** A grant that was long on its way, as to a suspended process, must be confirmed before work starts. */
function isUsable({ expiresAt, expiresInMs = Infinity }: Grant): boolean {
  return expiresAt - now() >= Math.min(500, expiresInMs / 2);
}

/** This call is not held open: waiters wait in batches, and one that knows its id can be canceled. */
async function allocate(calls: LeaseCalls, options: LeaseOptions, giveUpAt: number) {
  const { connection, allocations } = calls;
  const { signal, whenUnavailable } = options;
  const request = { ...requestOf(options), waitSeconds: 0 };
  const mayRunAnyway = whenUnavailable === 'run';
  const deadline = mayRunAnyway
    ? now() + connection.retryForMs
    : Math.max(giveUpAt, now() + replyWithinMs);
  let wasSent = false;
  const send = () => {
    const leftMs = mayRunAnyway || wasSent ? Math.max(1000, deadline - now()) : Infinity;
    wasSent = true;
    const timeoutMs = Math.min(replyWithinMs, leftMs);
    return connection.call('allocate', request, { signal, timeoutMs, retryForMs: 0 });
  };
  // Work that would rather run than wait for Sluice must not wait behind calls that hang.
  const attempt = mayRunAnyway ? send : () => allocations.run(send, signal);
  try {
    return await connection.retrying(attempt, { signal, deadline });
  } catch (error) {
    if (!wasSent || !signal?.aborted) throw error;
    // The call may have landed though its reply never came. The same request gives the same id.
    const once = { retryForMs: 0, timeoutMs: leastPatienceMs };
    const reply = await connection.call('allocate', request, once).catch(() => {});
    if (reply) await cancel(calls, reply.body.leaseId);
    throw error;
  }
}

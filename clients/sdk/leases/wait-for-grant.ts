import type { QueuedLease } from '../../../shared/api/lease-routes.ts';
import { type ErrorCode, NotAdmittedError } from '../errors.ts';
import { replyWithinMs } from '../operations.ts';
import { delay, now, onAbort } from '../timing.ts';
import {
  type Grant,
  grantOf,
  type LeaseCalls,
  type LeaseOptions,
  type Report,
  safeExpiry,
} from './lease.ts';
import type { RenewalReport } from './renewal-batch.ts';

/** Sluice tells waiters that it would hold open to come back sooner than this. */
const nearFrontMs = 1000;
const maxTimerMs = 2 ** 31 - 1;

/** Keeps a lease's place until it holds a slot. If this fails, the caller must release the lease. */
export async function waitForGrant(
  { connection, renewals, heldCalls, wakeUps }: LeaseCalls,
  first: Report<QueuedLease>,
  options: LeaseOptions,
  giveUpAt: number,
): Promise<Grant> {
  const { leaseId, queue, priority } = first.answer;
  const waiting = new AbortController();
  const { signal } = waiting;
  const lane = `${queue} ${priority} ${options.user}`;
  const place = { lane, joinedAfter: first.sentAt, joinedBefore: now() };
  let wasNear = false;
  let grantFromRelease: Grant | undefined;

  async function nextReport(last: Report<QueuedLease>): Promise<RenewalReport> {
    const { retryAfterMs, expiresInMs } = last.answer;
    const isNear = retryAfterMs < nearFrontMs;
    if (!isNear || (wasNear && retryAfterMs > 0)) await delay(retryAfterMs, signal);
    wasNear = isNear;

    let failingSince: number | undefined;
    const onFailure = (error: unknown) => {
      failingSince ??= now();
      const keepsItsPlace = options.whenUnavailable !== 'run' && now() < safeExpiry(last);
      if (!keepsItsPlace && now() - failingSince >= connection.retryForMs) waiting.abort(error);
    };
    const spareMs = (safeExpiry(last) - now()) / 3;
    const renewal = { leaseId, signal, onFailure };
    if (isNear) return heldCalls.watch({ ...renewal, ...place, slackMs: spareMs });
    const slackMs = Math.min(spareMs, retryAfterMs / 2);
    return renewals.renew({ ...renewal, slackMs, patienceMs: expiresInMs / 3 });
  }

  function wake(expiresAt: number): void {
    grantFromRelease = { lease: first.answer, expiresAt };
    waiting.abort('woken');
  }

  // Sluice keeps the caller's timeout, so this one matters only while Sluice is silent.
  const timeoutMs = giveUpAt + replyWithinMs - now();
  const detail = `It was not granted within ${options.queueTimeoutSeconds} s.`;
  const timeOut = () => waiting.abort(new NotAdmittedError('queue-timeout', detail));
  const timer = timeoutMs <= maxTimerMs ? setTimeout(timeOut, timeoutMs) : undefined;
  const stopListening = onAbort(options.signal, (reason) => waiting.abort(reason));
  try {
    for (let last = first; ; ) {
      options.onQueued?.(last.answer);
      const stopWaking = wakeUps.listen(last.answer.wakeKey, wake);
      const { answer, sentAt } = await nextReport(last).finally(stopWaking);
      if ('code' in answer)
        throw new NotAdmittedError(answer.code as ErrorCode, answer.detail, answer);
      if (answer.state === 'granted') return grantOf({ answer, sentAt });
      last = { answer, sentAt };
    }
  } catch (error) {
    if (grantFromRelease) return grantFromRelease;
    throw error;
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

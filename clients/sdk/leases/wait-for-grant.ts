import type { QueuedLease } from '../../../shared/api/lease-routes.ts';
import { type ErrorCode, NotAdmittedError } from '../errors.ts';
import { replyWithinMs } from '../operations.ts';
import { delay, now, onAbort } from '../timing.ts';
import type { Grant, LeaseOptions, LeaseParts } from './lease.ts';
import { type Answered, type Sighting, safeExpiry } from './renewal-batch.ts';

/** Sluice tells waiters that it would hold open to come back sooner than this. */
const nearFrontMs = 1000;
const maxTimerMs = 2 ** 31 - 1;

/** Keeps a lease's place until it holds a slot. If this fails, the caller must release the lease. */
export function waitForGrant(
  parts: LeaseParts,
  first: Sighting<QueuedLease>,
  options: LeaseOptions,
  giveUpAt: number,
): Promise<Grant> {
  const over = new AbortController();
  // Sluice keeps the caller's timeout, so this one matters only while Sluice is silent.
  const timeoutMs = giveUpAt + replyWithinMs - now();
  const timeOut = () => {
    const detail = `It was not granted within ${options.queueTimeoutSeconds} s.`;
    over.abort(new NotAdmittedError('queue-timeout', detail));
  };
  const timer = timeoutMs <= maxTimerMs ? setTimeout(timeOut, timeoutMs) : undefined;
  const stopListening = onAbort(options.signal, (reason) => over.abort(reason));
  let wokenUntil: number | undefined;
  const wake = (expiresAt: number) => {
    wokenUntil = expiresAt;
    over.abort('woken');
  };
  return keepPlace(parts, first, options, over, wake)
    .catch((error) => {
      if (wokenUntil === undefined) throw error;
      return { lease: first.answer, expiresAt: wokenUntil };
    })
    .finally(() => {
      clearTimeout(timer);
      stopListening();
    });
}

async function keepPlace(
  { connection, renewals, heldCalls, wakeUps }: LeaseParts,
  first: Sighting<QueuedLease>,
  options: LeaseOptions,
  over: AbortController,
  wake: (expiresAt: number) => void,
): Promise<Grant> {
  const { leaseId, queue, priority } = first.answer;
  const { signal } = over;
  const lane = `${queue} ${priority} ${options.user}`;
  const place = { lane, joinedAfter: first.sentAt, joinedBefore: first.receivedAt };
  let wasWatched = false;

  async function nextNews(seen: Sighting<QueuedLease>): Promise<Answered> {
    const { retryAfterMs, expiresInMs } = seen.answer;
    const isNear = retryAfterMs < nearFrontMs;
    if (!isNear || (wasWatched && retryAfterMs > 0)) await delay(retryAfterMs, signal);
    wasWatched = isNear;

    let failingSince: number | undefined;
    const onFailure = (error: unknown) => {
      failingSince ??= now();
      const keepsItsPlace = options.whenUnavailable !== 'run' && now() < safeExpiry(seen);
      if (!keepsItsPlace && now() - failingSince >= connection.retryForMs) over.abort(error);
    };
    const spareMs = (safeExpiry(seen) - now()) / 3;
    const ask = { leaseId, signal, onFailure };
    if (isNear) return heldCalls.watch({ ...ask, ...place, slackMs: spareMs });
    const slackMs = Math.min(spareMs, retryAfterMs / 2);
    return renewals.renew({ ...ask, slackMs, patienceMs: expiresInMs / 3 });
  }

  for (let seen = first; ; ) {
    options.onQueued?.(seen.answer);
    const stopListening = wakeUps.listen(seen.answer.wakeKey, wake);
    const { answer, ...times } = await nextNews(seen).finally(stopListening);
    if ('code' in answer)
      throw new NotAdmittedError(answer.code as ErrorCode, answer.detail, answer);
    if (answer.state === 'granted') return grantFrom({ answer, ...times });
    seen = { answer, ...times };
  }
}

/** A grant that was long on its way, as to a suspended process, must be confirmed before work starts. */
export function isUsable({ expiresAt, expiresInMs = Infinity }: Grant): boolean {
  return expiresAt - now() >= Math.min(500, expiresInMs / 2);
}

export function grantFrom(seen: Sighting): Grant {
  return { lease: seen.answer, expiresAt: safeExpiry(seen), expiresInMs: seen.answer.expiresInMs };
}

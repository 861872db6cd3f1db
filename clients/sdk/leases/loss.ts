import { type ErrorCode, LeaseLostError, messageOf } from '../errors.ts';
import type { LeaseBehaviour } from './lease.ts';

export function lossOf(code: ErrorCode, detail: string, cause: unknown): LeaseLostError {
  return new LeaseLostError(code, `The lease is lost. ${detail}`, { cause });
}

/** Why a lease is about to expire, given the failure of its last renewal, if there was one. */
export function whyNotRenewed(failure: unknown): string {
  const why = failure ? messageOf(failure) : 'Sluice did not answer, or this process was stalled.';
  return `It could not be renewed in time. ${why}`;
}

/** Tells the work that its lease is lost, in the ways that its caller asked for. */
export function tellOfLoss(loss: LeaseLostError, work: AbortController, asked: LeaseBehaviour) {
  if (asked.whenLost !== 'continue' || loss.code !== 'lease-expired') work.abort(loss);
  // An error in the callback is the caller's to see, so it must not land in a renewal loop.
  queueMicrotask(() => asked.onLost?.(loss));
}

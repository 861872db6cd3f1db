import { grantTime, type LeaseEnding, type LeaseRecord } from '../../jobs/job.ts';

/**
 * However long its holder may go without renewing, a waiter lives no longer than this. So waiters
 * that die together are gone together, and do not each take a slot for a lifetime.
 */
const maxWaiterLifeMs = 30_000;

export function waiterLifeMs(lease: LeaseRecord): number {
  return Math.min(lease.ttlMs, maxWaiterLifeMs);
}

export function queueDeadline(lease: LeaseRecord): number {
  return lease.createdAt + (lease.queueTimeoutMs ?? Infinity);
}

export function runDeadline(lease: LeaseRecord): number {
  return (grantTime(lease) ?? Infinity) + (lease.maxRunMs ?? Infinity);
}

/** The expiry that a renewal gives a waiter. */
export function waiterExpiry(lease: LeaseRecord, now: number): number {
  return Math.min(now + waiterLifeMs(lease), queueDeadline(lease));
}

/** The expiry that a renewal gives a holder. */
export function holderExpiry(lease: LeaseRecord, now: number): number {
  return Math.min(now + lease.ttlMs, runDeadline(lease));
}

/** Why a lease ended, given that nothing extended it past this time. */
export function lapseCode(lease: LeaseRecord, expiresAt: number): LeaseEnding['code'] {
  if (expiresAt >= runDeadline(lease)) return 'runtime-exceeded';
  const wasWaiting = grantTime(lease) === undefined;
  return wasWaiting && expiresAt >= queueDeadline(lease) ? 'queue-timeout' : 'lease-expired';
}

import { type Caller, hasRole } from '../core/caller.ts';
import { digest } from '../core/digest.ts';
import { Problem } from '../core/problem.ts';

/** All that a lease id says. It finds the gate and the entry, and shows the owner, with no read. */
export interface LeaseRef {
  queue: string;
  capacity?: string;
  /** A digest of the user's name. */
  owner: string;
  attempt: number;
  jobId: string;
}

export function ownerDigest(user: string): string {
  return digest(user, 16);
}

export function leaseRefOf(
  { jobId, user }: { jobId: string; user: string },
  attempt: number,
  { queue, capacity }: { queue: string; capacity?: string },
): LeaseRef {
  return { queue, capacity, owner: ownerDigest(user), attempt, jobId };
}

export function formatLeaseId({ queue, capacity, owner, attempt, jobId }: LeaseRef): string {
  return `${queue}${capacity === undefined ? '' : `~${capacity}`}.${owner}.${attempt}.${jobId}`;
}

const leaseIdPattern = /^(\w[\w-]*)(?:~(\w[\w-]*))?\.([\w-]{16})\.(0|[1-9]\d{0,2})\.([\w.~-]+)$/;

/** The lease that an id names, or `undefined` if it names none that the caller may act on. */
export function parseLeaseId(leaseId: string, caller: Caller): LeaseRef | undefined {
  const [, queue, capacity, owner, attempt, jobId] = leaseIdPattern.exec(leaseId) ?? [];
  if (!queue || !owner || !jobId) return undefined;
  if (!hasRole(caller, 'service') && owner !== ownerDigest(caller.user)) return undefined;
  return { queue, capacity, owner, attempt: Number(attempt), jobId };
}

export function ownLease(caller: Caller, leaseId: string): LeaseRef {
  const ref = parseLeaseId(leaseId, caller);
  if (!ref) throw noSuchLease();
  return ref;
}

/** Another user's lease gets the same answer as one that never was. */
export function noSuchLease(): Problem {
  return new Problem(
    'not-found',
    'You have no lease with this id. Use the leaseId of an allocate.',
  );
}

/** A queue has a gate of its own, unless it shares its capacity's. */
export function gateNameOf({ queue, capacity }: { queue: string; capacity?: string }): string {
  return capacity === undefined ? queue : `~${capacity}`;
}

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
  /** Absent for a lease of one slot. */
  slots?: number;
  jobId: string;
}

export function ownerDigest(user: string): string {
  return digest(user, 16);
}

export function leaseRefOf(
  { jobId, user }: { jobId: string; user: string },
  attempt: number,
  { queue, capacity, slots }: Pick<LeaseRef, 'queue' | 'capacity' | 'slots'>,
): LeaseRef {
  return { queue, capacity, owner: ownerDigest(user), attempt, slots, jobId };
}

export function formatLeaseId(ref: LeaseRef): string {
  const { queue, capacity, owner, jobId } = ref;
  return `${queue}${capacity === undefined ? '' : `~${capacity}`}.${owner}.${attemptAndSlots(ref)}.${jobId}`;
}

/** Such as `0`, or `0x4` for a lease of four slots. */
export function attemptAndSlots({ attempt, slots }: LeaseRef): string {
  return slots === undefined ? `${attempt}` : `${attempt}x${slots}`;
}

const leaseIdPattern =
  /^(\w[\w-]*)(?:~(\w[\w-]*))?\.([\w-]{16})\.(0|[1-9]\d{0,2})(?:x([2-9]|[1-4]\d|50))?\.([\w.~-]+)$/;

/** The lease that an id names, or `undefined` if it names none that the caller may act on. */
export function parseLeaseId(leaseId: string, caller: Caller): LeaseRef | undefined {
  const [, queue, capacity, owner, attempt, width, jobId] = leaseIdPattern.exec(leaseId) ?? [];
  if (!queue || !owner || !jobId) return undefined;
  if (!hasRole(caller, 'service') && owner !== ownerDigest(caller.user)) return undefined;
  const slots = width === undefined ? undefined : Number(width);
  return { queue, capacity, owner, attempt: Number(attempt), slots, jobId };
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

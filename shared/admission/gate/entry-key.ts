import { digest } from '../../core/digest.ts';
import { jobTag, jobTagLength } from '../../jobs/job-item.ts';
import type { LeaseRef } from '../../jobs/lease-id.ts';
import { attemptAndSlots } from '../../jobs/lease-id.ts';

/**
 * A lease's key in its gate: tags for its job, its user and, in a shared gate, its queue, then its
 * attempt and slots unless those are 0 and 1. Every byte is paid for on each write, and yet the keys
 * alone say enough to count slots by user and by queue, and to find the job.
 */
export function entryKey(ref: LeaseRef): string {
  const tags = jobTag(ref.jobId) + userTag(ref.owner) + queueTag(ref.queue, ref.capacity);
  const suffix = attemptAndSlots(ref);
  return suffix === '0' ? tags : `${tags}.${suffix}`;
}

export function slotsOf(key: string): number {
  const times = key.includes('.') ? key.indexOf('x', key.indexOf('.')) : -1;
  return times < 0 ? 1 : Number(key.slice(times + 1));
}

/**
 * The keys under which an entry is stored: one for each of its slots, since a condition can take the
 * size of a map or a set, but cannot add up. The first is the entry's own, and the rest are fillers.
 * They carry the same stamp, since Sluice 0.1.0 takes them for entries.
 */
export function storedKeys(key: string): string[] {
  return Array.from({ length: slotsOf(key) }, (_, index) =>
    index === 0 ? key : `${key}+${index}`,
  );
}

export const isFiller = (storedKey: string): boolean => storedKey.includes('+');

/** Whom a lease's slots count against in its queue, and how many they are. */
export interface Demand {
  user: string;
  slots: number;
}

export const demandOf = (key: string): Demand => ({ user: userTagOf(key), slots: slotsOf(key) });

const tagLength = 6;

export function queueTag(queue: string, capacity: string | undefined): string {
  return capacity === undefined ? '' : digest(queue, tagLength);
}

export const jobTagOf = (key: string): string => key.slice(0, jobTagLength);
export const userTagOf = (key: string): string => key.slice(jobTagLength, jobTagLength + tagLength);

export function queueTagOf(key: string): string {
  const end = key.indexOf('.');
  return key.slice(jobTagLength + tagLength, end < 0 ? undefined : end);
}

export const userTag = (owner: string): string => owner.slice(0, tagLength);

/** The name under which a gate counts one queue's entries. */
export const queueGroup = (tagOfQueue: string): string => `q:${tagOfQueue}`;

/** The names under which a gate counts an entry: with its queue's, and with its user's in that queue. */
export function groupsOf(key: string): [queue: string, user: string] {
  const tag = queueTagOf(key);
  return [queueGroup(tag), `u:${tag}${userTagOf(key)}`];
}

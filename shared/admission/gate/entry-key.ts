import { digest } from '../../core/digest.ts';
import { jobTag, jobTagLength } from '../../jobs/job-item.ts';
import type { LeaseRef } from '../../jobs/lease-id.ts';

/**
 * A lease's key in its gate: tags for its job, its user and, in a shared gate, its queue, then the
 * attempt unless that is 0. Every byte is paid for on each write, and yet the keys alone say enough
 * to count by user and by queue, and to find the job.
 */
export function entryKey({ jobId, owner, queue, capacity, attempt }: LeaseRef): string {
  const tags = jobTag(jobId) + owner.slice(0, tagLength) + queueTag(queue, capacity);
  return attempt === 0 ? tags : `${tags}.${attempt}`;
}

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

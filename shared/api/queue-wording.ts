/** How the CLI and the console word a queue's settings, and who runs and waits in it. */

import { count, plural, size } from '../core/quantities.ts';
import type { Places, QueueLease, QueueStatus } from './queue-routes.ts';

/** A phrase for each setting beside its `limit`, and for each capacity that it draws on. */
export function queueTerms(queue: QueueStatus): string[] {
  const { enforce, perUserLimit, fairShare, capacities = [] } = queue;
  const { maxQueued, maxQueuedPerUser, memoryPerSlotBytes } = queue;
  return [
    !enforce && 'not enforced',
    perUserLimit !== undefined && `${count(perUserLimit)} for each user`,
    fairShare && 'fair shares',
    maxQueued !== undefined && `${count(maxQueued)} may wait`,
    maxQueuedPerUser !== undefined && `${count(maxQueuedPerUser)} may wait for each user`,
    memoryPerSlotBytes !== undefined && `${size(memoryPerSlotBytes)} for each slot`,
    ...capacities.map(
      ({ name, running, limit }) => `shares ${name} (${running} of ${limit} in use)`,
    ),
  ].filter((term) => typeof term === 'string');
}

/** Whether a lease says anything of its size. */
export const hasSize = ({ slots, memoryBytes }: QueueLease): boolean => slots > 1 || !!memoryBytes;

export function leaseSize({ slots, memoryBytes }: QueueLease): string {
  return `${plural(slots, 'slot')}${memoryBytes ? `, ${size(memoryBytes)}` : ''}`;
}

/** What a reader should know of the places in a listing, if anything. */
export function placesCaveat(places: Places): string | undefined {
  return {
    exact: undefined,
    estimated:
      'Places are an estimate. They hold if queries end in the order in which they began, and nobody else comes or leaves.',
    unknown: 'This line is too long to put in order. It is listed by priority and user.',
  }[places];
}

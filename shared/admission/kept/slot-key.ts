import type { ClassLoad } from '../../api/sync-routes.ts';
import type { Caller } from '../../core/caller.ts';
import { digest } from '../../core/digest.ts';
import { jobTagLength } from '../../jobs/job-item.ts';
import { ownerDigest } from '../../jobs/lease-id.ts';
import { jobTagOf, userTag } from '../gate/entry-key.ts';

/** No digest has this character, so no job's tag begins with it. */
const keptMark = '~';

/** What stands for a gateway in its slots' keys, where a lease has its job's tag. */
export function gatewayTag(caller: Caller, gateway: string): string {
  return keptMark + digest(`${caller.user}\n${gateway}`, jobTagLength - 1);
}

/**
 * What the keys of one class's slots begin with. They are laid out like a lease's, so the gate counts
 * them by user and by queue as it does any entry.
 */
export function classPrefix(gateway: string, user: ClassLoad['user'], queueTag: string): string {
  const owner = user === undefined ? gateway.slice(keptMark.length) : ownerDigest(user);
  return `${gateway}${userTag(owner)}${queueTag}.`;
}

export const slotKey = (prefix: string, slot: number): string => prefix + slot;
export const slotOf = (key: string): number => Number(key.slice(key.indexOf('.') + 1));

/** Whether an entry or a ticket is a gateway's. If so it has no job. */
export const isKept = (key: string): boolean => key.startsWith(keptMark);
export const gatewayOf = jobTagOf;

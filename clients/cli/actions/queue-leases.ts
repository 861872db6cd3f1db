import type { KeptSlotsView, Places, QueueLease } from '../../../shared/api/queue-routes.ts';
import { hasSize, leaseSize } from '../../../shared/api/queue-wording.ts';
import { type Api, pages } from '../../sdk/api.ts';
import { hasCode } from '../../sdk/errors.ts';
import { duration, excerpt, table, timeSince } from '../format.ts';

export interface Listing {
  leases: QueueLease[];
  kept: KeptSlotsView[];
  places: Places;
}

/** Who runs in a queue, then who waits, as far as the caller may see or until `isEnough`. */
export async function queueLeases(
  api: Api,
  name: string,
  isEnough: (lease: QueueLease) => boolean = () => false,
): Promise<Listing> {
  const leases: QueueLease[] = [];
  const kept: KeptSlotsView[] = [];
  let places: Places = 'exact';
  for await (const page of pages((cursor) => api.listQueueLeases({ name, cursor, limit: 500 }))) {
    leases.push(...page.leases);
    kept.push(...(page.kept ?? []));
    if (page.places !== 'exact') places = page.places;
    if (page.leases.some(isEnough)) break;
  }
  return { leases, kept, places };
}

export function leaseTable(leases: QueueLease[]): string[] {
  return table(leases, {
    STATE: stateOf,
    JOB: ({ jobId }) => jobId,
    USER: ({ user }) => user,
    ...(leases.some(hasSize) && { TAKES: leaseSize }),
    FOR: ({ since }) => timeSince(since),
    LABEL: ({ label }) => excerpt(label, 40),
    HOLDER: ({ holder }) => excerpt(holder, 60),
  });
}

function stateOf({ state, position, localPosition, revoked }: QueueLease): string {
  if (revoked) return 'revoked';
  if (state === 'granted') return 'running';
  if (localPosition) return `waiting #${localPosition} at its gateway`;
  return position ? `waiting #${position}` : 'waiting';
}

/** What gateways keep, under a heading. It has no lines if they keep nothing. */
export function keptSection(kept: KeptSlotsView[]): string[] {
  if (kept.length === 0) return [];
  const rows = table(kept, {
    GATEWAY: ({ holder }) => excerpt(holder, 60),
    ...(kept.some(({ user }) => user) && { USER: ({ user = '' }: KeptSlotsView) => user }),
    PRIORITY: ({ priority }) => priority,
    SLOTS: ({ slots }) => slots,
    RUNNING: ({ running }) => running,
    WAITING: ({ waiting }) => waiting,
    'OLDEST WAIT': ({ waiting, oldestWaitMs }) => (waiting > 0 ? duration(oldestWaitMs) : ''),
  });
  return ['', 'Kept by gateways, whose queries are listed only after a second:', ...rows];
}

/** The job with this id, if the text is the id of one that the caller may see. */
export function findJob(api: Api, jobId: string) {
  return api.getJob({ jobId }).catch((error) => {
    if (hasCode(error, 'not-found', 'invalid-request')) return undefined;
    throw error;
  });
}

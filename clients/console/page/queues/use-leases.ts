import type {
  KeptSlotsView,
  Places,
  QueueLease,
  QueueStatus,
} from '../../../../shared/api/queue-routes.ts';
import { api } from '../api.ts';
import { fillPage, type Page } from '../fill-page.ts';
import { type Live, useLive } from '../use-live.ts';
import { watchedEveryMs } from './use-queues.ts';

const waitersInPage = 50;
const maxInRequest = 500;

export interface Holders {
  leases: QueueLease[];
  kept?: KeptSlotsView[];
}

export interface Waiters extends Page<QueueLease> {
  places: Places;
}

/** Polls all who run in a queue, and what gateways keep in it. */
export function useHolders({ name }: QueueStatus): Live<Holders> {
  async function load(options: { signal: AbortSignal }) {
    let kept: Holders['kept'];
    const { rows } = await fillPage(Infinity, undefined, async (cursor) => {
      const wanted = { name, cursor, state: 'granted', limit: maxInRequest } as const;
      const page = await api.listQueueLeases(wanted, options);
      kept ??= page.kept;
      return { rows: page.leases, nextCursor: page.nextCursor };
    });
    return { leases: rows, kept };
  }
  return useLive(name, load, watchedEveryMs);
}

/** Polls one page of a queue's line. */
export function useWaiters(
  queue: QueueStatus,
  from: string | undefined,
  seesAll: boolean,
): Live<Waiters> {
  const { name, queued, fairShare, perUserLimit, maxQueuedPerUser } = queue;
  const isFiledByUser = Boolean(fairShare || perUserLimit || maxQueuedPerUser);
  async function load(options: { signal: AbortSignal }) {
    let places: Places = 'exact';
    const list = (limit: number, cursor?: string) =>
      api.listQueueLeases({ name, state: 'queued', limit, cursor }, options);
    const filled = await fillPage(seesAll ? 1 : waitersInPage, from, async (cursor) => {
      // A plain user's few leases are sought in long strides, and many in short ones.
      let page = await list(seesAll || isFiledByUser ? waitersInPage : maxInRequest, cursor);
      if (page.leases.length > waitersInPage) page = await list(waitersInPage, cursor);
      if (page.places !== 'exact') places = page.places;
      return { rows: page.leases, nextCursor: page.nextCursor };
    });
    return { ...filled, places };
  }
  // To order such a line, or to find one user's leases in any, may take reading all of it.
  const slowdown = seesAll && !isFiledByUser ? 1 : 1 + Math.floor(queued / 1000);
  return useLive(`${name} ${from}`, load, watchedEveryMs * slowdown);
}

import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { api } from '../api.ts';
import { type Live, useLive } from '../use-live.ts';

export interface QueuesNow {
  queues: QueueStatus[];
}

export const watchedEveryMs = 2000;
const unwatchedEveryMs = 10_000;

/** Polls the totals of every queue. It goes on behind other views, to show if the server answers. */
export function useQueues(isWatched: boolean): Live<QueuesNow> {
  const everyMs = isWatched ? watchedEveryMs : unwatchedEveryMs;
  return useLive('queues', (options) => api.listQueues({}, options), everyMs);
}

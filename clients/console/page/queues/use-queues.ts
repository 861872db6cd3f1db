import { useRef } from 'preact/hooks';
import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { api } from '../api.ts';
import { type Live, useLive } from '../use-live.ts';

export interface QueuesNow {
  queues: QueueStatus[];
  /** What this tab has seen, the oldest first. Sluice itself keeps no such series. */
  samples: Sample[];
}

interface Sample {
  at: number;
  /** By name. Idle queues are left out, since there may be a thousand. */
  busy: Map<string, QueueStatus>;
}

export const watchedEveryMs = 2000;
export const unwatchedEveryMs = 10_000;
const keptMs = 15 * 60_000;

/** Polls the totals of every queue. It goes on behind other views, so that charts have no holes. */
export function useQueues(isWatched: boolean): Live<QueuesNow> {
  const samples = useRef<Sample[]>([]);
  async function load(options: { signal: AbortSignal }) {
    const { queues } = await api.listQueues({}, options);
    const at = Date.now();
    const busy = new Map(queues.filter((q) => q.running + q.queued > 0).map((q) => [q.name, q]));
    samples.current = [...samples.current.filter((old) => old.at > at - keptMs), { at, busy }];
    return { queues, samples: samples.current };
  }
  return useLive('queues', load, isWatched ? watchedEveryMs : unwatchedEveryMs);
}

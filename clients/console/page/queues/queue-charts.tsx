import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { roundCount, roundDuration } from '../../../../shared/core/axis.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { count, duration, plural } from '../format.ts';
import { useLive } from '../use-live.ts';
import { Chart, Dots, Line } from './chart.tsx';
import { type QueuesNow, unwatchedEveryMs } from './use-queues.ts';

const recentJobs = 100;
const recentJobsEveryMs = 20_000;
const minSpanMs = 30_000;

export function QueueCharts(props: {
  queue: QueueStatus;
  samples: QueuesNow['samples'];
  viewer: Viewer;
}) {
  const { queue, samples, viewer } = props;
  const to = samples.at(-1)?.at ?? 0;
  const from = Math.min(samples[0]?.at ?? to, to - minSpanMs);

  function series(field: 'running' | 'queued' | 'oldestWaitMs', topFor: (most: number) => number) {
    const points = samples.map(({ at, busy }) => ({
      at,
      amount: busy.get(queue.name)?.[field] ?? 0,
    }));
    const frame = { from, to, top: topFor(Math.max(...points.map(({ amount }) => amount))) };
    return { frame, children: <Line {...{ frame, points }} gapMs={3 * unwatchedEveryMs} /> };
  }

  return (
    <div class="charts">
      <Chart
        title="Slots in use"
        figure={count(queue.running)}
        note={`of ${count(queue.limit)}`}
        tone="busy"
        format={count}
        {...series('running', (most) => Math.max(most, queue.limit, 1))}
      />
      <Chart
        title="In line"
        figure={count(queue.queued)}
        tone="warn"
        format={count}
        {...series('queued', (most) => roundCount(most || 1))}
      />
      <Chart
        title="Longest wait"
        figure={queue.queued > 0 ? duration(queue.oldestWaitMs) : '–'}
        tone="warn"
        format={duration}
        {...series('oldestWaitMs', roundWait)}
      />
      <RecentWaits name={queue.name} now={to} viewer={viewer} />
    </div>
  );
}

/** From the job history, so it also covers the time before the tab was opened. */
function RecentWaits({ name, now, viewer }: { name: string; now: number; viewer: Viewer }) {
  const { value, error } = useLive(
    name,
    (options) => api.listJobs({ queue: name, limit: recentJobs }, options),
    recentJobsEveryMs,
  );
  const points = (value?.jobs ?? [])
    .map(({ createdAt, waitMs }) => ({ at: Date.parse(createdAt), amount: waitMs }))
    .sort((a, b) => a.amount - b.amount);
  const median = points[Math.floor(points.length / 2)];
  const from = Math.min(now - minSpanMs, ...points.map(({ at }) => at));
  const frame = { from, to: now, top: roundWait(points.at(-1)?.amount ?? 0) };
  const note = `${viewer.role === 'user' ? 'your ' : ''}last ${plural(points.length, 'job')}`;
  return (
    <Chart
      title="Median wait"
      figure={median ? duration(median.amount) : '–'}
      note={error ? 'did not load' : value && (median ? note : 'no jobs yet')}
      tone="warn"
      format={duration}
      frame={frame}
    >
      <Dots frame={frame} points={points} />
    </Chart>
  );
}

const roundWait = (ms: number) => roundDuration(Math.max(ms, 1000));

import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { waitTimeMs } from '../../../../shared/api/usage-orders.ts';
import type { UsageFigures } from '../../../../shared/api/usage-routes.ts';
import { roundCount, roundDuration } from '../../../../shared/core/axis.ts';
import { gapsOf } from '../../../../shared/usage/reports/gaps.ts';
import { spanMs } from '../../../../shared/usage/tallies/periods.ts';
import { messageOf } from '../../../sdk/errors.ts';
import { api } from '../api.ts';
import { count, duration, moment, plural } from '../format.ts';
import { href } from '../route.ts';
import { amountsOf, Bars, stepsOf } from '../usage/bars.tsx';
import { instant } from '../usage/period.tsx';
import { useLive } from '../use-live.ts';

const stepMs = spanMs.minute;

/** A queue's figures as they are now, each over a chart of its last hour of usage. */
export function QueueCharts({ queue }: { queue: QueueStatus }) {
  const { name, running, queued, limit, oldestWaitMs } = queue;
  const from = instant(Date.now() - spanMs.hour);
  const { value: usage, error } = useLive(
    name,
    (options) =>
      api.getUsage({ by: 'queue', queue: name, from, step: '1m', briefRows: 0 }, options),
    stepMs,
  );
  const past = (figure: (figures: UsageFigures) => number) =>
    usage ? amountsOf(usage.total.series, stepsOf(usage, stepMs), figure) : [];
  const total = usage?.total;
  const waits = {
    tone: 'warn',
    format: duration,
    topFor: (ms: number) => roundDuration(Math.max(ms, 1000)),
  };
  return (
    <div class="queue-charts">
      <Chart
        title="Slots in use"
        figure={count(running)}
        note={`of ${count(limit)}`}
        tone="busy"
        past={past(({ slotSeconds }) => (slotSeconds * 1000) / stepMs)}
        now={running}
        format={count}
        topFor={(most) => Math.ceil(Math.max(most, limit, 1))}
      />
      <Chart
        title="In line"
        figure={count(queued)}
        tone="warn"
        past={past((figures) => waitTimeMs(figures) / stepMs)}
        now={queued}
        format={count}
        topFor={(most) => roundCount(Math.max(most, 1))}
      />
      <Chart
        title="Longest wait"
        figure={queued > 0 ? duration(oldestWaitMs) : '–'}
        past={past(({ waitMs }) => waitMs.max)}
        now={queued > 0 ? oldestWaitMs : 0}
        {...waits}
      />
      <Chart
        title="Median wait"
        figure={total?.queries ? duration(total.waitMs.p50) : '–'}
        note={total && `of ${plural(total.queries, 'query', 'queries')}`}
        past={past(({ waitMs }) => waitMs.p50)}
        now={0}
        {...waits}
      />
      <small class="muted">
        {error !== undefined && <b class="bad">The last hour did not load. {messageOf(error)} </b>}A
        query counts wholly in the minute in which it ended, so a bar may rise past the limit.{' '}
        {usage && gapsOf(usage, from, moment).map((gap) => `${gap} `)}
        <a href={href('usage', undefined, { queue: name, from })}>See who used this queue</a>
      </small>
    </div>
  );
}

function Chart(props: {
  title: string;
  figure: string;
  note?: string;
  tone: string;
  past: number[];
  now: number;
  format(amount: number): string;
  topFor(most: number): number;
}) {
  const { title, figure, note, tone, past, now, format, topFor } = props;
  const top = topFor(Math.max(...past, now));
  return (
    <section class="panel" aria-label={title}>
      <h2>{title}</h2>
      <p>
        <b>{figure}</b> <span class="muted">{note}</span>
      </p>
      <small class="top-label">{format(top)}</small>
      <Bars layers={[{ tone, amounts: past }]} top={top} />
      <Bars layers={[{ tone, amounts: [now] }]} top={top} />
      <small>1 hour ago</small>
      <small>now</small>
    </section>
  );
}

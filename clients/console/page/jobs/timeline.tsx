import { useState } from 'preact/hooks';
import { roundDuration, ticks } from '../../../../shared/core/axis.ts';
import type { Outline, PhaseOutline, ThreadOutline } from '../../contract/outline.ts';
import { compact, duration, percent, plural, size, twoDigits } from '../format.ts';
import { useSlice } from '../ui/pager.tsx';
import { Legend, Panel } from '../ui/panel.tsx';
import { Empty, State } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { spread } from './spread.ts';

const phasesInPage = 30;
const threadsInPage = 10;
/** A phase with more threads shows a sample, from the busiest to the least busy. */
const barsInPhase = 16;
/** A thread lags if it works `ratio` times as long as the median, and longer by `share` of the run. */
const lagging = { ratio: 2, share: 0.05 };

const legend = { busy: 'Working', bad: 'Skewed', other: 'Waiting for I/O', idle: 'Blocked' };

/** The threads of each phase over time, the busiest on top, so that skew stands out as a spike. */
export function Timeline({ phases, spanMs }: Pick<Outline, 'phases' | 'spanMs'>) {
  const { rows, pager } = useSlice(phases, phasesInPage);
  const threads = phases.reduce((sum, phase) => sum + phase.threads.length, 0);
  if (threads === 0) {
    return (
      <Panel title="Timeline">
        <Empty title="No thread has reported" />
      </Panel>
    );
  }
  const gridLines = ticks(spanMs, roundDuration(spanMs / 6)).map((ms) => ({
    ms,
    left: percent(ms, spanMs),
  }));
  return (
    <Panel
      title="Timeline"
      note={`${plural(threads, 'thread')} in ${plural(phases.length, 'phase')}`}
      tools={
        <>
          <Legend of={legend} />
          {pager}
        </>
      }
    >
      <div class="phase axis" aria-hidden="true">
        <div class="track">
          {gridLines.map(({ ms, left }) => (
            <small key={ms} style={{ left }}>
              {ms > 0 ? duration(ms) : 0}
            </small>
          ))}
        </div>
      </div>
      {rows.map((phase) => (
        <Phase key={phase.phase} {...phase} spanMs={spanMs} gridLines={gridLines} />
      ))}
    </Panel>
  );
}

function Phase(props: PhaseOutline & { spanMs: number; gridLines: { left: string }[] }) {
  const { phase, threads, medianBusyMs, spanMs, gridLines } = props;
  const [isOpen, setOpen] = useState(false);
  const lags = ({ busyMs }: ThreadOutline) =>
    busyMs >= lagging.ratio * medianBusyMs && busyMs - medianBusyMs > lagging.share * spanMs;
  const mostMs = threads[0]?.busyMs ?? 0;
  return (
    <>
      <button
        type="button"
        class="phase"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
        data-stop
      >
        <span class="label">
          <b>Phase {twoDigits(phase)}</b>
          <small class="muted">{plural(threads.length, 'thread')}</small>
        </span>
        <span class={`track ${threads.length > 4 ? 'dense' : ''}`}>
          {gridLines.map(({ left }) => (
            <i key={left} class="rule" style={{ left }} />
          ))}
          {spread(threads, barsInPhase).map((thread) => (
            <Bar key={thread.id} thread={thread} spanMs={spanMs} isLagging={lags(thread)} />
          ))}
        </span>
        <span class="figures">
          <b class={threads.some(lags) ? 'bad' : ''}>{duration(mostMs)} busiest</b>
          {threads.length > 1 && <small class="muted">{duration(medianBusyMs)} median</small>}
        </span>
      </button>
      {isOpen && <Threads threads={threads} />}
    </>
  );
}

/** A profile has only a thread's totals, so they are drawn end to end within its life. */
function Bar(props: { thread: ThreadOutline; spanMs: number; isLagging: boolean }) {
  const { id, node, startMs, endMs, busyMs, waitMs } = props.thread;
  const lifeMs = endMs - startMs;
  return (
    <span
      class="bar idle"
      title={`Thread ${id}${node ? ` on ${node}` : ''} worked for ${duration(busyMs)} of ${duration(lifeMs)}`}
      style={{ marginLeft: percent(startMs, props.spanMs), width: percent(lifeMs, props.spanMs) }}
    >
      <i class={props.isLagging ? 'bad' : 'busy'} style={{ width: percent(busyMs, lifeMs) }} />
      <i class="other" style={{ width: percent(waitMs, lifeMs) }} />
    </span>
  );
}

function Threads({ threads }: { threads: ThreadOutline[] }) {
  const { rows, pager } = useSlice(threads, threadsInPage);
  return (
    <div class="threads">
      <Table rows={rows} columns={threadColumns} keyOf={({ id }) => id} />
      {pager}
    </div>
  );
}

const figure = { width: 5.25, isNumber: true };
const extra = { ...figure, isExtra: true };

const threadColumns: Column<ThreadOutline>[] = [
  { title: 'Thread', width: 5.5, cell: ({ id }) => <span class="mono">{id}</span> },
  { title: 'Node', cell: ({ node }) => node },
  {
    title: 'State',
    width: 7,
    isExtra: true,
    cell: ({ state }) => state && <State state={state} />,
  },
  { title: 'Start', ...extra, cell: ({ startMs }) => duration(startMs) },
  { title: 'End', ...extra, cell: ({ endMs }) => duration(endMs) },
  { title: 'Working', ...figure, cell: ({ busyMs }) => duration(busyMs) },
  { title: 'I/O wait', ...extra, cell: ({ waitMs }) => duration(waitMs) },
  { title: 'Rows', ...extra, cell: ({ rows }) => compact(rows) },
  { title: 'Memory', ...extra, cell: ({ memoryBytes }) => size(memoryBytes) },
];

import { useState } from 'preact/hooks';
import type { Outline, PhaseOutline, ThreadOutline } from '../../../../shared/api/outline.ts';
import { roundDuration, ticks } from '../../../../shared/core/axis.ts';
import { compact, count, duration, ifAny, percent, plural, size, twoDigits } from '../format.ts';
import { useSlice } from '../ui/pager.tsx';
import { Legend, Panel } from '../ui/panel.tsx';
import { Empty, State } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { spread } from './spread.ts';

const phasesInPage = 30;
const threadsInPage = 10;
/** A phase with more threads shows a sample, from the slowest to the quickest. */
const barsInPhase = 16;

const legend = { busy: 'Working', bad: 'Skewed', other: 'Waiting for I/O', idle: 'Blocked' };

/** The threads of each phase over time, the slowest on top, so that skew stands out as a spike. */
export function Timeline({ outline }: { outline: Outline }) {
  const { phases, spanMs, threadCount, cannotJudge } = outline;
  const { rows, pager } = useSlice(phases, phasesInPage, 'phases');
  const shown = phases.reduce((sum, phase) => sum + phase.threads.length, 0);
  if (threadCount === 0 || (cannotJudge && spanMs === 0)) {
    return (
      <Panel title="Timeline">
        <Empty title={threadCount ? 'No thread has a time' : 'No thread has reported'} />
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
      note={`${plural(threadCount, 'thread')} in ${plural(phases.length, 'phase')}`}
      tools={
        <>
          <Legend of={legend} />
          {pager}
        </>
      }
    >
      {shown < threadCount && (
        <p class="notice warn">
          This timeline is cut: it shows {count(shown)} threads, the slowest of each phase.
        </p>
      )}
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
  const { phase, threads, threadCount, medianMs, spanMs, gridLines } = props;
  const [isOpen, setOpen] = useState(false);
  const skewed = threads.filter((thread) => thread.skewed).length;
  const mostMs = threads.reduce((most, { busyMs, waitMs }) => Math.max(most, busyMs + waitMs), 0);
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
          <small class="muted">{plural(threadCount, 'thread')}</small>
        </span>
        <span class={`track ${threads.length > 4 ? 'dense' : ''}`}>
          {gridLines.map(({ left }) => (
            <i key={left} class="rule" style={{ left }} />
          ))}
          {spread(threads, barsInPhase).map((thread) => (
            <Bar key={thread.id} thread={thread} spanMs={spanMs} />
          ))}
        </span>
        <span class="figures">
          <b>{duration(mostMs)} slowest</b>
          {threadCount > 1 && <small class="muted">{duration(medianMs)} median</small>}
          {skewed > 0 && <small class="bad">{count(skewed)} skewed</small>}
        </span>
      </button>
      {isOpen && <Threads threads={threads} />}
    </>
  );
}

/** A profile has only a thread's totals, so they are drawn end to end within its life. */
function Bar(props: { thread: ThreadOutline; spanMs: number }) {
  const { id, node, startMs, endMs, busyMs, waitMs, skewed } = props.thread;
  const lifeMs = endMs - startMs;
  return (
    <span
      class="bar idle"
      title={`Thread ${id}${node ? ` on ${node}` : ''} worked for ${duration(busyMs)} and waited for I/O for ${duration(waitMs)}, of ${duration(lifeMs)}`}
      style={{ marginLeft: percent(startMs, props.spanMs), width: percent(lifeMs, props.spanMs) }}
    >
      <i class={skewed ? 'bad' : 'busy'} style={{ width: percent(busyMs, lifeMs) }} />
      <i class={skewed ? 'bad' : 'other'} style={{ width: percent(waitMs, lifeMs) }} />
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

const threadColumns: Column<ThreadOutline>[] = [
  {
    title: 'Thread',
    width: 8,
    cell: ({ id, skewed }) => (
      <>
        <span class="mono">{id}</span> {skewed && <small class="bad">skewed</small>}
      </>
    ),
  },
  { title: 'Node', cell: ({ node }) => node },
  {
    title: 'State',
    width: 7,
    cell: ({ state }) => state && <State state={state} />,
  },
  { title: 'Start', ...figure, cell: ({ startMs }) => duration(startMs) },
  { title: 'End', ...figure, cell: ({ endMs }) => duration(endMs) },
  { title: 'Working', ...figure, cell: ({ busyMs }) => duration(busyMs) },
  { title: 'I/O wait', ...figure, cell: ({ waitMs }) => duration(waitMs) },
  { title: 'Rows', ...figure, cell: ({ rows }) => compact(rows) },
  { title: 'Memory', ...figure, cell: ({ memoryBytes }) => ifAny(memoryBytes, size) },
];

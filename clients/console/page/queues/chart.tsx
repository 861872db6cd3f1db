import type { ComponentChildren } from 'preact';
import { duration } from '../format.ts';

/** The times and amounts that a chart spans. Amounts start at 0. */
interface Frame {
  from: number;
  to: number;
  top: number;
}

interface Series {
  frame: Frame;
  points: { at: number; amount: number }[];
}

/** A figure as it is now, over a small chart of its past. */
export function Chart(props: {
  title: string;
  figure: string;
  note?: string;
  tone: string;
  frame: Frame;
  format(amount: number): string;
  children: ComponentChildren;
}) {
  const { title, figure, note, tone, frame, format, children } = props;
  return (
    <section class="panel chart" aria-label={title}>
      <h2>{title}</h2>
      <p class="clip">
        <b>{figure}</b> <span class="muted">{note}</span>
      </p>
      <small class="top-label">{format(frame.top)}</small>
      <svg class={tone} viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        {children}
      </svg>
      <small>{duration(frame.to - frame.from)} ago</small>
      <small>now</small>
    </section>
  );
}

/** The line has a break wherever nothing was seen for `gapMs`, as while the tab was hidden. */
export function Line({ frame, points, gapMs }: Series & { gapMs: number }) {
  const stretches: Series['points'][] = [];
  for (const [index, point] of points.entries()) {
    if (point.at - (points[index - 1]?.at ?? 0) > gapMs) stretches.push([]);
    stretches.at(-1)?.push(point);
  }
  const lines = stretches.map((stretch) => stretch.map((point) => place(frame, point)));
  return (
    <>
      <path
        class="area"
        d={lines.map((line) => `M${line.join('L')}V100H${line[0]?.[0]}Z`).join('')}
      />
      <path class="line" d={lines.map((line) => `M${line.join('L')}`).join('')} />
      <Dots frame={frame} points={points.slice(-1)} />
    </>
  );
}

export function Dots({ frame, points }: Series) {
  return <path class="dots" d={points.map((point) => `M${place(frame, point)}h0`).join('')} />;
}

function place({ from, to, top }: Frame, { at, amount }: Series['points'][number]): string[] {
  const shares = [Math.min((at - from) / (to - from), 1), 1 - amount / top];
  return shares.map((share) => (100 * share).toFixed(2));
}

import { roundCount, roundDuration, ticks } from '../../../shared/core/axis.ts';
import { waitText } from '../report/wording.ts';
import { html, type Markup } from './markup.ts';

export interface Chart {
  title: string;
  lines: ChartLine[];
  /** Labels at even steps from the left edge to the right. */
  xLabels: string[];
  scale: 'count' | 'time';
}

export interface ChartLine {
  /** The index of its configuration in the report, which gives it its colour. */
  series: number;
  /** Each `x` is from 0 to 1. */
  points: [x: number, y: number][];
  /** Drawn as a dotted line. */
  limit?: number;
}

/** A line chart. Only the lines are SVG, so it fits any width while its labels keep their size. */
export function chart({ title, lines, xLabels, scale }: Chart): Markup {
  const values = lines.flatMap(({ points, limit = 0 }) => [limit, ...points.map(([, y]) => y)]);
  const highest = Math.max(...values) || 1;
  const step = (scale === 'time' ? roundDuration : roundCount)(highest / 4);
  const top = step * Math.ceil(highest / step);
  const levels = ticks(top, step).reverse();
  const y = (value: number) => (100 - (100 * value) / top).toFixed(2);
  const path = ({ points }: ChartLine) =>
    points.map(([x, value]) => `${(100 * x).toFixed(2)},${y(value)}`).join(' ');
  const level = (name: string, value: number) =>
    html`<line class="${name}" x2="100" y1="${y(value)}" y2="${y(value)}"/>`;
  const label = scale === 'time' ? waitText : (tick: number) => tick.toLocaleString('en');

  return html`<figure>
<figcaption>${title}</figcaption>
<div class="y">${levels.map((tick) => html`<span>${label(tick)}</span>`)}</div>
<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="${title}">
${levels.map((tick) => level('grid', tick))}
${lines.map(({ series, limit }) => limit !== undefined && level(`limit s${series}`, limit))}
${lines.map((line) => html`<polyline class="s${line.series}" points="${path(line)}"/>`)}
</svg>
<div class="x">${xLabels.map((text) => html`<span>${text}</span>`)}</div>
</figure>`;
}

import { html, type Markup } from './markup.ts';

export interface Chart {
  title: string;
  lines: ChartLine[];
  /** Labels at even steps from the left edge to the right. */
  xLabels: string[];
  scale: 'count' | 'time';
}

export interface ChartLine {
  /** The place of its configuration in the report, which gives it its colour. */
  series: number;
  /** Each `x` is from 0 to 1. */
  points: [x: number, y: number][];
  /** A level to mark with a dotted line. */
  limit?: number;
}

const timeUnits = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

/** A line chart. Only the lines are SVG, so it fits any width while its labels keep their size. */
export function chart({ title, lines, xLabels, scale }: Chart): Markup {
  const values = lines.flatMap(({ points, limit = 0 }) => [limit, ...points.map(([, y]) => y)]);
  const highest = Math.max(...values);
  const [unit, size] =
    scale === 'count' ? ['', 1] : (timeUnits.find(([, ms]) => highest >= 2 * ms) ?? ['ms', 1]);
  const ticks = ticksUpTo(highest / size);
  const top = size * (ticks[0] ?? 1);
  const y = (value: number) => (100 - (100 * value) / top).toFixed(2);
  const path = ({ points }: ChartLine) =>
    points.map(([x, value]) => `${(100 * x).toFixed(2)},${y(value)}`).join(' ');
  const level = (name: string, value: number) =>
    html`<line class="${name}" x2="100" y1="${y(value)}" y2="${y(value)}"/>`;
  const label = (tick: number) => (tick === 0 ? '0' : `${tick.toLocaleString('en')} ${unit}`);

  return html`<figure>
<figcaption>${title}</figcaption>
<div class="y">${ticks.map((tick) => html`<span>${label(tick)}</span>`)}</div>
<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="${title}">
${ticks.map((tick) => level('grid', tick * size))}
${lines.map(({ series, limit }) => limit !== undefined && level(`limit s${series}`, limit))}
${lines.map((line) => html`<polyline class="s${line.series}" points="${path(line)}"/>`)}
</svg>
<div class="x">${xLabels.map((text) => html`<span>${text}</span>`)}</div>
</figure>`;
}

/** Round values from the top of an axis down to 0. */
function ticksUpTo(highest: number): number[] {
  const reach = highest || 1;
  const magnitude = 10 ** Math.floor(Math.log10(reach / 4));
  const step = magnitude * ([1, 2, 5].find((factor) => 4 * factor * magnitude >= reach) ?? 10);
  const count = Math.ceil(reach / step);
  return Array.from({ length: count + 1 }, (_, index) => (count - index) * step);
}

import type { Usage } from '../../../../shared/api/usage-routes.ts';
import { roundDown } from '../../../../shared/usage/tallies/periods.ts';

/** An amount for each step, in a colour that is given by its class. */
export interface Layer {
  tone: string;
  amounts: number[];
}

/** A bar for each step. Each layer stands on those before it, and `top` is the full height. */
export function Bars({ layers, top }: { layers: Layer[]; top: number }) {
  const reached: number[] = [];
  const paths = layers.map(({ tone, amounts }) => {
    const bars = amounts.map((amount, step) => {
      const base = reached[step] ?? 0;
      const height = amount / top;
      reached[step] = base + height;
      return height > 0 ? `M${step + 0.1},${1 - base}h0.8v${-height}h-0.8z` : '';
    });
    return <path key={tone} class={tone} d={bars.join('')} />;
  });
  return (
    <svg
      class="bars"
      viewBox={`0 0 ${reached.length} 1`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      {paths}
    </svg>
  );
}

/** When each step of a reply starts. */
export function stepsOf({ from, to }: Usage, stepMs: number): number[] {
  const first = roundDown(Date.parse(from), stepMs);
  const length = Math.ceil((Date.parse(to) - first) / stepMs);
  return Array.from({ length }, (_, step) => first + step * stepMs);
}

/** A figure at each step. A series leaves out the steps in which no query ended. */
export function amountsOf<Point extends { at: string }>(
  series: Point[] | undefined,
  steps: number[],
  figure: (point: Point) => number,
): number[] {
  const amounts = new Map(series?.map((point) => [Date.parse(point.at), figure(point)]));
  return steps.map((at) => amounts.get(at) ?? 0);
}

import type { UsageFigures } from '../../api/usage-routes.ts';
import { timeAtRank } from '../tallies/histogram.ts';
import type { Tally, Times } from '../tallies/tally.ts';

export function figuresOf(tally: Tally): UsageFigures {
  const { queries, failed, canceled, unserved } = tally;
  return {
    queries,
    slotSeconds: secondsOf(tally.slotMs),
    failed,
    canceled,
    unserved,
    waitMs: summary(tally.waits, queries),
    runMs: summary(tally.runs, queries),
  };
}

function summary({ sumMs, maxMs, histogram }: Times, count: number): UsageFigures['runMs'] {
  function percentile(percent: number): number {
    const rank = Math.ceil((count * percent) / 100);
    return rounded(rank === count ? maxMs : Math.min(maxMs, timeAtRank(histogram, rank)));
  }
  return {
    mean: rounded(sumMs / count || 0),
    p10: percentile(10),
    p50: percentile(50),
    p95: percentile(95),
    p99: percentile(99),
    max: rounded(maxMs),
  };
}

export const secondsOf = (ms: number) => Math.round(ms * 1000) / 1e6;

const rounded = (ms: number) => Math.round(ms * 100) / 100;

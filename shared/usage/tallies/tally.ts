import type { ExportedQuery } from '../../api/usage-routes.ts';
import { addHistogram, type Histogram, histogramOf } from './histogram.ts';

/** What some queries used. Two tallies add up to that of all their queries. */
export interface Tally {
  /** Those that got a slot. All but `unserved` and `dropped` describe these. */
  queries: number;
  failed: number;
  canceled: number;
  /** Those that ended without a slot. */
  unserved: number;
  /** Those that a gateway had no room to log. */
  dropped: number;
  slotMs: number;
  waits: Times;
  runs: Times;
}

export interface Times {
  sumMs: number;
  maxMs: number;
  histogram: Histogram;
}

export function emptyTally(): Tally {
  const counts = { queries: 0, failed: 0, canceled: 0, unserved: 0, dropped: 0, slotMs: 0 };
  return Object.assign(counts, { waits: noTimes(), runs: noTimes() });
}

const noTimes = (): Times => ({ sumMs: 0, maxMs: 0, histogram: [] });

export function addQuery(tally: Tally, { state, waitMs, runMs, slots = 1 }: ExportedQuery): void {
  if (runMs === undefined) {
    tally.unserved++;
    return;
  }
  tally.queries++;
  if (state === 'failed' || state === 'canceled') tally[state]++;
  tally.slotMs += runMs * slots;
  addTimes(tally.waits, { sumMs: waitMs, maxMs: waitMs, histogram: histogramOf(waitMs) });
  addTimes(tally.runs, { sumMs: runMs, maxMs: runMs, histogram: histogramOf(runMs) });
}

export function addTally(sum: Tally, more: Tally): void {
  sum.queries += more.queries;
  sum.failed += more.failed;
  sum.canceled += more.canceled;
  sum.unserved += more.unserved;
  sum.dropped += more.dropped;
  sum.slotMs += more.slotMs;
  addTimes(sum.waits, more.waits);
  addTimes(sum.runs, more.runs);
}

function addTimes(sum: Times, more: Times): void {
  sum.sumMs += more.sumMs;
  sum.maxMs = Math.max(sum.maxMs, more.maxMs);
  addHistogram(sum.histogram, more.histogram);
}

/** The tally of a key, which is added if it has none. */
export function tallyOf<Key>(tallies: Map<Key, Tally>, key: Key): Tally {
  const tally = tallies.get(key) ?? emptyTally();
  tallies.set(key, tally);
  return tally;
}

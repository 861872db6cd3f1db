import { percentile } from '../column.ts';
import type { Replay } from '../replay/replay.ts';

/** What became of a set of queries. */
export interface Figures {
  queries: number;
  /** Those that got a slot. */
  ran: number;
  /** Those that waited at all, and then ran or timed out. */
  waited: number;
  timedOut: number;
  /** By `maxQueued` or `maxQueuedPerUser`. */
  queueFull: number;
  rejectedByRule: number;
  /** Those that take more slots than their queue can ever give. */
  tooWide: number;
  /** Those that ran until `maxRunSeconds` ended them. */
  runtimeExceeded: number;
  /** Those that would wait for ever, in a queue with no slots and no timeout. */
  stranded: number;
  /** Those that a queue would have held, had it been enforced. */
  wouldWait: number;
  /** Of those that ran or timed out, or `null` if there are none. */
  waitMs: Waits | null;
  /** The time for which they held slots, added up. */
  slotMs: number;
}

export type Waits = Record<'mean' | 'p50' | 'p95' | 'p99' | 'max', number>;

/** The figures of the queries at these indexes in the log. */
export function figuresOf(
  replay: Replay,
  indexes: Uint32Array,
  waits = sortedWaits(replay, indexes),
): Figures {
  const ended = {
    released: 0,
    'runtime-exceeded': 0,
    'queue-timeout': 0,
    'queue-full': 0,
    'rejected-by-rule': 0,
    'too-wide': 0,
    stranded: 0,
  };
  let [waited, wouldWait, slotMs] = [0, 0, 0];
  for (const index of indexes) {
    ended[replay.fateOf(index)]++;
    waited += Number(replay.waitMs.at(index) > 0);
    wouldWait += replay.wouldWait.at(index);
    slotMs += replay.heldMs.at(index) * replay.slots.at(index);
  }
  return {
    queries: indexes.length,
    ran: ended.released + ended['runtime-exceeded'],
    waited,
    timedOut: ended['queue-timeout'],
    queueFull: ended['queue-full'],
    rejectedByRule: ended['rejected-by-rule'],
    tooWide: ended['too-wide'],
    runtimeExceeded: ended['runtime-exceeded'],
    stranded: ended.stranded,
    wouldWait,
    waitMs: waitsOf(waits),
    slotMs: rounded(slotMs),
  };
}

/** Those that timed out, were rejected, were cut short, or would wait for ever. */
export function unfinished({ queries, ran, runtimeExceeded }: Figures): number {
  return queries - ran + runtimeExceeded;
}

/** Queries that timed out count too. Otherwise a short timeout would make the waits look short. */
export function sortedWaits(replay: Replay, indexes: Uint32Array): Float64Array {
  const waits = new Float64Array(indexes.length);
  let count = 0;
  for (const index of indexes) {
    const fate = replay.fateOf(index);
    if (fate === 'released' || fate === 'runtime-exceeded' || fate === 'queue-timeout') {
      waits[count++] = replay.waitMs.at(index);
    }
  }
  return waits.subarray(0, count).sort();
}

function waitsOf(sorted: Float64Array): Waits | null {
  if (sorted.length === 0) return null;
  const at = (percent: number) => rounded(percentile(sorted, percent) ?? 0);
  const mean = rounded(sorted.reduce((sum, ms) => sum + ms, 0) / sorted.length);
  return { mean, p50: at(50), p95: at(95), p99: at(99), max: at(100) };
}

export function rounded(value: number): number {
  return Math.round(value * 1000) / 1000;
}

import { count, duration } from '../../core/quantities.ts';
import { sumOf, worst } from '../json/fields.ts';
import type { Engine, Operator, Query, Thread, Work } from '../model/query.ts';
import { eachOperator, where } from './operator-rules.ts';
import { rounded, type Subject } from './rule.ts';

/** The slowest against the median of the others. */
const minSkewRatio = 2;
/** Pieces are cut to no even size, and the first is slowed by compiling. So one needs far more rows. */
const minRowsRatioOfPieces = 5;

/** Each engine's words for a thread, and for a piece of one. */
const unitsOfWork: Record<Engine, [string, string]> = {
  dremio: ['thread', 'thread'],
  trino: ['task', 'driver'],
  presto: ['task', 'driver'],
  postgres: ['process', 'process'],
  duckdb: ['thread', 'thread'],
  spark: ['executor', 'task'],
};

/** A thread's or a piece's share of an operator, which took far longer than the others'. */
interface Straggler {
  work: Work;
  median: Work;
  /** How much sooner it would have ended, had the work been shared evenly. */
  lostMs: number;
  rowsRatio: number;
  unit: string;
  among: number;
}

export const skew = eachOperator((operator, { query, matters, title }) => {
  const straggler = worst(stragglersIn(operator, query, matters), ({ lostMs }) => lostMs);
  if (!straggler) return undefined;
  const { work, median, unit } = straggler;
  const which = query.engine === 'dremio' ? `thread ${work.thread.id}` : `one ${unit}`;
  const took = (each: Work) => `${duration(timeOf(each))} for ${count(each.inputRows)} rows`;
  return {
    kind: 'skew',
    topic: causeOf(straggler),
    timeLostMs: straggler.lostMs,
    summary: `In ${title(operator)}, ${which} took ${took(work)}, and the median ${unit} ${took(median)}.`,
    ...where(work),
    evidence: rounded({
      threads: straggler.among,
      slowestMs: timeOf(work),
      medianMs: timeOf(median),
      slowestRows: work.inputRows,
      medianRows: median.inputRows,
    }),
  };
});

/** Every thread that the rule holds to be skewed. A finding names only an operator's worst. */
export function skewedThreads(query: Query, matters: Subject['matters']): Set<Thread> {
  const stragglers = query.operators.flatMap((operator) => stragglersIn(operator, query, matters));
  return new Set(stragglers.map(({ work }) => work.thread));
}

/** The others wait for a thread whether it computes or waits for I/O, so both count. */
const timeOf = ({ busyMs, waitMs = 0 }: Work) => busyMs + waitMs;

function stragglersIn(operator: Operator, query: Query, matters: Subject['matters']): Straggler[] {
  const [thread, piece] = unitsOfWork[query.engine];
  const ofPieces = stragglersAmong(operator.pieces ?? [], piece);
  return [
    // A query that was cut short caught its threads at different points.
    ...stragglersAmong(operator.runs, thread).filter((each) => !query.failure || hadMoreRows(each)),
    ...ofPieces.filter(({ rowsRatio }) => rowsRatio >= minRowsRatioOfPieces),
  ].filter(({ lostMs }) => matters(lostMs));
}

function stragglersAmong(works: Work[], unit: string): Straggler[] {
  const others = works.toSorted((a, b) => timeOf(b) - timeOf(a)).slice(1);
  const median = others[Math.floor(others.length / 2)];
  if (!median) return [];
  const meanMs = sumOf(works, timeOf) / works.length;
  return works
    .filter((work) => timeOf(work) >= minSkewRatio * timeOf(median))
    .map((work) => ({
      ...{ work, median, unit, among: works.length },
      lostMs: timeOf(work) - meanMs,
      rowsRatio: work.inputRows / Math.max(1, median.inputRows),
    }));
}

const hadMoreRows = ({ rowsRatio }: Straggler) => rowsRatio >= minSkewRatio;

function causeOf(straggler: Straggler) {
  if (hadMoreRows(straggler)) return undefined;
  const { work, median } = straggler;
  const longerWaitMs = (work.waitMs ?? 0) - (median.waitMs ?? 0);
  return longerWaitMs > work.busyMs - median.busyMs ? 'slow-reads' : 'slow-node';
}

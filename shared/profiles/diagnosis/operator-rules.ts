import { count, duration, size } from '../../core/quantities.ts';
import { maxOf, sumOf, worst } from '../json/fields.ts';
import type { Engine, Operator, Run, Work } from '../model/query.ts';
import { type Found, type Rule, rounded, type Subject } from './rule.ts';

/** Time lost in one operator. Its threads run side by side, so the worst one counts. */

/** The slowest against the median of the others. */
const minSkewRatio = 2;
/** Pieces are cut to no even size, and the first is slowed by compiling. So one needs far more rows. */
const minRowsRatioOfPieces = 5;
const minDiscardRatio = 100;

/** Each engine's words for a thread, and for a piece of one. */
const unitsOfWork: Record<Engine, [string, string]> = {
  dremio: ['thread', 'thread'],
  trino: ['task', 'driver'],
  presto: ['task', 'driver'],
  postgres: ['process', 'process'],
  duckdb: ['thread', 'thread'],
  spark: ['executor', 'task'],
};

const skew = eachOperator((operator, { query, matters, title }) => {
  const [thread, piece] = unitsOfWork[query.engine];
  const ofPieces = spreadOf(operator.pieces ?? [], piece);
  const isUneven = ofPieces && ofPieces.rowsRatio >= minRowsRatioOfPieces;
  const spreads = [spreadOf(operator.runs, thread), isUneven ? ofPieces : undefined];
  const spread = worst(
    spreads.flatMap((each) => each ?? []),
    ({ lostMs }) => lostMs,
  );
  if (!spread || !matters(spread.lostMs)) return undefined;
  const hadMoreRows = spread.rowsRatio >= minSkewRatio;
  // A query that was cut short caught its threads at different points.
  if (query.failure && !hadMoreRows) return undefined;
  const { slowest, median, unit } = spread;
  const which = query.engine === 'dremio' ? `thread ${slowest.thread.id}` : `one ${unit}`;
  const took = ({ busyMs, inputRows }: Work) => `${duration(busyMs)} for ${count(inputRows)} rows`;
  return {
    kind: 'skew',
    topic: hadMoreRows ? undefined : 'slow-node',
    timeLostMs: spread.lostMs,
    summary: `In ${title(operator)}, ${which} took ${took(slowest)}, and the median ${unit} ${took(median)}.`,
    ...where(slowest),
    evidence: rounded({
      threads: spread.count,
      slowestMs: slowest.busyMs,
      medianMs: median.busyMs,
      slowestRows: slowest.inputRows,
      medianRows: median.inputRows,
    }),
  };
});

function spreadOf(works: Work[], unit: string) {
  const [slowest, ...others] = works.toSorted((a, b) => b.busyMs - a.busyMs);
  const median = others[Math.floor(others.length / 2)];
  if (!slowest || !median || slowest.busyMs < minSkewRatio * median.busyMs) return undefined;
  const lostMs = slowest.busyMs - sumOf(works, ({ busyMs }) => busyMs) / works.length;
  const rowsRatio = slowest.inputRows / Math.max(1, median.inputRows);
  return { slowest, median, lostMs, rowsRatio, unit, count: works.length };
}

/** Any spill is reported: it shows that the query is at the edge of its memory. */
const spill = eachOperator((operator, { title }) => {
  // Where the time is not measured, half of the operator's own is put down to spilling.
  const timeOf = (run: Run) => run.spill?.ms || run.busyMs / 2;
  const spilling = operator.runs.filter((run) => run.spill);
  const run = worst(spilling, timeOf);
  if (!run) return undefined;
  const spilledBytes = sumOf(spilling, (each) => each.spill?.bytes ?? 0);
  return {
    kind: 'spill',
    timeLostMs: timeOf(run),
    summary: `${title(operator)} did not fit in memory, and spilled ${spilledBytes > 0 ? `${size(spilledBytes)} ` : ''}to disk.`,
    ...where(run),
    evidence: rounded({
      spilledBytes,
      spills: sumOf(spilling, (each) => each.spill?.times ?? 0),
      threads: spilling.length,
    }),
  };
});

/** Where a scan is part of a larger operator, as in Spark, that one waits for it. */
const waits = eachOperator((operator, { query, matters, title }) => {
  const run = worst(operator.runs, ({ waitMs }) => waitMs);
  const isLock = operator.role === 'lock';
  const readsSource = operator.role === 'scan' || query.engine === 'spark';
  if (!run || !(isLock || readsSource) || !matters(run.waitMs)) return undefined;
  return {
    kind: isLock ? 'lock-wait' : 'source-wait',
    timeLostMs: run.waitMs,
    summary: `${title(operator)} waited ${duration(run.waitMs)} for ${isLock ? 'rows that another transaction had locked' : 'its source'}.`,
    ...where(run),
    evidence: rounded({ waitMs: run.waitMs, processMs: run.busyMs, rows: run.inputRows }),
  };
});

const wastefulScan = eachOperator((operator, { matters, title }) => {
  const { discardedRows = 0, outputRows = 0, runs } = operator;
  const timeLostMs = maxOf(runs, ({ busyMs, waitMs }) => busyMs + waitMs);
  if (discardedRows < minDiscardRatio * Math.max(1, outputRows) || !matters(timeLostMs))
    return undefined;
  return {
    kind: 'wasteful-scan',
    timeLostMs,
    summary: `${title(operator)} read ${count(discardedRows + outputRows)} rows to keep ${count(outputRows)}.`,
    evidence: rounded({ discardedRows, outputRows }),
  };
});

export const operatorRules = [skew, spill, waits, wastefulScan];

export function eachOperator(
  check: (operator: Operator, subject: Subject) => Found | undefined,
): Rule {
  return (subject) =>
    subject.query.operators.flatMap((operator) => {
      const found = check(operator, subject);
      return found ? { ...found, operator } : [];
    });
}

const where = ({ thread }: Work) => ({ thread: thread.id, node: thread.node });

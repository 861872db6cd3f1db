import { count, duration, size } from '../../core/quantities.ts';
import { maxOf, sumOf, worst } from '../json/fields.ts';
import type { Operator, Run, Work } from '../model/query.ts';
import { type Found, type Rule, rounded, type Subject } from './rule.ts';

/** Time lost in one operator. Its threads run side by side, so the worst one counts. */

const minDiscardRatio = 100;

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

export const operatorRules = [spill, waits, wastefulScan];

export function eachOperator(
  check: (operator: Operator, subject: Subject) => Found | undefined,
): Rule {
  return (subject) =>
    subject.query.operators.flatMap((operator) => {
      const found = check(operator, subject);
      return found ? { ...found, operator } : [];
    });
}

export const where = ({ thread }: Work) => ({ thread: thread.id, node: thread.node });

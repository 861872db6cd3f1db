import type { Finding } from '../../api/finding.ts';
import { count, duration } from '../../core/quantities.ts';
import { maxOf, sumOf } from '../json/fields.ts';
import { isScan, metricOf, type Operator, type Run, totalInput } from './execution.ts';
import { type Rule, rounded, type Subject, worst } from './rule.ts';

/** Time lost in one operator. Its threads run side by side, so the worst one counts. */

/** The slowest thread against the median of the others. */
const minSkewRatio = 2;
const minEstimateRatio = 10;
const minExplosionRatio = 10;
/** Fewer rows than this are cheap, whatever was expected. */
const minRows = 10_000;

const skew = eachOperator((operator, { matters }) => {
  const [slowest, ...others] = operator.runs.toSorted((a, b) => b.processMs - a.processMs);
  const median = others[Math.floor(others.length / 2)];
  if (!slowest || !median || slowest.processMs < minSkewRatio * median.processMs) return undefined;
  const meanMs = sumOf(operator.runs, processMs) / operator.runs.length;
  if (!matters(slowest.processMs - meanMs)) return undefined;
  const hadMoreRows = totalInput(slowest) >= minSkewRatio * Math.max(1, totalInput(median));
  return {
    kind: 'skew',
    timeLostMs: slowest.processMs - meanMs,
    summary: `In ${title(operator)}, thread ${slowest.thread.id} took ${duration(slowest.processMs)}, and the median thread ${duration(median.processMs)}.`,
    advice: hadMoreRows
      ? 'That thread got far more rows. Look for a very common or null key, and filter or salt it. For a scan, split the largest files.'
      : 'That thread got no more rows than the others. Look for a busy or failing node, or for a key with very many matches.',
    ...where(slowest),
    evidence: rounded({
      threads: operator.runs.length,
      slowestMs: slowest.processMs,
      medianMs: median.processMs,
      slowestRows: totalInput(slowest),
      medianRows: totalInput(median),
    }),
  };
});

/** Any spill is reported: it shows that the query is at the edge of its memory. */
const spill = eachOperator((operator) => {
  const bytesOf = (run: Run) =>
    metricOf(operator, run, 'TOTAL_SPILLED_DATA_SIZE', 'SPILL_WR_BYTES');
  const spillsOf = (run: Run) => metricOf(operator, run, 'SPILL_COUNT');
  // Where the time is not measured, half of the operator's own is put down to spilling.
  const timeOf = (run: Run) =>
    metricOf(operator, run, 'SPILL_TIME_NANOS', 'SPILL_TIME') / 1e6 || run.processMs / 2;
  const spilling = operator.runs.filter((run) => bytesOf(run) > 0 || spillsOf(run) > 0);
  const run = worst(spilling, timeOf);
  if (!run) return undefined;
  const spilledBytes = sumOf(spilling, bytesOf);
  const amount = spilledBytes >= 1e6 ? `${count(spilledBytes / 1e6)} MB ` : '';
  return {
    kind: 'spill',
    timeLostMs: timeOf(run),
    summary: `${title(operator)} ran out of memory, and spilled ${amount}to disk.`,
    advice:
      "Raise the queue's memory limit, or have the operator hold less: filter earlier, and carry fewer columns.",
    ...where(run),
    evidence: rounded({
      spilledBytes,
      spills: sumOf(spilling, spillsOf),
      threads: spilling.length,
    }),
  };
});

const sourceWait = eachOperator((operator, { matters }) => {
  const run = worst(operator.runs, ({ waitMs }) => waitMs);
  if (!isScan(operator) || !run || !matters(run.waitMs)) return undefined;
  return {
    kind: 'source-wait',
    timeLostMs: run.waitMs,
    summary: `${title(operator)} waited ${duration(run.waitMs)} for its source.`,
    advice:
      "Check the source's latency and load. Read less through partition filters, compact small files, or cache the data near the engine.",
    ...where(run),
    evidence: rounded({ waitMs: run.waitMs, processMs: run.processMs, rows: totalInput(run) }),
  };
});

/** Only too low an estimate is reported: that is what leads a planner to a plan that is too weak. */
const rowEstimate = eachOperator((operator, { matters }) => {
  const { estimatedRows, outputRows = 0 } = operator;
  // A broadcast multiplies the rows that an exchange counts, and a projection estimates nothing.
  if (estimatedRows === undefined || /SENDER|RECEIVER|PROJECT/.test(operator.typeName))
    return undefined;
  if (outputRows < minRows || outputRows < minEstimateRatio * estimatedRows) return undefined;
  // Better statistics would not remove the work, only some of it.
  const timeLostMs = withConsumerMs(operator) / 2;
  if (!matters(timeLostMs)) return undefined;
  return {
    kind: 'row-estimate',
    timeLostMs,
    summary: `The planner expected ${count(estimatedRows)} rows from ${title(operator)}, which gave ${count(outputRows)}.`,
    advice:
      'Refresh the statistics of its tables. Then check the order of the joins, and which side of each is broadcast.',
    evidence: rounded({ estimatedRows, actualRows: outputRows }),
  };
});

const nestedLoopJoin = eachOperator((operator, { matters }) => {
  const timeLostMs = maxOf(operator.runs, processMs);
  if (operator.typeName !== 'NESTED_LOOP_JOIN' || !matters(timeLostMs)) return undefined;
  // This is how a subquery with one row is applied, at no more cost than a filter.
  if (operator.runs.every(({ inputRows }) => inputRows.includes(1))) return undefined;
  return {
    kind: 'nested-loop-join',
    timeLostMs,
    summary: `${title(operator)} compared every row with every other, for ${duration(timeLostMs)}.`,
    advice: 'Give the join a condition of equality, and split a condition with OR into a UNION.',
    evidence: rounded({ processMs: timeLostMs, inputRows: sumOf(operator.runs, totalInput) }),
  };
});

const explodingJoin = eachOperator((operator, { matters }) => {
  const { typeName, runs, outputRows = 0 } = operator;
  const inputRows = sumOf(runs, totalInput);
  if (!typeName.endsWith('JOIN') || inputRows === 0 || outputRows < minRows) return undefined;
  if (outputRows < minExplosionRatio * inputRows) return undefined;
  const timeLostMs = withConsumerMs(operator) * (1 - inputRows / outputRows);
  if (!matters(timeLostMs)) return undefined;
  return {
    kind: 'exploding-join',
    timeLostMs,
    summary: `${title(operator)} made ${count(outputRows)} rows out of ${count(inputRows)}.`,
    advice:
      'Each row matches many. Look for a missing condition or a key that repeats on both sides, or aggregate one side first.',
    evidence: rounded({ inputRows, outputRows }),
  };
});

export const operatorRules = [skew, spill, sourceWait, rowEstimate, nestedLoopJoin, explodingJoin];

function eachOperator(check: (operator: Operator, subject: Subject) => Finding | undefined): Rule {
  return (subject) =>
    subject.operators.flatMap((operator) => {
      const finding = check(operator, subject);
      return finding ? { ...finding, operator: operator.id, operatorType: operator.typeName } : [];
    });
}

const processMs = (run: Run) => run.processMs;
const title = ({ id, typeName }: Operator) => `${typeName} ${id}`;
const where = ({ thread }: Run) => ({ thread: thread.id, node: thread.node });

/** Rows cost time where they are made, and again where they are read. */
function withConsumerMs({ runs, consumer }: Operator): number {
  return maxOf(runs, processMs) + maxOf(consumer?.runs ?? [], processMs);
}

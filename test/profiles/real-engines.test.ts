import { describe, expect, it } from 'vitest';
import { findingSchema } from '../../shared/api/finding.ts';
import { diagnose } from '../../shared/profiles/diagnosis/diagnose.ts';
import { diagnosisOf, queryIn, realNames, realText } from './real-files.ts';

/** The cases whose first finding is not the fault that they were written for, with the one that is. */
const misses = {
  // Their faults cost less than the half second that a finding needs.
  'duckdb/later/nested-loop-join.distance.json': 'none',
  'trino/later/exploding-join.by-date.json': 'none',
  // Its threads were off the processor for longer than it spilled. The spill comes second.
  'trino/later/spill.join.json': 'cpu-starvation',
};

describe('a query with one known fault, on a real engine', () => {
  it.each(realNames(/\/(tuned|later|last)\//))('%s', (name) => {
    const [, intended] = /([\w-]+)\.[^/]*$/.exec(name);
    const query = queryIn(realText(name));
    const { findings, cannotJudge } = diagnose(query);
    expect(findings[0]?.kind ?? 'none').toBe(misses[name] ?? intended);
    expect(cannotJudge).toBeUndefined();
    for (const finding of findings) {
      expect(findingSchema.parse(finding).timeLostMs).toBeLessThanOrEqual(
        Math.round(query.elapsedMs),
      );
      expect(finding.summary + finding.advice).not.toMatch(/SUB_SCAN|\d\d-\d\d|reflection/);
    }
  });

  it.each([
    [
      'trino/tuned/skew.join.json',
      /^In Project over memory.default.orders and memory.default.customer, one task/,
      /BROADCAST/,
    ],
    [
      'trino/tuned/source-wait.slow-pages.json',
      /^TableScan of blackhole.default.slow waited 3.0 s/,
      /connector/,
    ],
    [
      'trino/tuned/exploding-join.cross.json',
      /^CrossJoin of tpch.tiny.orders made 225,000,000 rows/,
      /missing condition/,
    ],
    [
      'trino/tuned/failure.division.json',
      /in ScanProject of memory.default.orders. DIVISION_BY_ZERO/,
      /error/,
    ],
    [
      'trino/later/out-of-memory.group.json',
      /in Aggregate over tpch.sf1.orders, with a peak of 110 MB. EXCEEDED_LOCAL_MEMORY_LIMIT/,
      /query.max-memory-per-node/,
    ],
    ['postgres/tuned/spill.sort.json', /^Sort over orders .* spilled 63.2 MB/, /work_mem/],
    [
      'postgres/tuned/wasteful-scan.subquery.json',
      /^Seq Scan of orders read 19,000,000 rows to keep 190/,
      /index/,
    ],
    [
      'duckdb-1.0/tuned/nested-loop-join.sum.json',
      /^BLOCKWISE_NL_JOIN of customers and orders/,
      /equality/,
    ],
    ['duckdb-2.0/tuned/spill.sort.json', /^WINDOW over shop.main.orders/, /memory_limit/],
    [
      'spark/tuned/out-of-memory.hash-join.jsonl',
      /in ShuffledHashJoin of orders.* Can't acquire/,
      /spark.executor.memory/,
    ],
    [
      'spark/later/skew.join.jsonl',
      /^In SortMergeJoin of orders and customers, one task/,
      /skewJoin/,
    ],
  ])("is told in the engine's own terms: %s", (name, summary, advice) => {
    const [first] = diagnosisOf(realText(name)).findings;
    expect(first.summary).toMatch(summary);
    expect(first.advice).toMatch(advice);
  });

  it.each(realNames(/^trino\/tuned/))('reads the same from its event as from %s', (name) => {
    const [info, event] = [name, name.replace('trino', 'trino-event')].map(realText).map(queryIn);
    const told = ({ id, sql, user, queue, outcome, submittedAt, failure, operators }) => ({
      ...{ id, sql, user, queue, outcome, submittedAt },
      failure: [failure?.code, failure?.message, failure?.operator?.id],
      operators: operators.map((each) => [each.name, each.table, each.parent?.id, each.outputRows]),
    });
    expect(told(event)).toEqual(told(info));
    expect(Math.abs(event.queuedMs - info.queuedMs)).toBeLessThan(10);
  });
});

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { findingSchema } from '../../shared/api/finding.ts';
import { diagnose as diagnoseQuery } from '../../shared/profiles/diagnosis/diagnose.ts';
import { readDremio } from '../../shared/profiles/formats/dremio.ts';
import { operator, profile, start, thread } from './fixtures.ts';
import { anyOddProfile } from './odd-profiles.ts';

const diagnose = (profile) => diagnoseQuery(readDremio(profile)).findings;
const single = (...operators) => profile([[thread(0, operators)]]);
const stages = (...entries) => ({
  stateList: entries.map(([state, ms]) => ({ state, startTime: start + ms })),
});
const joined = (type, rows, produced, estimate) => ({
  ...single(
    operator(0, 'HASH_AGGREGATE', { ms: 2000, rows: [produced] }),
    operator(1, type, { ms: 6000, rows }),
  ),
  plan: `00-00    HashAgg : rowcount = 1.0\n00-01      Join : rowType = RecordType(): rowcount = ${estimate}, cumulative cost = {}`,
});
const skewed = profile([
  [thread(0)],
  [100, 120, 9000, 110].map((ms, id) =>
    thread(id, [operator(3, 'HASH_JOIN', { ms, rows: [ms * 1000] })]),
  ),
]);
const spilled = (type, metric) => single(operator(2, type, { ms: 5000, metric }));

describe('diagnosis', () => {
  it('finds nothing in a healthy profile, however long it worked', () => {
    const work = (id) => [
      operator(0, 'HASH_JOIN', { ms: 6000 + id * 100, rows: [1e6, 1e3], outputRecords: 1e6 }),
      operator(1, 'NESTED_LOOP_JOIN', { ms: 5, rows: [1e6, 1], outputRecords: 1e6 }),
      operator(2, 'UNORDERED_RECEIVER', { waitMs: 5000 }),
      operator(3, 'PARQUET_ROW_GROUP_SCAN', { ms: 2000, waitMs: 700 }),
    ];
    const threads = [0, 1, 2].map((id) =>
      thread(id, work(id), { sleepingDuration: 200, blockedOnDownstreamDuration: 4000 }),
    );
    const healthy = profile([[thread(0)], threads], stages([3, 0], [4, 300], [8, 350], [9, 1e4]));
    expect(diagnose(healthy)).toEqual([]);
    expect(diagnose({})).toEqual([]);
  });

  it.each([
    ['skew', skewed, { operator: '01-03', operatorType: 'HASH_JOIN', thread: '01-02' }],
    [
      'spill',
      spilled('EXTERNAL_SORT', [
        { metricId: 7, longValue: 5e9 },
        { metricId: 5, longValue: 3e9 },
      ]),
      { timeLostMs: 3000, evidence: { spilledBytes: 5e9 } },
    ],
    [
      'spill',
      {
        ...spilled(1, [{ metricId: 99, longValue: 2 }]),
        operatorTypeMetricsMap: {
          metricsDef: [{}, { metricDef: [{ id: 99, name: 'SPILL_COUNT' }] }],
        },
      },
      { evidence: { spills: 2 } },
    ],
    ['queue-wait', profile([], stages([4, 0], [8, 7000])), { timeLostMs: 7000 }],
    ['engine-start', profile([], stages([5, 0], [4, 7000], [8, 7000])), { timeLostMs: 7000 }],
    ['slow-planning', profile([], stages([2, 0], [3, 3000], [4, 4000])), { timeLostMs: 4000 }],
    ['slow-planning', profile([], { planningStart: start, planningEnd: start + 4000 }), {}],
    ['source-wait', single(operator(7, 'JDBC_SUB_SCAN', { waitMs: 8000 })), { operator: '00-07' }],
    ['client-wait', profile([[thread(0, [], { blockedOnDownstreamDuration: 8000 })]]), {}],
    ['cpu-starvation', profile([[thread(4, [], { sleepingDuration: 6000 })]]), { thread: '00-04' }],
    ['memory-wait', profile([[thread(0, [], { blockedOnMemoryDuration: 6000 })]]), {}],
    ['row-estimate', joined('HASH_JOIN', [5e6, 10], 5e6, 100), { evidence: { actualRows: 5e6 } }],
    ['nested-loop-join', joined('NESTED_LOOP_JOIN', [1e5, 1e5], 10, 10), { timeLostMs: 6000 }],
    ['exploding-join', joined('HASH_JOIN', [1e4, 1e4], 1e8, '1.0E8'), { operator: '00-01' }],
  ])('finds %s, and nothing else', (kind, subject, more) => {
    expect(diagnose(subject)).toMatchObject([{ kind, ...more }]);
  });

  it('finds no fault with a nested loop over a single row', () => {
    expect(diagnose(joined('NESTED_LOOP_JOIN', [1e8, 1], 10, 10))).toEqual([]);
  });

  it('ranks findings by the time lost, and takes an operator type that it does not know', () => {
    const threads = [9000, 10, 10].map((ms, id) =>
      thread(id, [operator(0, 500, { ms }), operator(1, 'TEXT_SUB_SCAN', { waitMs: 2000 })]),
    );
    expect(diagnose(profile([threads], stages([4, 0], [8, 3000])))).toMatchObject([
      { kind: 'skew', operatorType: 'OPERATOR_500' },
      { kind: 'queue-wait' },
      { kind: 'source-wait' },
    ]);
  });

  it('takes a profile in which any field is absent or holds anything', () => {
    const full = { ...joined('HASH_JOIN', [1e4], 1e8, 5), ...stages([4, 0], [8, 7000]) };
    fc.assert(
      fc.property(fc.oneof(anyOddProfile(full), anyOddProfile(skewed)), (odd) => {
        for (const finding of diagnose(odd)) findingSchema.parse(finding);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

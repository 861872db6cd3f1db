import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { diagnosisSchema } from '../../shared/api/finding.ts';
import { Problem } from '../../shared/core/problem.ts';
import { diagnose } from '../../shared/profiles/diagnosis/diagnose.ts';
import { profileOf } from '../../shared/profiles/dremio/from-query.ts';
import { formatOf, readProfile } from '../../shared/profiles/formats/read-profile.ts';
import { operator, profile, thread } from './fixtures.ts';
import { anyOddProfile } from './odd-profiles.ts';
import { diagnosisOf, queryIn, realJson, realText } from './real-files.ts';

const kindsOf = (file) => diagnosisOf(file).findings.map(({ kind }) => kind);
const without = (name, keys) =>
  JSON.parse(realText(name), (key, value) => (keys.test(key) ? undefined : value));

describe("Trino's QueryInfo", () => {
  const skewed = 'trino/tuned/skew.join.json';
  const summary = (operatorId, operatorType, getOutputWall, getOutputCpu, rest) => ({
    ...{ pipelineId: 0, operatorId, operatorType, getOutputWall, getOutputCpu },
    ...{ inputPositions: 500, outputPositions: 500, ...rest },
  });
  /** A query of 20 s with one task, and no plan. */
  const oneTask = (...operatorSummaries) => ({
    state: 'FINISHED',
    queryStats: { elapsedTime: '20.00s' },
    outputStage: {
      tasks: [{ stats: { elapsedTime: '20.00s', pipelines: [{ operatorSummaries }] } }],
    },
  });

  it('is one tree over all its stages', () => {
    const join = queryIn(realText(skewed)).operators.find(({ name }) => name === 'InnerJoin');
    const leafOf = (node) => (node.children[0] ? leafOf(node.children[0]) : node.table);
    expect(join.children.map(leafOf)).toEqual(['memory.default.orders', 'memory.default.customer']);
    expect(join).toMatchObject({
      inputRows: 1_650_000,
      outputRows: 1_500_000,
      parent: { name: 'Project' },
    });
  });

  it('tells two nodes on one host apart', () => {
    expect(new Set(queryIn(realText(skewed)).threads.map(({ node }) => node)).size).toBe(2);
  });

  it('reads the same with its stages in one list', () => {
    const { outputStage, ...info } = realJson(skewed);
    const flat = (stage) => [
      { ...stage, subStages: stage.subStages.map(({ stageId }) => stageId) },
      ...stage.subStages.flatMap(flat),
    ];
    const stages = { outputStageId: outputStage.stageId, stages: flat(outputStage).reverse() };
    expect(diagnosisOf({ ...info, stages })).toEqual(diagnosisOf(realText(skewed)));
  });

  it("scales a scan's wait, which is summed over drivers, to its task's time", () => {
    const { findings } = diagnosisOf(oneTask(summary(0, 'TableScanOperator', '10.00m', '2.00m')));
    expect(findings).toMatchObject([{ kind: 'source-wait', timeLostMs: 16_000 }]);
  });

  it('blames a busy processor, and not the source, if what only computes was as slow', () => {
    const scan = summary(0, 'TableScanOperator', '16.00s', '2.00s');
    expect(kindsOf(oneTask(scan, summary(1, 'WindowOperator', '4.00s', '0.50s')))).toEqual([
      'cpu-starvation',
    ]);
    expect(kindsOf(oneTask(scan, summary(1, 'WindowOperator', '4.00s', '3.90s')))).toEqual([
      'source-wait',
    ]);
  });

  it("puts the time after a join down to the join's rows, even with no plan", () => {
    const info = oneTask(
      summary(0, 'NestedLoopJoinOperator', '0.10s', '0.10s', { outputPositions: 5e8 }),
      summary(1, 'FilterAndProjectOperator', '19.00s', '19.00s', { inputPositions: 5e8 }),
    );
    expect(diagnosisOf(info).findings).toMatchObject([
      { kind: 'exploding-join', timeLostMs: 19_100 },
    ]);
  });

  it("falls back on the stages' totals, and cannot judge a query that is pruned of those too", () => {
    const exploding = 'trino/tuned/exploding-join.cross.json';
    expect(kindsOf(without(exploding, /^tasks$/))).toEqual(['exploding-join']);
    expect(diagnosisOf(without(exploding, /^(tasks|operatorSummaries)$/))).toEqual({
      findings: [],
      cannotJudge: expect.stringMatching(/no operator times.*query.max-history/),
    });
  });

  it('takes a canceled query for no failure', () => {
    const canceled = {
      ...realJson('trino/tuned/failure.division.json'),
      errorCode: { name: 'USER_CANCELED' },
    };
    expect(queryIn(canceled).outcome).toBe('canceled');
    expect(kindsOf(canceled)).toEqual([]);
  });

  it("reads an event's numbers as text, and refuses a state that is not Trino's", () => {
    const event = realJson('trino-event/tuned/queue-wait.group.json');
    event.statistics.queuedTime = '2.5';
    expect(queryIn(event).queuedMs).toBe(2500);
    event.metadata.queryState = 'Finished';
    expect(() => queryIn(event)).toThrow(/state is not one of Trino's/);
  });

  it("reads an event's durations in the ISO form too", () => {
    const event = realJson('trino-event/tuned/queue-wait.group.json');
    event.statistics.queuedTime = 'PT1M2.5S';
    expect(queryIn(event).queuedMs).toBe(62_500);
  });
});

describe("Postgres's plan", () => {
  const json = realText('postgres/tuned/exploding-join.repeated-key.json');
  const log = realText('auto-explain/tuned/exploding-join.repeated-key.log');
  const [, time, body] = /^(.{27}).*?LOG: {2}(duration.*)\n$/s.exec(log);
  const message = body.replaceAll('\n\t', '\n');
  const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

  it.each([
    ['a client library', JSON.stringify([{ 'QUERY PLAN': JSON.parse(json) }])],
    [
      'psql',
      `SET\n     QUERY PLAN     \n--------\n ${json.replaceAll('\n', '   +\n ')}\n(1 row)\n\nTime: 2.1 ms\n`,
    ],
    ['psql --csv', `QUERY PLAN\n${quoted(json)}\n`],
    [
      'a log among other lines',
      `${time} [1] LOG:  checkpoint starting\n${log}${time} [1] LOG:  {done}\n`,
    ],
    ['a log saved on Windows', log.replaceAll('\n', '\r\n')],
    ['csvlog', `${time},"ann","shop",7,,LOG,00000,${quoted(message)},,,"psql"\n`],
    [
      'jsonlog',
      `${JSON.stringify({ timestamp: time, user: 'ann', message, backend_type: 'client' })}\n`,
    ],
  ])('is read as it comes from %s', (_, text) => {
    expect(diagnosisOf(text).findings).toMatchObject([
      { kind: 'exploding-join', evidence: { inputRows: 102_999, outputRows: 11_996_000 } },
    ]);
  });

  it("has the time of its log's entry", () => {
    const { submittedAt, elapsedMs } = queryIn(log);
    expect(Math.round(submittedAt + elapsedMs)).toBe(Date.parse(time));
  });

  it.each([
    [log + log, /holds 2 plans/],
    [JSON.stringify([...JSON.parse(json), ...JSON.parse(json)]), /holds 2 plans/],
    [' Seq Scan on t  (cost=0.00..35.50 rows=2550 width=4)', /not as JSON. Use EXPLAIN/],
    [`${time} LOG:  duration: 3.1 ms  plan:\n\tQuery Text: select 1\n\tResult`, /not as JSON/],
    [log.slice(0, 900), /ends early/],
  ])('is refused with the cause, case %#', (text, cause) => {
    expect(() => queryIn(text)).toThrow(cause);
  });

  it('cannot be judged without ANALYZE, or with TIMING off', () => {
    for (const keys of [/^(Actual|Execution)/, /^Actual.*Time/]) {
      const { cannotJudge } = diagnosisOf(without('postgres/tuned/none.join.json', keys));
      expect(cannotJudge).toMatch(/ANALYZE/);
    }
  });

  it('shows a spill without BUFFERS, and counts parallel work once without VERBOSE', () => {
    expect(kindsOf(without('postgres/tuned/spill.hash-join.json', /Blocks$/))).toEqual(['spill']);
    const { operators, elapsedMs } = queryIn(
      without('postgres/later/none.parallel-join.json', /^Workers$/),
    );
    const busyMs = operators.flatMap(({ runs }) => runs).reduce((sum, run) => sum + run.busyMs, 0);
    expect(busyMs / elapsedMs).toBeCloseTo(1, 1);
  });
});

describe("DuckDB's profile", () => {
  it('reads numbers that are written as text', () => {
    const text = realText('duckdb/tuned/nested-loop-join.sum.json');
    const asText = JSON.parse(text, (_, value) =>
      typeof value === 'number' ? String(value) : value,
    );
    expect(diagnosisOf(asText)).toEqual(diagnosisOf(text));
  });

  it("does not take an earlier query's spill for this one's", () => {
    const later = realJson('duckdb/planted/filter.json');
    expect(later.system_peak_temp_dir_size).toBeGreaterThan(0);
    expect(kindsOf(later)).not.toContain('spill');
  });

  it('cannot be judged if the query failed, of which it says nothing', () => {
    expect(diagnosisOf(realText('duckdb-1.3/failed/list.json'))).toEqual({
      findings: [],
      cannotJudge: expect.stringMatching(/failed/),
    });
  });
});

describe("Spark's event log", () => {
  const log = realText('spark/tuned/skew.window.jsonl');

  it('is of an application that still runs, if a job has not ended', () => {
    expect(
      queryIn(log.slice(0, log.lastIndexOf('{"Event":"SparkListenerJobEnd'))).outcome,
    ).toBeUndefined();
    expect(queryIn(log)).toMatchObject({
      outcome: 'completed',
      user: 'ann',
      sql: expect.stringMatching(/^SELECT/),
    });
  });

  it('is read with its keys in any order, and refused with its times in seconds', () => {
    const reordered = log.replace(/^\{("Event":"\w+"),(.*)\}$/m, '{$2,$1}');
    expect(diagnosisOf(reordered)).toEqual(diagnosisOf(log));
    expect(() => queryIn(log.replace(/(Time":\d{10})\d{3}/g, '$1'))).toThrow(/not in milliseconds/);
  });

  it('is refused if it is cut within a line, or packed with zstd', () => {
    expect(() => queryIn(log.slice(0, -20))).toThrow(/cut short|not valid JSON/);
    expect(() => readProfile(Buffer.from('28b52ffd0058', 'hex'))).toThrow(/zstd -d/);
  });
});

describe("Dremio's layout", () => {
  it("takes Drill's profile, and not a line of Dremio's query log", () => {
    expect(queryIn({ ...profile(), queryId: 'a' })).toMatchObject({
      engine: 'dremio',
      user: 'alice',
    });
    expect(() => queryIn({ queryId: 'a', start: 1 })).toThrow(/JSON of another kind/);
  });

  it('puts a failure first, at the operator that its error names', () => {
    const operators = [operator(0, 'TEXT_SUB_SCAN', { waitMs: 9e6 }), operator(4, 'HASH_JOIN')];
    const error = 'OUT_OF_MEMORY ERROR: Query was cancelled\nLocation 0:0:4';
    expect(
      diagnosisOf(profile([[thread(0, operators)]], { state: 4, error })).findings,
    ).toMatchObject([
      { kind: 'out-of-memory', operator: '00-04', timeLostMs: 10_000 },
      { kind: 'source-wait', timeLostMs: 10_000 },
    ]);
  });

  it.each([
    ['trino', 'skew', 'FilterAndProjectOperator'],
    ['duckdb', 'nested-loop-join', 'BLOCKWISE_NL_JOIN'],
  ])("opens what the first release stored of %s's profile", (engine, kind, operatorType) => {
    const { findings } = diagnosisOf(realText(`first-release/${engine}.json`));
    expect(findings[0]).toMatchObject({ kind, operatorType });
  });
});

it.each([
  'trino/tuned/out-of-memory.join.json',
  'trino-event/tuned/failure.no-table.json',
  'postgres/tuned/skew.partitions.json',
  'duckdb-2.0/tuned/spill.sort.json',
  'spark/tuned/failure.division.jsonl',
])('takes %s with any field absent or odd', (name) => {
  const text = realText(name);
  const lines = () =>
    text
      .trim()
      .split('\n')
      .filter((line) => !/EnvironmentUpdate/.test(line));
  const document = JSON.parse(name.endsWith('l') ? `[${lines()}]` : text);
  const { read } = formatOf(document);
  const check = (odd) => {
    try {
      const query = read(odd);
      diagnosisSchema.parse(diagnose(query));
      expect(JSON.stringify(profileOf(query))).not.toContain('null');
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
    }
  };
  fc.assert(fc.property(anyOddProfile(document), check), { seed: 1, numRuns: 60 });
});

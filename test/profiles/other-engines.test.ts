import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { diagnose } from '../../shared/profiles/diagnosis/diagnose.ts';
import { operatorTypeName } from '../../shared/profiles/dremio/operator-types.ts';
import { fromDuckDb } from '../../shared/profiles/formats/from-duckdb.ts';
import { fromPresto } from '../../shared/profiles/formats/from-presto.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';
import { attemptPath } from './fixtures.ts';
import { anyOddProfile } from './odd-profiles.ts';

const path = attemptPath('job');

async function duckDbProfile(sql) {
  const file = join(await scratchFolder(), 'profile.json');
  const instance = await DuckDBInstance.create(':memory:', { threads: '1' });
  const duck = await instance.connect();
  await duck.run('CREATE TABLE t AS SELECT range AS i, range % 10 AS k FROM range(2000)');
  await duck.run(`PRAGMA enable_profiling = 'json'; PRAGMA profiling_output = '${file}'`);
  await duck.runAndReadAll(sql);
  const text = await readFile(file, 'utf8');
  instance.closeSync();
  return text;
}

const selfJoin = 'SELECT count(*) FROM t a JOIN t b ON a.k = b.k';

describe("DuckDB's profile", () => {
  it('is converted on the way in', async () => {
    const alice = (await startSluice()).as('alice');
    const text = await duckDbProfile(selfJoin);
    const asPresto = await alice.put(`${path}/profile/full?format=presto`, text);
    expect(asPresto.body.detail).toBe("This is a profile of DuckDB's, not Presto's QueryInfo.");
    await alice.put(`${path}/profile/full?format=duckdb`, text);

    const { body } = await alice.get(`${path}/profile`);
    const operators = body.fragmentProfile[0].minorFragmentProfile[0].operatorProfile;
    expect(operators.map((op) => [operatorTypeName(op.operatorType), op.outputRecords])).toEqual([
      ['STREAMING_AGGREGATE', 1],
      ['HASH_JOIN', 400_000],
      ['TABLE_FUNCTION', 2000],
      ['TABLE_FUNCTION', 2000],
    ]);
    expect(body.plan).toMatch(/^00-01 +HASH_JOIN\(.*k = k.*rowcount = \d+$/m);
    const { body: job } = await alice.get('/v1/jobs/job');
    expect(job).toMatchObject({ state: 'completed', sql: selfJoin, runMs: body.end });
  });

  it('is diagnosed like any other', async () => {
    // With its own row counts, but slowed down, since the query is too short for a finding.
    const slowed = JSON.parse(await duckDbProfile(selfJoin), function (key, value) {
      if (key === 'operator_timing') return this.operator_type === 'HASH_JOIN' ? 9 : 0;
      return key === 'latency' ? 10 : value;
    });
    expect(diagnose(fromDuckDb(slowed))[0]).toMatchObject({
      kind: 'exploding-join',
      evidence: { inputRows: 4000, outputRows: 400_000 },
    });
    fc.assert(
      fc.property(anyOddProfile(slowed), (odd) => Array.isArray(diagnose(fromDuckDb(odd)))),
      { seed: 1, numRuns: 100 },
    );
  });
});

describe("Presto's QueryInfo", () => {
  it("is told from a line of Dremio's query log, which is no profile", async () => {
    const alice = (await startSluice()).as('alice');
    const { body } = await alice.put(`${path}/profile/full`, { queryId: 'a', start: 1 });
    expect(body.detail).toContain('JSON of another kind');
  });

  const summary = (operatorId, operatorType, wall, cpu, rest) => ({
    pipelineId: 0,
    operatorId,
    operatorType,
    getOutputWall: wall,
    getOutputCpu: cpu,
    inputPositions: 100,
    ...rest,
  });
  const task = (wall, spilledDataSize) => ({
    taskStatus: { state: 'FINISHED', self: 'http://worker-1:8080/v1/task/1' },
    stats: {
      pipelines: [
        {
          operatorSummaries: [
            summary(0, 'TableScanOperator', '20.00s', '5000.00ms'),
            summary(1, 'HashAggregationOperator', wall, wall, { spilledDataSize }),
          ],
        },
      ],
    },
  });
  const query = {
    queryId: 'q1',
    state: 'FINISHED',
    query: 'SELECT 1',
    resourceGroupId: ['global', 'adhoc'],
    queryStats: {
      createTime: '2027-01-01T00:00:00.000Z',
      endTime: '2027-01-01T00:02:00.000Z',
      queuedTime: '0.50m',
    },
    outputStage: {
      subStages: [
        { latestAttemptExecutionInfo: { tasks: [task('1.00s', '0B'), task('1.50m', '2GB')] } },
      ],
    },
  };

  it('is told by its fields, converted and diagnosed', async () => {
    const alice = (await startSluice()).as('alice');
    await alice.put(`${path}/profile/full`, query);
    expect((await alice.get(`${path}/diagnosis`)).body.findings).toMatchObject([
      { kind: 'spill', evidence: { spilledBytes: 2 ** 31 } },
      { kind: 'skew', operator: '01-00', thread: '01-01', node: 'worker-1' },
      { kind: 'queue-wait', timeLostMs: 30_000, queue: 'global.adhoc' },
      { kind: 'source-wait', timeLostMs: 15_000 },
    ]);
  });

  it.each([
    ['SYNTAX_ERROR', 4],
    ['USER_CANCELED', 3],
  ])('keeps the failure %s with its cause', (name, state) => {
    const failureInfo = { type: 'A', message: 'no', stack: ['f'], cause: { type: 'B' } };
    const failed = fromPresto({ ...query, state: 'FAILED', errorCode: { name }, failureInfo });
    expect(failed).toMatchObject({
      state,
      error: 'no',
      verboseError: 'A: no\n\tat f\nCaused by: B',
    });
  });

  it('may have any field absent or odd', () => {
    fc.assert(
      fc.property(anyOddProfile(query), (odd) => Array.isArray(diagnose(fromPresto(odd)))),
      { seed: 1, numRuns: 200 },
    );
  });
});

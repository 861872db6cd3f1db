import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { outlineSchema } from '../../shared/api/outline.ts';
import { diagnose } from '../../shared/profiles/diagnosis/diagnose.ts';
import { readDremio } from '../../shared/profiles/formats/dremio.ts';
import { parseExact } from '../../shared/profiles/json/exact-json.ts';
import { outlineOf } from '../../shared/profiles/outline/outline.ts';
import { skewedProfile } from '../console/skewed-profile.ts';
import { startSluice } from '../support/sluice.ts';
import { attemptPath, operator, profile, start, thread } from './fixtures.ts';
import { chainPlan, widePlan } from './large-plans.ts';
import { queryIn, realNames, realText } from './real-files.ts';

const outlineOfText = (text) => outlineOf(readDremio(parseExact(Buffer.from(text))));
const outlineOfReal = (name) => outlineOf(queryIn(realText(name)));
const drawn = ({ operators }) =>
  operators.map(({ depth, name, costly }) => `${' '.repeat(depth)}${name}${costly ? '*' : ''}`);
const skewedIn = ({ phases }) =>
  phases.flatMap(({ threads }) => threads.filter(({ skewed }) => skewed).map(({ id }) => id));

describe('the plan', () => {
  it("puts Dremio's senders between its phases, and marks the costly path", () => {
    const outline = outlineOfText(skewedProfile());
    expect(drawn(outline)).toEqual([
      'SCREEN*',
      ' MERGING_RECEIVER*',
      '  SINGLE_SENDER*',
      '   EXTERNAL_SORT*',
      '    HASH_AGGREGATE*',
      '     HASH_PARTITION_SENDER*',
      '      HASH_JOIN*',
      '       HASH_PARTITION_SENDER*',
      '        TABLE_FUNCTION*',
      '       HASH_PARTITION_SENDER',
      '        TABLE_FUNCTION',
    ]);
    expect(outline.stages.slice(-2)).toEqual([
      { name: 'starting', durationMs: 100 },
      { name: 'running', durationMs: 42_000 },
    ]);
  });

  it("is read from the engine's own file, so it keeps operators that Spark does not time", async () => {
    const ann = (await startSluice()).as('ann');
    await ann.put(`${attemptPath('j')}/profile/full`, realText('spark/tuned/skew.window.jsonl'));
    const { body } = await ann.get(`${attemptPath('j')}/outline`);
    expect(drawn(body).slice(3, 8)).toEqual([
      '   Project*',
      '    Window*',
      '     Sort*',
      '      Exchange*',
      '       Scan parquet*',
    ]);
    expect(body.operators[5]).not.toHaveProperty('timeMs');
    expect(skewedIn(body)).toEqual(['02-00']);
  });

  it("has an operator's table, condition, rows, estimate and spill", () => {
    const [, join, scan] = outlineOfReal('postgres/tuned/spill.hash-join.json').operators;
    expect(join).toMatchObject({
      name: 'Hash Join',
      detail: '(a.id = b.id)',
      inputRows: 2e6,
      outputRows: 1e6,
      estimatedRows: 1e6,
      spilledBytes: expect.any(Number),
    });
    expect(scan).toMatchObject({ name: 'Seq Scan', table: 'orders', spilledBytes: undefined });
  });

  it.each(['trino', 'trino-event', 'postgres', 'auto-explain', 'duckdb', 'spark'])(
    'has every operator of %s under its reader, and agrees with the diagnosis',
    (engine) => {
      for (const name of realNames(new RegExp(`^${engine}/tuned`))) {
        const query = queryIn(realText(name));
        const outline = outlineSchema.parse(outlineOf(query));
        const path = [];
        const readers = outline.operators.map(({ id, depth }) => {
          path[depth] = id;
          return [id, path[depth - 1]];
        });
        expect(readers.sort(), name).toEqual(
          query.operators.map(({ id, parent }) => [id, parent?.id]).sort(),
        );
        const skews = diagnose(query).findings.filter(({ kind }) => kind === 'skew');
        expect(skewedIn(outline).length > 0, name).toBe(skews.length > 0);
        for (const { thread } of skews) expect(skewedIn(outline), name).toContain(thread);
      }
    },
  );

  it('says that a plan without times cannot be judged, and marks no path in it', () => {
    const outline = outlineOf(queryIn([{ Plan: { 'Node Type': 'Seq Scan', 'Plan Rows': 5 } }]));
    expect(outline.cannotJudge).toContain('EXPLAIN (ANALYZE');
    expect(drawn(outline)).toEqual(['Seq Scan']);
  });

  it("does not count a receiver's wait for another phase as its own time", () => {
    const work = [operator(1, 'UNORDERED_RECEIVER', { ms: 3, waitMs: 9000, setupNanos: 0 })];
    expect(outlineOf(readDremio(profile([[thread(0, work)]]))).operators[0].timeMs).toBe(3);
  });

  it('is whole at 5,000 operators, and at a depth of 1,000', () => {
    expect(outlineOf(queryIn(widePlan(5000))).operators).toHaveLength(5000);
    expect(outlineOf(queryIn(chainPlan(1000))).operators.at(-1).depth).toBe(999);
  });

  it("keeps the slowest operators and threads within Lambda's reply, and counts the rest", () => {
    const long = '"'.repeat(250);
    const threads = Array.from({ length: 6000 }, (_, id) =>
      thread(id, [operator(id, 'FILTER', { ms: id })], { endpoint: { address: long } }),
    );
    const plan = threads
      .map((_, id) => `00-${String(id).padStart(2, '0')}  Filter(${long})`)
      .join('\n');
    const outline = outlineOf(readDremio(profile([threads], { plan })));
    expect(JSON.stringify(JSON.stringify(outline)).length).toBeLessThan(6e6);
    expect(outline).toMatchObject({ operatorCount: 6000, threadCount: 6000 });
    expect(outline.operators.length).toBeLessThan(6000);
    expect([outline.operators.at(-1).id, outline.phases[0].threads[0].id]).toEqual([
      '00-5999',
      '00-5999',
    ]);
    expect(outline.planText.at(-1)).toBe('…');
  });
});

it('marks each thread that is slow on I/O as skewed, as the diagnosis does', () => {
  const scans = [100, 8000, 120, 7000, 90, 100].map((waitMs, id) =>
    thread(id, [operator(0, 'TABLE_FUNCTION', { ms: 300, waitMs })]),
  );
  const query = readDremio(profile([scans]));
  expect(skewedIn(outlineOf(query))).toEqual(['00-01', '00-03']);
  expect(diagnose(query).findings).toMatchObject([
    { kind: 'source-wait' },
    { kind: 'skew', thread: '00-01', advice: expect.stringContaining('waited longer') },
  ]);
});

it('places threads from the first start, also those that still run or have no clock times', () => {
  const work = [operator(0, 'FILTER', { ms: 300, waitMs: 200, setupNanos: 0 })];
  const { phases, spanMs } = outlineOf(
    readDremio(
      profile([
        [thread(0, work, { startTime: start + 1000, endTime: start + 3000 })],
        [],
        [thread(0, work, { startTime: start + 1500, endTime: 0, lastUpdate: start + 9000 })],
        [thread(0, work)],
      ]),
    ),
  );
  expect(phases.map(({ phase, threads: [one] }) => [phase, one.startMs, one.endMs])).toEqual([
    [0, 0, 2000],
    [2, 500, 8000],
    [3, 0, 500],
  ]);
  expect(spanMs).toBe(8000);
});

it('gives only finite figures, whatever stands in place of a number', () => {
  const text = JSON.stringify(
    profile([
      [0, 1].map((id) => thread(id, [operator(0, 'FILTER')], { startTime: 1, endTime: 2 })),
    ]),
  );
  const odd = ['NaN', '-Infinity', '9223372036854775807', '-5', '1e308', 'null', '"7"', '[]', '3'];
  const choices = fc.infiniteStream(fc.constantFrom(...odd));
  fc.assert(
    fc.property(choices, (values) => {
      const outline = outlineOfText(text.replace(/(?<=":)\d+/g, () => values.next().value));
      expect(JSON.stringify(outline)).not.toContain('null');
    }),
  );
});

import fc from 'fast-check';
import { expect, it } from 'vitest';
import { outlineOf } from '../../clients/console/server/outline.ts';
import { profileOf } from '../../shared/profiles/dremio/from-query.ts';
import { parseExact } from '../../shared/profiles/json/exact-json.ts';
import { operator, profile, start, thread } from '../profiles/fixtures.ts';
import { queryIn, realText } from '../profiles/real-files.ts';
import { skewedProfile } from './skewed-profile.ts';

const outlineOfText = (text) => outlineOf(parseExact(Buffer.from(text)));

it('puts the busiest thread and the slowest operator first', () => {
  const { phases, operators, stages } = outlineOfText(skewedProfile());
  expect(phases.map(({ threads }) => threads.length)).toEqual([1, 8, 24, 32, 4]);
  expect(phases[2].threads[0]).toMatchObject({ id: '02-07', rows: 104e6, state: 'completed' });
  expect(phases[2].threads[0].busyMs / phases[2].medianBusyMs).toBeGreaterThan(5);
  expect(operators.slice(0, 2)).toMatchObject([
    { id: '03-01', typeName: 'TABLE_FUNCTION', threads: 32 },
    { id: '02-01', detail: 'HashJoin(condition=[=($1, $3)], joinType=[inner])' },
  ]);
  expect(stages.slice(-3)).toEqual([
    { name: 'executionPlanning', durationMs: 200 },
    { name: 'starting', durationMs: 100 },
    { name: 'running', durationMs: 42_000 },
  ]);
});

it('places threads from the first start, also those that still run or have no clock times', () => {
  const work = [operator(0, 'FILTER', { ms: 300, waitMs: 200, setupNanos: 0 })];
  const { phases, spanMs } = outlineOf(
    profile([
      [thread(0, work, { startTime: start + 1000, endTime: start + 3000 })],
      [],
      [thread(0, work, { startTime: start + 1500, endTime: 0, lastUpdate: start + 9000 })],
      [thread(0, work)],
    ]),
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

it("names another engine's operators as that engine does", () => {
  const query = queryIn(realText('trino/tuned/skew.window.json'));
  const { operators, phases } = outlineOf(profileOf(query));
  expect(operators[0]).toMatchObject({ typeName: 'Window', threads: 2, inputRows: 1_500_000 });
  expect(phases.flatMap(({ threads }) => threads)).toHaveLength(query.threads.length);
});

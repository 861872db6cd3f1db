// What must be read from the logs that test/engines/query-logs.ts has real engines write.
import { expect } from 'vitest';
import { readText } from './read-text.ts';

export async function checkTrinoLogs(files) {
  const events = files['trino-events.jsonl'].trim().split('\n').map(JSON.parse);
  // Trino's own figure for a query's time out of the queue, which the reader does not use.
  const truthOf = (user) => {
    const { createTime, statistics } = events.find((e) => e.endTime && e.context.user === user);
    const runMs = 1000 * (statistics.wallTime - statistics.queuedTime);
    return { user, arrivedAt: Date.parse(createTime), runMs, source: 'dbt' };
  };
  const routedBy = { tags: ['nightly', 'etl'], queryType: 'SELECT', expectedSeconds: 90 };
  for (const name of ['trino-events.jsonl', 'trino-query-list.txt', 'trino-runtime-queries.csv']) {
    const { queries, neverRan } = await readText(files[name]);
    expect([queries.map(({ user }) => user), neverRan]).toEqual([['ann', 'bob', 'cy'], 1]);
    for (const query of queries.slice(0, 2)) {
      const { runMs, ...truth } = truthOf(query.user);
      expect(query).toMatchObject({ ...truth, ...(name.endsWith('.csv') ? {} : routedBy) });
      // The list's run time leaves out analysis.
      const toleranceMs = name.includes('list') ? runMs / 2 : 3;
      expect(Math.abs(query.runMs - runMs)).toBeLessThan(toleranceMs);
    }
  }
  const { queries } = await readText(files['trino-query-info.jsonl']);
  expect(queries).toMatchObject([{ user: 'bob', arrivedAt: truthOf('bob').arrivedAt }]);
}

export async function checkPostgresLogs(csvlog, jsonlog) {
  const [fromCsv, fromJson] = [await readText(csvlog), await readText(jsonlog)];
  const ours = ({ queries }) => queries.filter(({ source }) => source === 'dbt');
  expect(ours(fromJson)).toEqual(ours(fromCsv));
  const [ann, bob, ...others] = ours(fromCsv);
  expect([ann.user, bob.user, others]).toEqual(['ann', 'bob', []]);
  expect(ann.runMs).toBeGreaterThanOrEqual(300);
  expect(bob.runMs).toBeGreaterThanOrEqual(200);
  const records = jsonlog.trim().split('\n').map(JSON.parse);
  const logged = records.findLast(({ user }) => user === 'ann').timestamp;
  expect(ann.arrivedAt + ann.runMs).toBeCloseTo(Date.parse(logged), 1);
  expect(fromCsv.notes).toContain('Left out: 1 that failed');
}

export async function checkPsqlTables(files) {
  for (const name of ['psql.txt', 'psql-border.txt', 'psql-unicode.txt']) {
    expect((await readText(files[name])).queries).toMatchObject([
      { user: 'ann', arrivedAt: Date.parse('2027-01-14T13:00:05Z'), runMs: 1500 },
      { user: 'bob', arrivedAt: Date.parse('2027-01-14T13:00:06Z'), runMs: 86_402_000 },
    ]);
  }
  await expect(readText(files['psql-expanded.txt'])).rejects.toThrow('\\x off');
}

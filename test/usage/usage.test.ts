import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, it } from 'vitest';
import { shapeOf } from '../../shared/masking/shape.ts';
import { ask, granted, oneQueue, queued, release } from '../admission/lease-calls.ts';
import { cliBesideServer } from '../cli/support.ts';
import { startSluice } from '../support/sluice.ts';
import { column, sendLog, usage } from './queries.ts';

const config = oneQueue(
  { limit: 3 },
  { rules: [{ name: 'no', when: { tag: 'runaway' }, reject: 'Ask first' }] },
);
const lookup = shapeOf('select * from t where id = 0');

/** A server on which ann and bob have run queries by both paths, and all have been counted. */
async function startUsed() {
  const cli = await cliBesideServer(config);
  const { server } = cli;
  const [ann, bob] = [server.as('ann'), server.as('bob')];
  const wide = await granted(ann, { slots: 3, sql: 'SELECT * FROM t WHERE id = 7' });
  await release(bob, await queued(bob));
  await ask(bob, { queue: undefined, tag: 'runaway' });
  server.clock.advance(10_000);
  await release(ann, wide, { outcome: 'failed' });
  const kept = [{ shape: lookup }, { user: 'bob', sql: "select 'x' from secrets", runMs: 2000 }];
  await sendLog(server.service, kept, server.clock.now());
  server.clock.advance(60_000);
  await server.cleanUp();
  return { ...cli, ann, bob, admin: server.admin };
}

describe('usage', () => {
  it('adds up both paths, and shows a plain user only its own and the queues', async () => {
    const { admin, ann } = await startUsed();
    const byUser = await usage(admin);
    expect(byUser.rows).toMatchObject([
      { key: 'ann', queries: 2, failed: 1, unserved: 0 },
      { key: 'bob', queries: 1, slotSeconds: 2, unserved: 2 },
    ]);
    const [{ slotSeconds, runMs }] = byUser.rows;
    expect(slotSeconds).toBeCloseTo((3 * runMs.max + 10) / 1000);
    expect((await usage(admin, 'by=shape&limit=1')).rows).toMatchObject([
      { key: lookup.id, text: 'select * from t where id = ?', queries: 2 },
    ]);
    expect(await usage(admin, 'limit=1')).toMatchObject({ omittedRows: 1, total: { queries: 3 } });
    expect(column(await usage(admin, `shape=${lookup.id}`))).toEqual({ ann: 2 });

    expect(column(await usage(ann))).toEqual({ ann: 2 });
    expect(column(await usage(ann, 'by=shape'))).toEqual({ [lookup.id]: 2 });
    expect(column(await usage(ann, 'by=queue'))).toEqual({ q: 3, '(none)': 0 });
    expect(column(await usage(ann, 'by=queue&user=ann'))).toEqual({ q: 2 });
    const bobs = shapeOf("select 'x' from secrets").id;
    expect((await usage(ann, `by=queue&shape=${bobs}`)).rows).toEqual([]);
    for (const path of ['usage', 'queries']) {
      expect((await ann.get(`/v1/${path}?user=bob`)).status).toBe(403);
    }
    const { nextCursor } = (await admin.get('/v1/queries')).body;
    expect((await ann.get(`/v1/queries?cursor=${nextCursor}`)).body).toMatchObject({
      queries: [{ user: 'ann' }],
    });

    for (const [query, cause] of [
      ['from=2027-02-01&to=2027-01-01', 'must not be later'],
      ['from=2027-01-31T09:00', 'with a zone'],
      ['step=90s', 'whole minutes'],
      ['from=2020-01-01&step=1m', 'a shorter period'],
    ]) {
      expect((await usage(admin, query)).detail).toContain(cause);
    }
  });

  it('sorts before it leaves rows out, and gives the total a series that includes them', async () => {
    const { admin, ann } = await startUsed();
    const sorted = await usage(admin, 'sort=unserved&limit=1&step=1d');
    expect(sorted).toMatchObject({ rows: [{ key: 'bob' }], omittedRows: 1 });
    expect(sorted.total.series.reduce((sum, { queries }) => sum + queries, 0)).toBe(3);
    const { rows } = await usage(admin, 'step=1h&briefRows=1');
    expect(rows.map((row) => 'briefSeries' in row)).toEqual([true, false]);
    const [{ series }] = (await usage(admin, 'step=1h')).rows;
    expect(rows[0].briefSeries).toMatchObject(
      series.map(({ at, slotSeconds }) => ({ at, slotSeconds })),
    );

    const bobs = `shape=${shapeOf("select 'x' from secrets").id}`;
    expect((await usage(admin, bobs)).shapeText).toBe('select ? from secrets');
    expect((await usage(ann, bobs)).shapeText).toBeUndefined();
  });

  it('is shown by the command, which also exports queries for simulate and DuckDB', async () => {
    const { sluice, cwd } = await startUsed();
    const [shown, exported, misplaced] = await Promise.all([
      sluice('usage', '--by', 'shape', '--since', '99d', '--to', '2999-01-01', '--sort', 'failed'),
      sluice('jobs', 'export', '--since', '1h', '-o', 'all.jsonl.gz'),
      sluice('jobs', '--user', 'ann', 'export'),
    ]);
    expect(shown.stdout).toMatch(
      /^3 queries took .*\n\nSHAPE .*\n\S+ +2 .* from t where id = \?\n/,
    );
    expect(shown.stdout).toMatch(/Usage from before .* UTC is no longer kept/);
    expect(exported.stderr).toContain('Wrote 5 queries');
    expect(misplaced.stderr).toContain('put options after `export`');

    const path = join(cwd, 'all.jsonl.gz');
    expect(gunzipSync(await readFile(path)).toString()).not.toContain('id = 7');
    await writeFile(join(cwd, 'next.json'), JSON.stringify(config));
    const replay = await sluice('simulate', path, '--config', 'next.json');
    expect(replay.stderr + replay.stdout).toMatch(/\b5 queries/);
    const duckdb = await (await DuckDBInstance.create()).connect();
    const sql = `SELECT "user", count(runMs)::INT, max(slots)::INT, max(shapeText), typeof(min(createdAt))
      FROM read_json($1) GROUP BY 1 ORDER BY 1`;
    expect((await duckdb.runAndReadAll(sql, [path])).getRows()).toEqual([
      ['ann', 2, 3, lookup.text, 'TIMESTAMP'],
      ['bob', 1, 1, 'select ? from secrets', 'TIMESTAMP'],
    ]);
  });

  it('takes the values out of a shape that a sender has left them in', async () => {
    const { service, admin, cleanUp } = await startSluice();
    await sendLog(service, [{ shape: { id: 'raw', text: "select 'Jane' from t" } }], Date.now());
    await cleanUp();
    expect(column(await usage(admin, 'by=shape'), 'text')).toEqual({ raw: 'select ? from t' });
  });
});

import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, it } from 'vitest';
import { usagePartitions } from '../../shared/usage/partitions.ts';
import { clientOf, cutOff } from '../sdk/support.ts';
import { atOnce } from '../support/repeat.ts';
import { startSluice } from '../support/sluice.ts';
import { column, sendLog, usage } from '../usage/queries.ts';

describe('usage', () => {
  it("equals what ran through the SDK, across lost replies and a restart, and logs no query's values", async () => {
    const first = await startSluice();
    const { dataDir, clock, platform } = first;
    let server = first;
    const { sluice, network } = clientOf(first, first.service, { keepSlots: true });
    const sent = new Set();
    network.intercept = async ({ url, body }, forward) => {
      const reply = await forward({ url: url.replace(first.url, server.url) });
      const batch = JSON.parse(body ?? '{}').log?.id;
      // Each batch is stored, counted, and then sent again.
      if (!batch || sent.has(batch)) return reply;
      sent.add(batch);
      await server.cleanUp();
      return cutOff();
    };
    const ran = { ann: 0, bob: 0 };
    const run = (n) => {
      const user = n % 3 ? 'ann' : 'bob';
      const sql = `select * from t where name = 'Jane${n}' /* Jane */ and pin = 4711`;
      // One with an id of its own takes a lease of its own. One that fails gets a job record.
      const jobId = n % 50 === 0 ? `job-${n}` : undefined;
      const work = () => {
        ran[user]++;
        if (n % 100 === 99) throw new Error('No row for Jane');
      };
      return sluice
        .withLease({ user, sql, jobId, label: 'password=Jane1234' }, work)
        .catch(() => {});
    };
    await atOnce(300, run);
    await first.cleanUp();
    await first.stop();
    server = await startSluice({ dataDir, clock, settings: platform.settings });
    await atOnce(300, (n) => run(300 + n));
    await sluice.close();
    clock.advance(60_000);
    await server.cleanUp();

    const counted = await usage(server.admin);
    expect([column(counted), counted.total.failed]).toEqual([{ ann: 400, bob: 200 }, 6]);
    expect(ran).toEqual(column(counted));
    expect((await usage(server.admin, 'by=shape')).rows).toMatchObject([
      { text: 'select * from t where name = ? and pin = ?', queries: 600 },
    ]);
    const files = await logFiles(dataDir);
    const text = gunzipSync(Buffer.concat(await Promise.all(files.map((file) => readFile(file)))));
    expect(files).toHaveLength(sent.size);
    expect(`${text}`.split('\n').length).toBeGreaterThan(300);
    expect(`${text}`).not.toMatch(/jane|pin/i);
    const duckdb = await (await DuckDBInstance.create()).connect();
    const sql =
      "SELECT count(*)::INT FROM read_json($1, compression = 'gzip', union_by_name = true)";
    const read = await duckdb.runAndReadAll(sql, [join(dataDir, 's3/sluice/queries/*/*_object')]);
    expect(read.getRows()).toEqual([[`${text}`.split('\n').length - 1]]);
  });

  it('keeps nothing past its retention, and counts on after that', async () => {
    const { service, admin, cleanUp, clock, dataDir, platform } = await startSluice();
    const many = Array.from({ length: 10_000 }, (_, n) => ({ user: `user-${n}`, sql: 'select 1' }));
    await sendLog(service, many, clock.now());
    await cleanUp();
    const stored = async () => {
      const partitions = Object.values(usagePartitions);
      const pages = await Promise.all(
        partitions.map((partition) => platform.table.query({ partition })),
      );
      const objects = await readdir(join(dataDir, 's3/sluice/usage'));
      return [pages.flatMap(({ items }) => items), objects, await logFiles(dataDir)].map(
        ({ length }) => length > 0,
      );
    };
    clock.advance(29 * 86_400_000);
    await cleanUp();
    expect(await stored()).toEqual([true, true, true]);
    expect((await usage(admin, 'from=2020-01-01&by=queue')).total.queries).toBe(10_000);
    clock.advance(11 * 86_400_000);
    await cleanUp();
    expect(await stored()).toEqual([false, false, false]);
    await sendLog(service, [{}], clock.now());
    await cleanUp();
    expect(column(await usage(admin, 'from=2020-01-01'))).toEqual({ ann: 1 });
  });
});

async function logFiles(dataDir) {
  const folder = join(dataDir, 's3/sluice/queries');
  const names = await readdir(folder, { recursive: true });
  return names.filter((name) => name.endsWith('_object')).map((name) => join(folder, name));
}

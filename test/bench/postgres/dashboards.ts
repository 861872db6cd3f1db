import { setTimeout as delay } from 'node:timers/promises';
import { percentile } from '../rig.ts';

const warmUpMs = 4000;
const measuredMs = 20_000;
const dashboardsPerSecond = 20;

/** Makes two tables, of the sizes at which a scan takes 6 ms and 150 ms on this machine. */
export async function makeTables(postgres) {
  const scan = (table) => `SELECT sum(length(md5(n::text))) FROM ${table}`;
  async function make(table, rows) {
    await postgres.query(
      `CREATE TABLE ${table} AS SELECT generate_series(1, ${Math.round(rows)}) n`,
    );
    await postgres.query(`VACUUM ANALYZE ${table}`);
    return scan(table);
  }
  const sample = await make('sample', 100_000);
  const timesMs = [];
  while (timesMs.length < 5) timesMs.push(await timeOf(() => postgres.query(sample)));
  const rowsPerMs = 100_000 / Math.min(...timesMs);
  return {
    light: await make('recent', 6 * rowsPerMs),
    heavy: await make('events', 150 * rowsPerMs),
  };
}

/** Light queries at a steady rate, beside 24 clients that each repeat a scan. All are one user's. */
export async function dashboards(postgres, { port }, { light, heavy }) {
  const connect = (count) =>
    Promise.all(Array.from({ length: count }, () => postgres.connect({ port })));
  const [scanners, viewers] = [await connect(24), await connect(40)];
  let scans = 0;
  let isOn = true;
  const scanning = scanners.map(async (client) => {
    for (; isOn; scans++) await client.query(heavy);
  });
  async function view(forMs) {
    const startedAt = performance.now();
    const runs = [];
    while (runs.length < (forMs * dashboardsPerSecond) / 1000) {
      const client = viewers[runs.length % viewers.length];
      runs.push(timeOf(() => client.query(light)));
      await delay(startedAt + (runs.length * 1000) / dashboardsPerSecond - performance.now());
    }
    return runs;
  }
  await view(warmUpMs);
  const scansBefore = scans;
  const runs = await view(measuredMs);
  const scansPerSecond = ((scans - scansBefore) * 1000) / measuredMs;
  const timesMs = await Promise.all(runs);
  isOn = false;
  await Promise.all(scanning);
  await Promise.all([...scanners, ...viewers].map((client) => client.end()));
  return { medianMs: percentile(timesMs, 0.5), p99Ms: percentile(timesMs, 0.99), scansPerSecond };
}

async function timeOf(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

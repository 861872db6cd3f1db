import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { httpCaller } from '../support/http-caller.ts';
import { scratchFolder, stopAll } from './processes.ts';
import { bodyOf, secret, startScript } from './rig.ts';

const steps = 10;
const callers = 16;

/**
 * Runs queries through local mode, on disk and with its cleanup, and gives the server's memory and
 * the data folder's size at each tenth. A query is allocated, renewed and released. Every 20th also
 * lists its queue and its user's jobs, since it is ranges that make LevelDB keep old data.
 */
export async function benchLongRun({ queries }) {
  const folder = scratchFolder();
  const options = { port: 0, dataDir: folder.path, secret, cleanUpEveryMs: 10_000 };
  const server = await startScript('server.ts', JSON.stringify(options));
  const users = Array.from({ length: 50 }, (_, n) =>
    httpCaller(server.url, { secret, user: `user-${n}` }),
  );
  const rows = {};
  const perStep = queries / steps;
  try {
    for (let done = perStep; done <= queries; done += perStep) {
      const startedAt = performance.now();
      await pMap(Array(perStep).keys(), (n) => runQuery(users[n % users.length], n), {
        concurrency: callers,
      });
      const name = `${done.toLocaleString('en')} queries`;
      rows[name] = {
        ...memoryOf(server.pid),
        diskMb: Math.round(bytesIn(folder.path) / 1e6),
        queriesPerSecond: Math.round((1000 * perStep) / (performance.now() - startedAt)),
      };
      console.error(name, JSON.stringify(rows[name]));
    }
  } finally {
    stopAll(folder, server);
  }
  return rows;
}

async function runQuery(user, n) {
  const sql = `SELECT name, sum(total) FROM orders WHERE day = ${n} GROUP BY name`;
  let lease = bodyOf(await user.post('/v1/leases', { cost: 1, sql }));
  const path = `/v1/leases/${lease.leaseId}`;
  do lease = bodyOf(await user.post(`${path}/renew`, {}));
  while (lease.state !== 'granted');
  if (n % 20 === 0) {
    bodyOf(await user.get(`/v1/queues/${lease.queue}/leases`));
    bodyOf(await user.get('/v1/jobs?limit=10'));
  }
  bodyOf(await user.post(`${path}/release`, {}));
}

/** LevelDB maps its files, which the system drops at need, so those count apart. Only Linux tells. */
function memoryOf(pid) {
  if (process.platform !== 'linux') return {};
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const mb = (field) => Math.round(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1] / 1024);
  return { memoryMb: mb('RssAnon'), mappedFilesMb: mb('RssFile') };
}

/** Compaction may remove a file between the listing and the look at it. */
function bytesIn(folder) {
  return readdirSync(folder, { recursive: true })
    .map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0)
    .reduce((sum, size) => sum + size, 0);
}

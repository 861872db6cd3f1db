/**
 * `npm run demo [-- FOLDER]`: two tenants use the gateway. The failed query's bundle lands in FOLDER,
 * or else in a temporary one.
 */

import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DuckDBInstance } from '@duckdb/node-api';
import { Sluice } from 'sluice-wlm';
import { startLocalServer } from '../../infra/local/local-server.ts';
import { signToken } from '../../infra/local/tokens.ts';
import { openGateway, type Query } from './gateway.ts';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const config = { costThreshold: 5_000_000, queues: { SMALL: { limit: 4 }, LARGE: { limit: 1 } } };

const byRegion = 'SELECT region, count(*) AS orders FROM orders GROUP BY region';
const buyers = 'SELECT count(DISTINCT customer) AS buyers FROM orders';
const pairs = `SELECT count(*) AS pairs FROM orders a JOIN orders b USING (customer)
  WHERE a.amount > b.amount`;
const broken = `SELECT CAST(region AS INTEGER) FROM orders WHERE region <> 'a secret region'`;

const startedAt = performance.now();
const say = (text: string) => console.log(`\n${text}`);
const lastEvents = new Map<string, string>();

function report({ jobId }: Query, event: string): void {
  if (lastEvents.get(jobId) === event) return;
  lastEvents.set(jobId, event);
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  console.log(`  ${seconds.padStart(5)}s  ${jobId.padEnd(14)} ${event}`);
}

const scratch = await mkdtemp(join(tmpdir(), 'sluice-demo-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));

const databasePath = join(scratch, 'shop.duckdb');
await createOrders(databasePath);
const engineKey = randomUUID();
const enginePath = fileURLToPath(new URL('engine.ts', import.meta.url));
// This is what `sluice serve --launchers FILE` reads.
const launchers = {
  DUCKDB: {
    command: [process.execPath, ...process.execArgv, enginePath, databasePath, '{port}'],
    env: { ENGINE_KEY: engineKey },
    endpoint: 'http://127.0.0.1:{port}',
    ready: 'http://127.0.0.1:{port}/ready',
  },
};
const dataDir = join(scratch, 'sluice');
const server = await startLocalServer({ port: 0, dataDir, config, launchers });
const tokenFor = (user: string, ...groups: string[]) => signToken(server.secret, { user, groups });
const sluice = new Sluice({ url: server.url, token: await tokenFor('gateway', 'sluice-services') });
const gateway = await openGateway({ sluice, databasePath, engineKey, report });

try {
  console.log('Sluice is up. A query that costs over 5,000,000 goes to LARGE, which has one slot.');

  say('1. Two tenants send cheap queries. Sluice starts one engine for each, however many ask.');
  await Promise.all([
    send('acme', 'regions', byRegion),
    send('acme', 'buyers', buyers),
    send('globex', 'regions', byRegion),
  ]);

  say('2. Both send a costly join. One waits, a cheap query goes by, and the engines are reused.');
  await Promise.all([
    send('acme', 'pairs', pairs),
    send('globex', 'pairs', pairs),
    send('globex', 'buyers', buyers),
  ]);

  say('3. A query fails, and its support bundle is saved, with its literals hidden.');
  await send('acme', 'broken', broken);
  const folder = process.argv[2] ?? (await mkdtemp(join(tmpdir(), 'sluice-bundle-')));
  const { path } = await sluice.saveBundle({ jobId: 'acme-broken', folder });
  console.log(`  Saved ${path}`);

  say('4. What Sluice has recorded:');
  const { jobs } = await sluice.api.listJobs();
  console.table(jobs.reverse(), ['jobId', 'user', 'queue', 'state', 'waitMs', 'runMs']);
} finally {
  gateway.close();
  const { engines } = await sluice.api.listEngines().finally(server.stop);
  console.log(`Sluice has stopped, and so have its ${engines.length} engines.`);
}

async function send(user: string, name: string, sql: string): Promise<void> {
  const query = { jobId: `${user}-${name}`, user, sql };
  await gateway.run(query).then(
    (rows) => report(query, `gives ${JSON.stringify(rows[0])}${rows.length > 1 ? ', …' : ''}`),
    (error: Error) => report(query, `fails: ${error.message.split('\n')[0]}`),
  );
}

async function createOrders(path: string): Promise<void> {
  const database = await DuckDBInstance.create(path);
  const connection = await database.connect();
  await connection.run(`CREATE TABLE orders AS SELECT
      range AS id, range % 40000 AS customer, hash(range) % 10000 / 100 AS amount,
      ['europe', 'americas', 'asia'][range % 3 + 1] AS region
    FROM range(1000000)`);
  connection.closeSync();
  database.closeSync();
}

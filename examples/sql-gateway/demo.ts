/**
 * `npm run demo` times a dashboard beside heavy queries on DuckDB, without Sluice and then with it.
 * `npm run demo -- --live` keeps traffic going instead, to be watched in the console.
 */

import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DuckDBInstance } from '@duckdb/node-api';
import { program } from 'commander';
import { Sluice } from 'sluice-wlm';
import { execute, type Gateway, runAdmitted } from './gateway.ts';
import { heavySlots, startSluice } from './local-sluice.ts';
import { createOrders, liveTraffic, measureBurst, type Send, timeDashboard } from './workload.ts';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const { live } = program
  .name('npm run demo --')
  .option('--live', 'keep traffic going until Ctrl-C, and print a link to the console')
  .parse()
  .opts();

const interrupted = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupted.abort());

const folder = await mkdtemp(join(tmpdir(), 'sluice-demo-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
const databasePath = join(folder, 'shop.duckdb');
await createOrders(databasePath);
const planner = await DuckDBInstance.create(databasePath, {
  access_mode: 'READ_ONLY',
  enable_external_access: 'false',
});
const key = randomUUID();
const server = await startSluice(join(folder, 'sluice'), databasePath, key);
const sluice = new Sluice({ url: server.url, token: server.token, keepSlots: true });

try {
  await (live ? showLive() : withGateway(compare));
} catch (error) {
  if (!interrupted.signal.aborted) throw error;
} finally {
  await sluice.close();
  await server.stop();
}

/** Asks Sluice for the engine that everyone shares, which the launcher starts if need be. */
function withGateway(work: (gateway: Gateway, signal: AbortSignal) => Promise<void>) {
  return sluice.withEngine(
    { engineType: 'DUCKDB', shareLevel: 'SERVER', signal: interrupted.signal },
    ({ endpoint, attributes, signal, draining }) => {
      console.log(`Sluice has started DuckDB, as process ${attributes.pid}, on a million orders.`);
      const isOver = AbortSignal.any([signal, draining]);
      // Every query listens to it.
      setMaxListeners(0, isOver);
      return work({ sluice, planner, engine: { endpoint, key } }, isOver);
    },
  );
}

async function compare(gateway: Gateway, signal: AbortSignal): Promise<void> {
  const direct: Send = ({ sql }) => execute(gateway.engine, { sql }, signal);
  const admitted: Send = (query) => runAdmitted(gateway, query, signal);
  const heavyQueries = 8 * heavySlots;
  console.log(
    `A dashboard keeps refreshing while analysts send ${heavyQueries} heavy joins at once.`,
  );
  console.log(`Sluice knows them by their plans' cost, and lets ${heavySlots} run at a time.\n`);

  printRow('', 'Dashboard', '', 'Heavy joins');
  printRow('', 'median', 'p95', 'median', 'last');
  await timeDashboard(direct, sleep(300));
  printTimes('Engine idle', await timeDashboard(direct, sleep(1000)));
  for (const [name, send] of Object.entries({
    'Without Sluice': direct,
    'With Sluice': admitted,
  })) {
    const { dashboardMs, heavyMs } = await measureBurst(send, heavyQueries);
    printTimes(name, dashboardMs, heavyMs);
  }
  await diagnoseLastJoin();
  console.log('\nTo watch such traffic in the console: npm run demo -- --live');
}

async function diagnoseLastJoin(): Promise<void> {
  const { jobs } = await sluice.api.listJobs({ queue: 'LARGE' });
  const [job] = jobs.sort((a, b) => (b.waitMs ?? 0) - (a.waitMs ?? 0));
  if (!job) throw new Error('No query went to LARGE.');
  const { findings } = await sluice.api.getDiagnosis({ jobId: job.jobId, attempt: 0 });
  console.log(`\nWhy was ${job.user}'s join slow? Sluice's diagnosis:`);
  for (const [index, { summary, advice }] of findings.entries()) {
    console.log(`${index + 1}. ${summary}\n   Try: ${advice}`);
  }
}

async function showLive(): Promise<void> {
  console.log(`Console: ${server.consoleLink}\n`);
  console.log('A dashboard and four analysts send queries until you press Ctrl-C.');
  // If the engine is drained or stopped from the console, the traffic moves to a new one.
  while (!interrupted.signal.aborted) {
    await withGateway((gateway, signal) =>
      liveTraffic((query) => runAdmitted(gateway, query, signal), 4 * heavySlots, signal),
    );
  }
}

function printTimes(name: string, dashboardMs: number[], heavyMs?: number[]): void {
  const dashboard = [0.5, 0.95].map((rank) => `${quantile(dashboardMs, rank).toFixed(0)} ms`);
  const heavy =
    heavyMs && [0.5, 1].map((rank) => `${(quantile(heavyMs, rank) / 1000).toFixed(1)} s`);
  printRow(name, ...dashboard, ...(heavy ?? []));
}

function printRow(name: string, ...cells: string[]): void {
  console.log(`${name.padEnd(17)}${cells.map((cell) => cell.padEnd(11)).join('')}`.trimEnd());
}

function quantile(values: number[], rank: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(rank * values.length) - 1] ?? Number.NaN;
}

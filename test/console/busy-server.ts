/** A local server in the middle of a made-up busy spell, and the way to each view of it. */

import { createHash } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { localConsole } from '../../clients/console/server/site.ts';
import { Sluice } from '../../clients/sdk/index.ts';
import { startLocalServer } from '../../infra/local/local-server.ts';
import { ask, release } from '../admission/lease-calls.ts';
import { standInLauncher } from '../launchers/stand-in.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { attemptPath, upload } from '../profiles/fixtures.ts';
import { realText } from '../profiles/real-files.ts';
import { latch } from '../sdk/support.ts';
import { stillClock } from '../support/clocks.ts';
import { httpCaller } from '../support/http-caller.ts';
import { atOnce, inTurn } from '../support/repeat.ts';
import { sendLog } from '../usage/queries.ts';
import { skewedProfile, sql } from './skewed-profile.ts';

const config = {
  queues: {
    LARGE: { limit: 8, queueTimeoutSeconds: 900, direct: true, fairShare: true },
    SMALL: { limit: 3, queueTimeoutSeconds: 900 },
    etl: { limit: 4, direct: true, perUserLimit: 2 },
  },
  capacities: {
    cluster: { limit: 14, shares: { batch: 3, SMALL: 1 } },
    batch: { limit: 10, shares: { LARGE: 2, etl: 1 } },
  },
  pools: { size: 4, policy: 'POLLING', heartbeatTimeoutSeconds: 3600, sessionTtlSeconds: 3600 },
};

const workloads = [
  ['role/dashboards', 'weekly revenue', sql],
  ['role/dbt', 'fct_orders', 'CREATE TABLE marts.fct_orders AS SELECT * FROM staging.orders'],
  ['user/ann', undefined, 'SELECT region, avg(latency_ms) FROM lake.web.requests GROUP BY 1'],
  ['role/finance-reports', 'month end', 'SELECT account, sum(amount) FROM ledger GROUP BY 1'],
  ['role/ml-features', 'churn', 'SELECT user_id, count(*) FROM lake.app.events GROUP BY user_id'],
].map(([name, label, sql]) => ({ user: `arn:aws:iam::123456789012:${name}`, label, sql }));

/** Each view's address, a text that shows once it has loaded, and what to click then, if anything. */
export const views = {
  queues: ['queues/LARGE', 'Place'],
  limits: ['queues/LARGE', 'Place', 'Change limits'],
  revoke: ['queues/LARGE', 'Place', 'Revoke'],
  gateway: ['queues/SMALL', 'local 1'],
  paused: ['queues/etl', 'Paused by'],
  pools: ['pools', 'launch failed'],
  engine: ['pools', 'launch failed', 'engine-pool-0'],
  jobs: ['jobs?queue=LARGE', 'fct_orders'],
  job: ['jobs/retried', 'Phase 02'],
  bundle: ['jobs/retried', 'Phase 02', 'Support bundle'],
  'failed-attempt': ['jobs/retried?attempt=0', 'OUT_OF_MEMORY'],
  trino: ['jobs/from-trino', 'InnerJoin'],
  usage: ['usage', 'Longest wait'],
  'usage-by-shape': ['usage?by=shape', 'Longest wait'],
};

export async function showView(page, [address, loadedText, control]) {
  await page.goto(new URL(`/#/${address}`, page.url()).href);
  await page.reload();
  const shown = (text) => page.locator('main').getByText(text).filter({ visible: true }).first();
  await page.waitForFunction(
    (text) => document.body.textContent.includes(text) && !document.querySelector('.loading'),
    loadedText,
  );
  if (!control) return;
  await shown(control).click();
  await page.locator('dialog[open]:not(:has(.loading))').waitFor();
}

/** Its clock stands still at `now`, so nothing expires while it is looked at. */
export async function startBusyServer(dataDir) {
  const clock = stillClock();
  const launchers = { flink: { ...standInLauncher(dataDir), command: ['no-such-engine'] } };
  const options = { site: localConsole, port: 0, dataDir, clock, config, launchers };
  const server = await startLocalServer(options);
  const as = (user, groups = []) => httpCaller(server.url, { secret: server.secret, user, groups });
  const admin = as('admin', ['sluice-admins']);
  const service = as('gateway', ['sluice-services']);

  await logLastDay(service, clock);
  await startEngines(as, admin);
  await runJobs(admin, clock);
  await poolCalls(as(workloads[3].user)).acquire({ engineType: 'FLINK' });
  await poolCalls(as(workloads[2].user)).acquire({ subdomain: 'notebook' });
  await admin.post('/v1/queues/etl/pause', { reason: 'The warehouse is being upgraded' });
  await server.cleanUp();
  const stopGateway = await startGateway(server.url, service);
  return { ...server, now: clock.now(), stop: () => stopGateway().finally(server.stop) };
}

/** A batch of queries for every three minutes of the last hour, and for each hour before. */
function logLastDay(service, clock) {
  return inTurn(41, (step) => {
    const minutesAgo = step < 19 ? 3 + 3 * step : 60 * (step - 17);
    const load = (step < 19 ? 1 : 8) * (4 + Math.round(6 * Math.sin(step / 7) ** 2));
    const queries = Array.from({ length: load }, (_, i) => ({
      ...workloads[(i * i + step * (i % 2)) % workloads.length],
      queue: i % 4 === 3 ? 'etl' : 'LARGE',
      waitMs: Math.min(Math.max(0, load - 6), 9) * 900 * (i % 5),
      runMs: 9000 + 7000 * ((i + step) % 6),
    }));
    return sendLog(service, queries, clock.now() - minutesAgo * 60_000);
  });
}

async function runJobs(admin, clock) {
  let made = 0;
  async function submit(queue, fields = {}) {
    clock.advance(3000);
    const hex = createHash('sha256').update(String(++made)).digest('hex');
    const { body } = await ask(admin, {
      ...workloads[(made * 3) % workloads.length],
      queue,
      jobId: hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5'),
      cost: 4e7 + Number.parseInt(hex.slice(0, 7), 16) * 3,
      holder: `coordinator-${1 + (made % 3)}:4127`,
      ttlSeconds: 3600,
      ...fields,
    });
    return body;
  }
  async function run(job, runMs, ending, profile) {
    const lease = await submit('LARGE', job);
    clock.advance(runMs);
    if (profile) await upload(admin, attemptPath(job.jobId, job.attempt), 'full', profile);
    await release(admin, lease, ending);
  }

  const retried = { ...workloads[0], jobId: 'retried' };
  const error = 'OUT_OF_MEMORY: thread 02-07 passed its limit of 8 GB\n  on node-1.example.com';
  const completed = { outcome: 'completed' };
  await run(retried, 21_000, { outcome: 'failed', error });
  await run({ ...retried, attempt: 1 }, 48_000, completed, skewedProfile());
  const trino = realText('trino/tuned/skew.join.json');
  await run({ jobId: 'from-trino', sql: JSON.parse(trino).query }, 9000, completed, trino);
  await inTurn(3, () => submit('etl', workloads[1]));
  await inTurn(11, (i) => submit('LARGE', { slots: i % 6 === 1 ? 3 : 1 }));
}

async function startEngines(as, admin) {
  const pools = workloads.map(({ user }) => poolCalls(as(user, ['data-science'])));
  const [, idle, draining] = await inTurn(3, (i) => inTurn([9, 2, 5][i], () => pools[i].connect()));
  await pools[1].end(idle[1]);
  await poolCalls(admin).drain(draining[0]);
  await inTurn(3, () =>
    pools[4].connect({ shareLevel: 'GROUP', engineType: 'TRINO', poolSize: 2 }),
  );
}

/** A gateway that keeps every slot of SMALL, and has a local line. Returns how to stop it. */
async function startGateway(url, service) {
  const sluice = new Sluice({ url, token: await service.token, keepSlots: true });
  const run = (i, work) => sluice.withLease({ ...workloads[i % 2], holder: 'bi-gateway' }, work);
  // A gateway keeps slots only once it has been busy.
  await atOnce(20, (i) => run(i, () => {}));
  const done = latch();
  const held = atOnce(14, (i) => run(i, () => (i < 8 ? delay(1) : done.opened)));
  return async () => {
    done.open();
    await held;
    await sluice.close();
  };
}

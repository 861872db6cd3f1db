import { createHash } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { localConsole } from '../../clients/console/server/site.ts';
import { startLocalServer } from '../../infra/local/local-server.ts';
import { systemClock } from '../../shared/core/clock.ts';
import { ask, release, states } from '../admission/lease-calls.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { httpCaller } from '../support/http-caller.ts';
import { inTurn } from '../support/repeat.ts';
import { launchChromium } from './browser.ts';
import { skewedProfile, sql } from './skewed-profile.ts';

/**
 * Plays a made-up busy spell on a local server, and saves a picture of each view: wide and narrow,
 * light and dark. Run `node --import tsx test/console/screenshots.ts FOLDER`.
 */

const [folder = 'screenshots'] = process.argv.slice(2);
const dataDir = await mkdtemp(join(tmpdir(), 'sluice-screenshots-'));
let now = Date.now();
const server = await startLocalServer({
  site: localConsole,
  port: 0,
  dataDir,
  clock: { now: () => now, after: systemClock.after },
  config: {
    queues: {
      LARGE: { limit: 5, queueTimeoutSeconds: 900, direct: true },
      SMALL: { limit: 40, direct: true },
      etl: { limit: 4, direct: true, perUserLimit: 2 },
    },
    pools: { size: 4, policy: 'POLLING', heartbeatTimeoutSeconds: 3600, sessionTtlSeconds: 3600 },
  },
});
const as = (user, groups = []) => httpCaller(server.url, { secret: server.secret, user, groups });
const admin = as('admin', ['sluice-admins']);

const workloads = [
  ['dashboards', 'weekly revenue', sql],
  ['dbt', 'fct_orders', 'CREATE TABLE marts.fct_orders AS SELECT * FROM staging.orders'],
  ['notebooks', undefined, 'SELECT region, avg(latency_ms) FROM lake.web.requests GROUP BY 1'],
  ['finance-reports', 'month end', 'SELECT account, sum(amount) FROM ledger.entries GROUP BY 1'],
  ['ml-features', 'churn', 'SELECT user_id, count(*) FROM lake.app.events GROUP BY user_id'],
];
let made = 0;
async function submit(queue, fields = {}) {
  const [user, label, text] = workloads[(made++ * 3) % workloads.length];
  const hex = createHash('sha256').update(String(made)).digest('hex');
  const jobId = hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
  const cost = 4e7 + Number.parseInt(hex.slice(0, 7), 16) * 3;
  const holder = `coordinator-${1 + (made % 3)}:4127`;
  const lease = { queue, user, label, sql: text, jobId, cost, holder, ttlSeconds: 3600 };
  return (await ask(admin, { ...lease, ...fields })).body;
}

const browser = await launchChromium();
try {
  const page = await browser.newPage();
  await page.clock.install({ time: now });
  await page.clock.pauseAt(now + 1000);
  const shoot = async (name, hash, prepare = async () => {}) => {
    if (hash) await page.goto(`${server.url}/#/${hash}`);
    await settle(page);
    await prepare();
    for (const [size, width] of Object.entries({ wide: 1360, narrow: 390 }).reverse()) {
      await page.setViewportSize({ width, height: 760 });
      for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        await settle(page);
        await page.screenshot({
          path: join(folder, `${name}-${size}-${colorScheme}.png`),
          fullPage: true,
        });
      }
    }
    await page.keyboard.press('Escape');
  };
  await shoot('sign-in', 'queues');
  await page.goto(server.consoleLink);
  await shoot('empty-queues');
  await shoot('empty-pools', 'pools');
  await shoot('empty-jobs', 'jobs');

  const jobId = await retriedJob();
  await startEngines();
  await page.goto(`${server.url}/#/queues/LARGE`);
  await page.reload();
  await busySpell(page);
  await shoot('queues');
  await shoot('revoke', '', () => page.getByText('Revoke').first().dispatchEvent('click'));
  await admin.post('/v1/queues/etl/pause', { reason: 'The warehouse is being upgraded' });
  await page.clock.runFor(5000);
  await shoot('paused', 'queues/etl');
  await shoot('pools', 'pools');
  await shoot('engine', '', () => page.locator('.tiles button').first().dispatchEvent('click'));
  await shoot('jobs', 'jobs');
  await shoot('job', `jobs/${jobId}`);
  await shoot('threads', '', () => page.getByText('Phase 02').dispatchEvent('click'));
  await shoot('bundle', '', () => page.getByText('Support bundle').dispatchEvent('click'));
  await shoot('failed-attempt', `jobs/${jobId}?attempt=0`);
  await shoot('no-contact', 'queues/LARGE', () =>
    server.stop().then(() => page.clock.runFor(9000)),
  );
} finally {
  await browser.close();
  await server.stop();
  await rm(dataDir, { recursive: true });
}
process.exit();

/** The page's clock is stopped, so its timers run only here. */
async function settle(page, rounds = 4) {
  for (let round = 0; round < rounds; round++) {
    await page.clock.runFor(40);
    await new Promise((resolve) => setTimeout(resolve, 80));
  }
}

async function retriedJob() {
  const first = await submit('LARGE');
  now += 21_000;
  const error = 'OUT_OF_MEMORY: thread 02-07 on node-1.example.com passed its limit of 8 GB';
  await release(admin, first, { outcome: 'failed', error });
  const { jobId } = first;
  const second = await submit('LARGE', { jobId, attempt: 1, user: 'dashboards', label: 'retry' });
  now += 48_000;
  await admin.put(`/v1/jobs/${jobId}/attempts/1/profile/full`, skewedProfile());
  await release(admin, second, { outcome: 'completed' });
  return jobId;
}

async function startEngines() {
  const sessionsOf = { dashboards: 19, dbt: 3, notebooks: 6 };
  for (const [user, sessions] of Object.entries(sessionsOf)) {
    const pool = poolCalls(as(user));
    const all = await inTurn(sessions, () => pool.connect());
    if (user === 'dbt') await pool.end(all[2]);
    if (user === 'notebooks') await poolCalls(admin).drain(all[0]);
  }
  const shared = poolCalls(as('ml-features', ['data-science']));
  await inTurn(9, () => shared.connect({ shareLevel: 'GROUP', engineType: 'TRINO', poolSize: 2 }));
}

async function busySpell(page) {
  await page.clock.setSystemTime(now);
  await inTurn(17, () => submit('SMALL'));
  const others = await inTurn(5, () => submit('etl', { user: 'dbt' }));
  const line = [];
  for (const [tick, arrivals] of [...'110111211213323221212011101010110100'].entries()) {
    line.push(...(await inTurn(Number(arrivals), () => submit('LARGE'))));
    if (tick > 2 && tick % 6 !== 0) {
      await release(admin, line.shift(), { outcome: tick % 11 ? 'completed' : 'failed' });
    }
    await states(admin, [...line, ...others]);
    now += 8000;
    await page.clock.fastForward(7920);
    await settle(page, 2);
  }
  await poolCalls(as('notebooks')).acquire({ subdomain: 'engine-pool-4' });
}

// The console in Chromium, which must be on PATH. Real profiles come from under SLUICE_REFERENCE.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { mapLimited } from '../../shared/core/map-limited.ts';
import {
  ask,
  granted,
  inTurn,
  oneQueue,
  queued,
  release,
  states,
  totals,
} from '../admission/lease-calls.ts';
import { unzip } from '../bundles/open-bundle.ts';
import { launchChromium } from '../console/browser.ts';
import { skewedProfile } from '../console/skewed-profile.ts';
import { startStockS3 } from '../jobs/stock-s3.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import {
  attemptPath,
  largeProfileText,
  operator,
  profile,
  report,
  thread,
  upload,
} from '../profiles/fixtures.ts';
import { patiently } from '../sdk/support.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';
import { install, pack, runIn, serveIn } from './installed-package.ts';

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const sample = (name) => readFile(join(process.env.SLUICE_REFERENCE, 'samples', name));
const lasting = { ttlSeconds: 3600 };

/** A tab of its own. The test fails if it throws, breaks its policy, or loads from elsewhere. */
async function open(link) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
  const [faults, calls] = [[], []];
  const { origin } = new URL(link);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (request) => {
    const url = request.url();
    if (!url.startsWith(origin) && !request.isNavigationRequest()) faults.push(url);
    if (url.includes('/calls/')) calls.push(url.split('/').at(-1));
  });
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(link);

  const region = (name) => page.getByRole('region', { name, exact: true });
  return {
    page,
    calls,
    region,
    visit: (path) => page.goto(`${origin}/#/${path}`),
    rowsOf: (name) => eventually(() => region(name).locator('tbody tr').count()),
    textOf: (name) => eventually(() => (name ? region(name) : page.locator('body')).innerText()),
    press: (name, within = page) =>
      within.getByRole('button', { name, exact: true }).first().click(),
    dialog: page.getByRole('dialog'),
  };
}

const eventually = (read) => expect.poll(read, patiently);

async function openAs(server, caller) {
  const tab = await open(server.url);
  await tab.page.getByLabel('paste a token').fill(` ${await caller.token} `);
  await tab.press('Sign in');
  await tab.page.getByRole('link', { name: 'Pools' }).waitFor();
  return tab;
}

/** Runs `sluice console` against a server, and returns its link. */
async function consoleCommand(server) {
  const args = ['--import', 'tsx', 'clients/cli/main.ts', 'console', '--port', '0'];
  const env = { ...process.env, SLUICE_URL: server.url, SLUICE_TOKEN: server.adminToken };
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => child.kill());
  return /http\S+/.exec(await once(child.stdout, 'data'))[0];
}

async function downloadBundle({ page, press, dialog }, choice) {
  await press('Support bundle');
  if (choice) await dialog.getByLabel(choice).first().check();
  const [download] = await Promise.all([page.waitForEvent('download'), press('Download')]);
  return unzip(await readFile(await download.path()));
}

/** Does something, and prints how long it took and the longest that it kept the page from drawing. */
async function timed(page, name, work) {
  await page.evaluate(() => {
    window.longestTaskMs = 0;
    new PerformanceObserver((list) => {
      for (const { duration } of list.getEntries())
        longestTaskMs = Math.max(longestTaskMs, duration);
    }).observe({ type: 'longtask' });
  });
  const startedAt = performance.now();
  await work();
  const tookMs = Math.round(performance.now() - startedAt);
  const longest = (await page.evaluate('longestTaskMs')) || 'under 50';
  console.log(
    `${name}: ${tookMs} ms, longest task ${longest} ms, ${await elements(page)} elements`,
  );
}

const elements = (page) => page.locator('*').count();

describe('signing in', () => {
  it('takes the key out of the address bar, lasts through a reload, and ends at sign-out', async () => {
    const server = await startSluice();
    const { page, textOf, press } = await open(server.consoleLink);
    await textOf('Waiting').toContain('Nobody waits');
    expect(page.url()).toBe(`${server.url}/`);
    await page.reload();
    await press('Sign out');
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
    await page.goto(`${server.url}/#key=from-an-earlier-run`);
    await page.getByText('not from this run').waitFor();
    await page.goto(server.consoleLink);
    await page.getByText('Nothing runs').waitFor();
  });

  it('lets no other page call `sluice console`, even with its key, or frame it', async () => {
    const server = await startSluice({ config: oneQueue({ limit: 1 }) });
    const link = await consoleCommand(server);
    const otherSite = createServer((_, response) =>
      response.setHeader('content-type', 'text/html').end(`<iframe src="${link}"></iframe>`),
    );
    onTestFinished(() => stopListening(otherSite));
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await page.goto(await listenOnLoopback(otherSite, 0));

    const outcomes = await page.evaluate(async (link) => {
      const call = { method: 'POST', body: '{"name": "q"}' };
      const headers = { authorization: `Bearer ${link.split('=')[1]}` };
      const url = new URL('/console/calls/pauseQueue', link);
      const tries = [fetch(url, { ...call, headers }), fetch(url, { ...call, mode: 'no-cors' })];
      return (await Promise.allSettled(tries)).map(({ status }) => status);
    }, link);
    expect(outcomes).toEqual(['rejected', 'rejected']);
    expect((await totals(server.admin)).paused).toBe(false);
    expect(page.frames()[1].url()).toMatch(/^chrome-error:/);
  });
});

it('is served by the installed package, which has no bundler', async () => {
  const folder = await scratchFolder();
  await install(folder, await pack(folder));
  expect(existsSync(join(folder, 'node_modules/esbuild'))).toBe(false);
  const url = await serveIn(folder, 'npx sluice serve');
  const token = await runIn(folder, 'npx', 'sluice', 'token');
  const { textOf } = await openAs({ url }, { token: token.trim() });
  await textOf('Running').toContain('Nothing runs');
});

describe('queues', () => {
  it('shows a queue fill, pause, resume and drain', async () => {
    const server = await startSluice({ config: oneQueue({ limit: 2 }) });
    const ann = server.as('ann');
    const { visit, rowsOf, textOf, press, dialog } = await open(server.consoleLink);
    await visit('queues/q');
    await textOf('Running').toContain('Nothing runs');

    const leases = await inTurn(5, async () => (await ask(ann, lasting)).body);
    await rowsOf('Running').toBe(2);
    await rowsOf('Waiting').toBe(3);
    await textOf('Slots in use').toContain('2 of 2');
    await textOf('Waiting').toContain('queues.q.limit');

    await press('Pause');
    await dialog.getByLabel('Reason').fill('an upgrade');
    await press('Pause', dialog);
    await textOf('Waiting').toContain('queues.q is paused: an upgrade');
    await release(ann, leases.shift());
    await rowsOf('Running').toBe(1);
    expect(await states(ann, leases)).toEqual(['granted', 'queued', 'queued', 'queued']);

    await press('Resume');
    await press('Resume', dialog);
    await eventually(() => states(ann, leases)).toEqual(['granted', 'granted', 'queued', 'queued']);
    for (const lease of leases) await release(ann, lease);
    await textOf('Waiting').toContain('Nobody waits');
    await textOf('Slots in use').toContain('0 of 2');
  });

  it('revokes a lease, and frees its slot only by force', async () => {
    const server = await startSluice({ config: oneQueue({ limit: 1 }) });
    const ann = server.as('ann');
    const leases = [await granted(ann, lasting), await queued(ann, { ...lasting, jobId: 'next' })];
    const { textOf, press, dialog } = await open(server.consoleLink);
    await textOf('Running').toContain(leases[0].jobId);
    await press('Revoke');
    await press('Revoke', dialog);
    await textOf('Running').toContain('revoked');
    expect(await states(ann, leases)).toEqual(['revoked', 'queued']);

    await press('Revoke');
    await dialog.getByLabel('Free its slot now').check();
    await press('Revoke', dialog);
    await textOf('Running').toContain('next');
  });

  it('makes no call while the tab is hidden, and catches up when it shows', async () => {
    const server = await startSluice({ config: oneQueue({ limit: 1 }) });
    const { page, calls, visit, textOf, rowsOf } = await open(server.consoleLink);
    await visit('queues/q');
    await textOf('Running').toContain('Nothing runs');
    // A headless browser hides no tab, so the page is told that it has.
    const hide = (value) =>
      page.evaluate((value) => {
        Object.defineProperty(document, 'hidden', { value, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);
    await hide(true);
    await granted(server.as('ann'), lasting);
    calls.length = 0;
    await page.waitForTimeout(5000);
    expect(calls).toEqual([]);
    await hide(false);
    await rowsOf('Running').toBe(1);
  });

  it('keeps what it had while the server is away, marks it, and recovers', async () => {
    const config = oneQueue({ limit: 1 });
    const server = await startSluice({ config });
    await granted(server.as('ann'), { ...lasting, jobId: 'held' });
    const { textOf, press, dialog } = await open(await consoleCommand(server));
    await textOf('Running').toContain('held');
    await server.stop();
    await textOf().toMatch(/No contact.*This is out of date. Cannot reach Sluice.*held/s);
    await press('Pause');
    await press('Pause', dialog);
    await eventually(() => dialog.innerText()).toContain('Cannot reach Sluice');
    await press('Cancel');

    const { dataDir, platform, url } = server;
    await startSluice({ config, dataDir, settings: platform.settings, port: +new URL(url).port });
    await textOf().not.toMatch(/No contact|out of date/);
  });
});

it('can be worked by keyboard alone: drain an engine, then search and open a job', async () => {
  const server = await startSluice({
    config: oneQueue({ limit: 2 }, { pools: { heartbeatTimeoutSeconds: 600 } }),
  });
  const pool = poolCalls(server.as('ann'));
  const engines = [await pool.start({ subdomain: 'a' }), await pool.start({ subdomain: 'b' })];
  await granted(server.as('ann'), { jobId: 'wanted', sql: 'SELECT 1 FROM t2' });
  await granted(server.as('ann'), { sql: 'SELECT 2' });
  const { page, textOf, rowsOf, dialog } = await open(server.consoleLink);
  const keys = async (...names) => inTurn(names.length, (i) => page.keyboard.press(names[i]));
  await rowsOf('Running').toBe(2);

  await keys('2');
  await textOf('Engines').toMatch(/ann.*a\s+ready.*1 session.*b\s+ready/s);
  await keys('j', 'j');
  // An Enter that is held down opens the engine, and does not answer the dialog.
  await inTurn(5, () => page.keyboard.down('Enter'));
  await page.keyboard.up('Enter');
  await dialog.getByText('ann / b').waitFor();
  await keys('Tab', 'Enter');
  await textOf('Engines').toMatch(/b\s+draining/);
  expect(await Promise.all(engines.map(pool.directive))).toEqual(['run', 'drain']);

  await keys('3');
  await rowsOf('Jobs').toBe(2);
  await keys('/');
  await page.keyboard.type('from t2\n');
  await rowsOf('Jobs').toBe(1);
  await keys('Escape', 'j', 'Enter');
  await page.getByRole('heading', { name: 'wanted' }).waitFor();
  await textOf('Timeline').toContain('No profile');
  await page.goBack();
  await eventually(() => page.getByRole('searchbox').inputValue()).toBe('from t2');
});

describe('jobs', () => {
  it("opens Dremio's and Presto's own profiles, and downloads a bundle", async () => {
    const server = await startSluice();
    const real = (await unzip(await sample('dremio-bundle.zip')))['profile_attempt_0.json'];
    const ann = server.as('ann');
    await ann.put(`${attemptPath('dremio')}/profile/full`, real);
    await ann.put(`${attemptPath('presto')}/profile/full`, await sample('presto-finished.json'));
    const tab = await open(server.consoleLink);

    await tab.visit('jobs/presto');
    await tab.textOf('Operators').toContain('Scan');
    await tab.visit('jobs/dremio');
    await tab.textOf('Findings').toContain('source-wait');
    await tab.textOf('Timeline').toContain('Phase 00');
    await tab.textOf('Stages').toMatch(/Planning.*Running/s);
    const files = await downloadBundle(tab, 'Hide only credentials');
    expect(JSON.parse(files['profile_attempt_0.json']).query).toBe(JSON.parse(real).query);
    expect(Object.keys(files)).toContain('header.json');
  });

  it('gets a large profile and its bundle through `sluice console`, from a bucket without CORS', async () => {
    const server = await startSluice({ s3Endpoint: await startStockS3() });
    const ann = server.as('ann');
    await upload(ann, attemptPath('wide'), 'full', skewedProfile({ joinThreads: 5000 }));
    expect((await ann.get(`${attemptPath('wide')}/profile`)).status).toBe(307);
    const tab = await open(await consoleCommand(server));
    await tab.visit('jobs/wide');
    await tab.textOf('Findings').toMatch(/skew.*thread 02-07/s);

    // Of 5,000 threads, the one that lags is drawn, alone in its colour, and across the chart.
    const lagging = tab.page.locator('.bar:has(.bad)');
    expect(await lagging.getAttribute('title')).toContain('02-07');
    const widths = await tab.page
      .locator('.bar :first-child')
      .evaluateAll((bars) => bars.map((bar) => bar.offsetWidth).sort((a, b) => b - a));
    expect(widths[0]).toBeGreaterThan(4 * widths[1]);

    const text = (await downloadBundle(tab))['profile_attempt_0.json'];
    expect(text).toContain('2056763672614730479');
    expect(text).not.toContain("'week'");
    await tab.textOf('Timeline').toContain('5,045 threads');
  });

  it('follows a running job: its profile appears, grows, and takes a report after the release', async () => {
    const server = await startSluice({ config: oneQueue({ limit: 1 }) });
    const ann = server.as('ann');
    const lease = await granted(ann, lasting);
    const send = (part, body) => ann.put(`${attemptPath(lease.jobId)}/profile/${part}`, body);
    const threadOn = (node) => report(node, [[0, thread(node, [operator(0, 'FILTER')])]]);
    const { visit, textOf } = await open(server.consoleLink);
    await visit(`jobs/${lease.jobId}`);
    await textOf('Timeline').toContain('No profile');
    await send('planning', profile([], { state: 1 }));
    await send('executors/n0', threadOn(0));
    await textOf('Timeline').toContain('1 thread in');
    await release(ann, lease, { outcome: 'completed' });
    await textOf().toContain('completed');
    await send('executors/n1', threadOn(1));
    await textOf('Timeline').toContain('2 threads in');
  });

  it('says why a bundle is refused', async () => {
    const server = await startSluice({
      config: oneQueue({ limit: 1 }, { bundles: { downloads: 'nobody' } }),
    });
    const { jobId } = await granted(server.as('ann'));
    const { visit, press, dialog } = await open(server.consoleLink);
    await visit(`jobs/${jobId}`);
    await press('Support bundle');
    await press('Download');
    expect(await dialog.getByRole('alert').innerText()).toContain('bundles.downloads');
  });
});

describe("users' text", () => {
  it('shows HTML as text in every view, and no long text widens a narrow page', async () => {
    const html = (name) => `<img src=x onerror=alert(1) class=planted>${name}${'W'.repeat(90)}`;
    const server = await startSluice({ config: oneQueue({ limit: 1 }) });
    const user = server.as(html('user'));
    const fields = { sql: html('sql'), label: html('label'), holder: html('holder') };
    const lease = await granted(user, { ...lasting, ...fields, metadata: { a: html('meta') } });
    await queued(user, { ...lasting, ...fields });
    await server.admin.post('/v1/queues/q/pause', { reason: html('reason') });
    await poolCalls(user).start(
      { subdomain: html('slot') },
      { attributes: { a: html('attribute') } },
    );
    const threads = [thread(0, [operator(0, 'FILTER')], { endpoint: { address: html('node') } })];
    const planted = profile([threads], {
      plan: `00-00  ${html('plan')}`,
      state: 4,
      error: html('error'),
    });
    await user.put(`${attemptPath(lease.jobId)}/profile/full`, planted);

    const { page, visit } = await openAs(server, user);
    await page.setViewportSize({ width: 390, height: 800 });
    async function expectAsText(...names) {
      const text = async () => (await page.locator('main').textContent()).toLowerCase();
      for (const name of names) await eventually(text).toContain(html(name).toLowerCase());
      expect(await page.locator('.planted').count()).toBe(0);
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(390);
    }
    await visit('queues/q');
    await expectAsText('user', 'label', 'holder', 'reason');
    await visit('pools');
    await page.locator('.tiles button').click();
    await expectAsText('user', 'slot', 'attribute');
    await visit('jobs');
    await expectAsText('user', 'sql');
    await visit(`jobs/${lease.jobId}`);
    await page.getByText('Phase 00').click();
    await expectAsText('user', 'sql', 'label', 'holder', 'meta', 'node', 'plan', 'error');
  });

  it('shows a plain user only their own, and no action of an admin', async () => {
    const server = await startSluice({
      config: oneQueue({ limit: 1 }, { pools: { heartbeatTimeoutSeconds: 600 } }),
    });
    for (const name of ['bob', 'ann']) {
      await ask(server.as(name), { ...lasting, jobId: `job-of-${name}` });
      await poolCalls(server.as(name)).start();
    }
    const { page, visit, textOf, dialog } = await openAs(server, server.as('ann'));
    const views = [
      ['queues/q', /Nothing of yours runs.*job-of-ann/s],
      ['jobs', /job-of-ann/],
      ['jobs/job-of-bob', /No such job/],
      ['jobs?user=bob', /No job matches/],
      ['pools', /1 engine.*ann/s],
    ];
    for (const [path, own] of views) {
      await visit(path);
      await textOf().toMatch(own);
      await textOf().not.toMatch(path.includes('bob') ? /Details/ : /bob|Pause|Revoke/);
    }
    await page.locator('.tiles button').click();
    expect(await dialog.getByRole('button').allInnerTexts()).toEqual(['Close']);
  });
});

describe('at size', () => {
  it('draws a bounded page of a profile with 5,000 threads', async () => {
    const server = await startSluice();
    await upload(server.as('ann'), attemptPath('wide'), 'full', largeProfileText(15.5e6));
    const { page, visit, textOf, press, region } = await open(server.consoleLink);
    await textOf('Running').toContain('Nothing runs');
    await timed(page, 'Opening the profile', async () => {
      await visit('jobs/wide');
      await textOf('Timeline').toMatch(/5,\d{3} threads/);
    });
    await timed(page, 'Paging through its threads', async () => {
      await page.getByText('Phase 03').click();
      await inTurn(5, () => press('Next', region('Timeline').locator('.threads')));
      await textOf('Timeline').toContain('51–60 of 200');
    });
    expect(await elements(page)).toBeLessThan(3000);
  });

  it('polls only the front of a line of 5,000, and finds a plain user at its back', async () => {
    const server = await startSluice({ config: oneQueue({ limit: 10 }) });
    // The waiters do not renew, so the clock all but stands still.
    const heldAt = server.clock.now();
    let ticks = 0;
    server.clock.now = () => heldAt + Math.floor(ticks++ / 100);
    await mapLimited([...Array(5009).keys()], 20, () => ask(server.as('crowd'), lasting));
    await queued(server.as('ann'), { ...lasting, jobId: 'the-last' });

    const { page, calls, visit, textOf, rowsOf, press } = await open(server.consoleLink);
    await visit('pools');
    await textOf('Engines').toContain('No engine runs');
    await timed(page, 'Opening the queue', async () => {
      await visit('queues/q');
      await rowsOf('Waiting').toBe(50);
    });
    await textOf('In line').toContain('5,000');
    calls.length = 0;
    const startedAt = performance.now();
    await timed(page, 'Watching it', () => page.waitForTimeout(10_000));
    const polls = Math.ceil((performance.now() - startedAt) / 2000);
    expect(calls.filter((name) => name === 'listQueueLeases').length).toBeLessThanOrEqual(polls);
    console.log(`${calls.length} calls while it was watched`);
    await press('Next');
    await textOf('Waiting').toMatch(/\n51\s+crowd/);
    expect(await elements(page)).toBeLessThan(1500);

    const own = await openAs(server, server.as('ann'));
    await timed(own.page, "Finding a user's own", () =>
      own.textOf('Waiting').toMatch(/5,000\s+ann\s+the-last/),
    );
  });
});

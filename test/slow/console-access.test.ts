import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { ask, granted, oneQueue, queued, totals } from '../admission/lease-calls.ts';
import {
  consoleCommand,
  eventually,
  expectAccessible,
  newPage,
  open,
  openAs,
  startStill,
} from '../console/tab.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { attemptPath, operator, profile, thread } from '../profiles/fixtures.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';
import { install, pack, runIn, serveIn } from './installed-package.ts';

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

  it('keeps the address that was opened, and leaves other tabs signed in', async () => {
    const server = await startStill(oneQueue({ limit: 1 }));
    const ann = server.as('ann');
    await granted(ann, { jobId: 'wanted' });
    const address = `${server.url}/#/jobs/wanted`;
    const expectAt = async ({ page }, user) => {
      await page.getByRole('heading', { name: 'wanted' }).waitFor();
      expect(page.url()).toBe(address);
      expect(await page.locator('.viewer bdi').innerText()).toBe(user);
    };
    const signInPage = ({ page }) => page.getByRole('heading', { name: 'Sign in' }).waitFor();

    const byToken = await open(address);
    const beside = byToken.page;
    await beside.getByLabel('paste a token').fill(await ann.token);
    await byToken.press('Sign in');
    await expectAt(byToken, 'ann');
    const [byLink, waiting] = [await open(address, { beside }), await open(address, { beside })];
    await byLink.page.goto(server.consoleLink);
    await expectAt(byLink, 'admin');
    await expectAt(waiting, 'admin');
    await expectAt(byToken, 'ann');

    await waiting.page.goto(`${server.url}/#key=from-an-earlier-run`);
    await waiting.textOf().toContain('not from this run');
    for (const colorScheme of ['dark', 'light']) {
      await waiting.page.emulateMedia({ colorScheme });
      await expectAccessible(waiting.page);
    }
    await byToken.press('Sign out');
    await signInPage(byToken);
    await byLink.page.reload();
    await expectAt(byLink, 'admin');

    await waiting.press('Use the link that other tabs use');
    await expectAt(waiting, 'admin');
    await byLink.press('Sign out');
    await signInPage(waiting);
  });

  it('lets no other page call `sluice console`, even with its key, or frame it', async () => {
    const server = await startStill(oneQueue({ limit: 1 }));
    const link = await consoleCommand(server);
    const otherSite = createServer((_, response) =>
      response.setHeader('content-type', 'text/html').end(`<iframe src="${link}"></iframe>`),
    );
    onTestFinished(() => stopListening(otherSite));
    const page = await newPage();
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
    await eventually(() => page.frames()[1]?.url()).toMatch(/^chrome-error:/);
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

describe("users' text", () => {
  it('shows HTML as text in every view, and no long text widens a narrow page', async () => {
    const html = (name) => `<img src=x onerror=alert(1) class=planted>${name}${'W'.repeat(90)}`;
    const server = await startStill(oneQueue({ limit: 1 }));
    const user = server.as(html('user'));
    const fields = { sql: html('sql'), label: html('label'), holder: html('holder') };
    const lease = await granted(user, { ...fields, metadata: { a: html('meta') } });
    await queued(user, fields);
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
    const server = await startStill(oneQueue({ limit: 1 }));
    for (const name of ['bob', 'ann']) {
      await ask(server.as(name), { jobId: `job-of-${name}` });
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

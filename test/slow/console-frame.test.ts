import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Sluice } from '../../clients/sdk/index.ts';
import { signToken } from '../../infra/local/tokens.ts';
import { ask, granted, oneQueue } from '../admission/lease-calls.ts';
import { eventually, expectAccessible, open, openAs, serving, startStill } from '../console/tab.ts';
import { attemptPath, operator, profile, thread } from '../profiles/fixtures.ts';
import { inTurn } from '../support/repeat.ts';
import { scratchFolder } from '../support/sluice.ts';

/** `sluice serve` in a process of its own, with a client of it. */
async function serveCommand() {
  const dataDir = await scratchFolder();
  const secret = 'a secret that only this test signs with';
  const env = { SLUICE_LOCAL_SECRET: secret };
  const { child, link } = await serving(['serve', '--data-dir', dataDir], env);
  const url = new URL(link).origin;
  const token = await signToken(secret, { user: 'other', groups: ['sluice-admins'] });
  const { api } = new Sluice({ url, token });
  return { child, link, api, env: { ...env, SLUICE_URL: url } };
}

/** A tab whose time passes only when the test says, so that "within seconds" holds on any machine. */
async function openOnTestClock(link) {
  const tab = await open(link);
  const { page } = tab;
  await page.clock.install();
  const pending = new Set();
  page.on('request', (request) => request.url().includes('/calls/') && pending.add(request));
  for (const end of ['requestfinished', 'requestfailed']) page.on(end, (r) => pending.delete(r));
  await page.reload();
  await tab.textOf('Running').toContain('Nothing runs');
  await page.clock.pauseAt((await page.evaluate('Date.now()')) + 60_000);

  /** Lets time pass, with every call answered as soon as it is made. */
  const answeredFor = (seconds) =>
    inTurn(2 * seconds, async () => {
      await page.clock.runFor(500);
      await eventually(() => pending.size).toBe(0);
    });
  await answeredFor(3);
  return { ...tab, answeredFor };
}

const stale = /No contact.*This is out of date\..*The last answer came at/s;

it('says within seconds that a server is suspended, withdraws actions, and recovers', async () => {
  const server = await serveCommand();
  const relay = await serving(['console'], server.env);
  const cases = [
    ['queues', server.link, server.child],
    ['pools', relay.link, relay.child],
    ['jobs', relay.link, server.child],
  ];
  for (const [view, link, suspended] of cases) {
    const { page, calls, visit, textOf, press, dialog, answeredFor } = await openOnTestClock(link);
    await visit(view === 'queues' ? 'queues/SMALL' : view);
    await answeredFor(1);
    await textOf().toContain('Live');

    suspended.kill('SIGSTOP');
    await page.clock.runFor(7000);
    await textOf().toMatch(stale);
    await visit('queues/SMALL');
    await page.clock.runFor(100);
    await press('Pause');
    await press('Pause', dialog);
    await page.clock.runFor(11_000);
    await eventually(() => dialog.innerText()).toContain('Nothing was changed.');
    await press('Pause', dialog);
    await press('Cancel');
    await page.clock.fastForward(57_000);

    suspended.kill('SIGCONT');
    await eventually(() => server.api.whoami().catch(() => {})).toBeDefined();
    await answeredFor(2);
    const jobId = `after-${view}`;
    const { leaseId } = await server.api.allocate({ jobId, cost: 1 });
    await answeredFor(4);
    await textOf('Running').toContain(jobId);
    await textOf().not.toMatch(/No contact|out of date|had been sent/);
    expect(calls).not.toContain('pauseQueue');
    expect((await server.api.getQueue({ name: 'SMALL' })).paused).toBe(false);
    await server.api.release({ leaseId, outcome: 'completed' });
    await page.close();
  }
});

it('waits for a slow read, and says when it cannot know what became of an action', async () => {
  const server = await startStill(oneQueue({ limit: 1 }));
  const planned = profile([[thread(0, [operator(0, 'FILTER')])]]);
  await server.admin.put(`${attemptPath('slow')}/profile/full`, planned);
  const { page, visit, textOf, press, dialog } = await open(server.consoleLink);
  await page.clock.install();
  const held = [];
  await page.route(/getOutline|pauseQueue/, (route) => held.push(route));
  const nextHeld = async () => {
    await eventually(() => held.length).toBe(1);
    return held.pop();
  };

  await visit('jobs/slow');
  const outline = await nextHeld();
  await page.clock.fastForward(120_000);
  await outline.continue();
  await textOf('Timeline').toContain('1 thread in');

  await visit('queues/q');
  held.length = 0;
  await press('Pause');
  await press('Pause', dialog);
  await nextHeld();
  await page.clock.fastForward(11_000);
  await eventually(() => dialog.innerText()).toContain('it may have taken effect');
  await press('Pause', dialog);
  const pause = await nextHeld();
  await press('Cancel');
  await textOf().toContain('had been sent when you closed it. It may still take effect.');
  await pause.continue();
  await textOf().toContain('had been sent when you closed it. It took effect.');
});

it('gives each page an address, and Back and Forward their page, filter and scroll', async () => {
  const server = await startStill(oneQueue({ limit: 0, maxQueued: 0 }));
  await inTurn(130, (i) => {
    server.clock.advance(1000);
    return ask(server.as('ann'), { jobId: `job-${i}` });
  });
  const { page, visit, textOf, press, region } = await open(server.consoleLink);
  await page.setViewportSize({ width: 1360, height: 500 });
  const scroll = () => eventually(() => page.evaluate('scrollY'));
  await visit('jobs?queue=q');
  await textOf('Jobs').toContain('job-129');
  await press('Next');
  await textOf('Jobs').toContain('job-60');
  const second = { address: page.url(), text: await region('Jobs').innerText() };
  expect(second.address).toMatch(/queue=q&page=2&cursor=/);

  await page.evaluate('scrollTo(0, 600)');
  await page.locator('a[href="#/jobs/job-60"]').first().dispatchEvent('click');
  await page.getByRole('heading', { name: 'job-60' }).waitFor();
  await scroll().toBe(0);
  for (const comeBack of [() => page.goBack(), () => page.reload()]) {
    await comeBack();
    await textOf('Jobs').toBe(second.text);
    await scroll().toBe(600);
  }
  await page.goBack();
  await textOf('Jobs').toContain('job-129');
  await scroll().toBe(0);
  await page.goForward();
  await scroll().toBe(600);
  await press('Previous');
  await textOf('Jobs').toContain('job-129');
  expect(page.url()).toMatch(/jobs\?queue=q$/);
});

it("shows a bucket's refusal in the dialog, and who is signed in on a phone", async () => {
  const server = await startStill(oneQueue({ limit: 1 }));
  const arn = 'arn:aws:iam::123456789012:role/analytics/nightly-etl';
  const { jobId } = await granted(server.as(arn));
  const { page, visit, press, dialog } = await openAs(server, server.as(arn));
  await page.setViewportSize({ width: 390, height: 800 });
  expect(await page.locator('.top').innerText()).toMatch(/Usage\s+Live\s+nightly-etl\s+user/);
  await page.locator('.viewer').getByTitle(arn).click();
  await page.evaluate(() =>
    addEventListener('copy', (event) => {
      window.copied = event.clipboardData.getData('text/plain');
    }),
  );
  await page.keyboard.press('ControlOrMeta+c');
  expect(await page.evaluate('copied')).toBe(arn);

  await visit(`jobs/${jobId}`);
  await page.route(/getBundleFile/, async (route) => {
    const files = await readdir(server.dataDir, { recursive: true });
    for (const file of files.filter((name) => /\.zip.+_object$/.test(name))) {
      await rm(join(server.dataDir, file));
    }
    await route.continue();
  });
  await press('Support bundle');
  await press('Download');
  expect(await dialog.getByRole('alert').innerText()).toMatch(/answered 404/);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await expectAccessible(page);
  }
});

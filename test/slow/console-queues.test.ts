import { describe, expect, it } from 'vitest';
import { ask, granted, oneQueue, queued, release, states } from '../admission/lease-calls.ts';
import { consoleCommand, eventually, open, startStill } from '../console/tab.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { inTurn } from '../support/repeat.ts';
import { startSluice } from '../support/sluice.ts';

describe('queues', () => {
  it('shows a queue fill, pause, resume and drain', async () => {
    const server = await startStill(oneQueue({ limit: 2 }));
    const ann = server.as('ann');
    const { visit, rowsOf, textOf, press, dialog } = await open(server.consoleLink);
    await visit('queues/q');
    await textOf('Running').toContain('Nothing runs');

    const leases = await inTurn(5, async () => (await ask(ann)).body);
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
    const server = await startStill(oneQueue({ limit: 1 }));
    const ann = server.as('ann');
    const leases = [await granted(ann), await queued(ann, { jobId: 'next' })];
    const { textOf, press, dialog } = await open(server.consoleLink);
    await textOf('Running').toContain(leases[0].jobId);
    await press(`Revoke job ${leases[0].jobId}`);
    await press('Revoke', dialog);
    await textOf('Running').toContain('revoked');
    expect(await states(ann, leases)).toEqual(['revoked', 'queued']);

    await press(`Revoke job ${leases[0].jobId}`);
    await dialog.getByLabel('Free its slot now').check();
    await press('Revoke', dialog);
    await textOf('Running').toContain('next');
  });

  it('makes no call while the tab is hidden, and catches up when it shows', async () => {
    const server = await startStill(oneQueue({ limit: 1 }));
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
    // A poll may have been on its way.
    await page.waitForTimeout(2000);
    await granted(server.as('ann'));
    calls.length = 0;
    await page.waitForTimeout(5000);
    expect(calls).toEqual([]);
    await hide(false);
    await rowsOf('Running').toBe(1);
  });

  it('keeps what it had while the server is away, marks it, and recovers', async () => {
    const config = oneQueue({ limit: 1 });
    const server = await startStill(config);
    await granted(server.as('ann'), { jobId: 'held' });
    const { textOf, press, dialog } = await open(await consoleCommand(server));
    await textOf('Running').toContain('held');
    await server.stop();
    await textOf().toMatch(/No contact.*This is out of date. Cannot reach Sluice.*held/s);
    await press('Pause');
    await press('Pause', dialog);
    await eventually(() => dialog.innerText()).toContain('Cannot reach Sluice');
    await press('Cancel');

    const { clock, dataDir, platform, url } = server;
    const port = Number(new URL(url).port);
    await startSluice({ config, clock, dataDir, settings: platform.settings, port });
    await textOf().not.toMatch(/No contact|out of date/);
  });
});

it('can be worked by keyboard alone: drain an engine, then search and open a job', async () => {
  const server = await startStill(oneQueue({ limit: 2 }));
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

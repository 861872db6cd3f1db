import { expect, it } from 'vitest';
import { ask, granted, oneQueue, queued, release, renew } from '../admission/lease-calls.ts';
import { eventually, expectAccessible, open, openAs, startStill } from '../console/tab.ts';
import { atOnce } from '../support/repeat.ts';

const columns = (count) => Array.from({ length: count }, (_, n) => `a_long_column_${n}`).join(', ');
const analyst = 'arn:aws:iam::123456789012:role/Analyst';

/** The ids of the jobs in the list, in order. */
const listed = ({ region }) =>
  eventually(() =>
    region('Jobs')
      .locator('tbody a')
      .evaluateAll((links) => links.map(({ hash }) => hash.split('/').at(-1))),
  );

it("names on a job's page the pause or the cap that held it, and links to who ran meanwhile", async () => {
  const server = await startStill(oneQueue({ limit: 20, perUserLimit: 1 }));
  const { admin, clock } = server;
  const ann = server.as('ann');
  await admin.post('/v1/queues/q/pause', {});
  const paused = await queued(ann, { jobId: 'paused' });
  clock.advance(2000);
  await admin.post('/v1/queues/q/resume');
  await renew(ann, paused);
  await granted(server.as('bob'));
  clock.advance(2000);
  const capped = await queued(ann, { jobId: 'capped' });
  clock.advance(3000);
  await release(ann, paused);
  await renew(ann, capped);

  const tab = await open(server.consoleLink);
  const { page, visit, textOf } = tab;
  for (const [jobId, wait, advice] of [
    ['paused', /Waited 2.0 s.*a pause of its queue/, 'who paused'],
    ['capped', /Waited 3.0 s.*cap of 1 slot \(queues.q.perUserLimit\)/, 'this user ran'],
  ]) {
    await visit(`jobs/${jobId}`);
    await textOf('Wait').toMatch(wait);
    await textOf('Findings').toContain(advice);
    await textOf().not.toContain('Raise the limit');
  }
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Who ran meanwhile' }).click();
  await listed(tab).toEqual(['paused']);
  await expectAccessible(page);
});

it("lets a user cancel their own waiting query from its job's page", async () => {
  const server = await startStill(oneQueue({ limit: 0 }));
  const ann = server.as('ann');
  const lease = await queued(ann);
  const { page, visit, textOf, press } = await openAs(server, ann);
  await visit(`jobs/${lease.jobId}`);
  await textOf('Wait').toContain('so far');
  await press('Cancel');
  await press('Stop the query');
  await textOf().toContain('canceled');
  expect((await renew(ann, lease)).status).toBe(410);
  await eventually(() => page.getByRole('button', { name: 'Cancel' }).count()).toBe(0);
});

it('finds jobs by text, state and time, with an address for each page in any zone', async () => {
  const server = await startStill({
    queues: { q: { direct: true, limit: 9 }, shut: { direct: true, limit: 0, maxQueued: 0 } },
  });
  const { service, clock } = server;
  const ann = server.as('ann');
  clock.advance(60_000 - (clock.now() % 60_000));
  await granted(service, {
    jobId: 'wide',
    user: analyst,
    sql: `SELECT ${columns(40)} FROM orders`,
  });
  clock.advance(60_000);
  const secondMinute = clock.now();
  const first = await granted(ann, { jobId: 'retried', label: 'nightly' });
  await release(ann, first, { outcome: 'failed' });
  await release(ann, await granted(ann, { jobId: 'retried', attempt: 1 }));
  clock.advance(60_000);
  await atOnce(50, () => ask(ann, { queue: 'shut' }));

  const tab = await open(server.consoleLink);
  const { page, visit, textOf, press } = tab;
  const search = async (text) => {
    await page.getByRole('searchbox').fill(text);
    await press('Search');
  };
  await visit('jobs');
  await tab.rowsOf('Jobs').toBe(50);
  await press('Next');
  await listed(tab).toEqual(['retried', 'wide']);
  await page.reload();
  await listed(tab).toEqual(['retried', 'wide']);
  await textOf().toContain('Page 2');

  for (const [text, jobId] of [
    ['FROM orders', 'wide'],
    ['night', 'retried'],
    ['analy', 'wide'],
  ]) {
    await search(text);
    await listed(tab).toEqual([jobId]);
  }
  await search('');
  await page.getByLabel('State').selectOption('failed');
  await listed(tab).toEqual(['retried']);
  await textOf('Jobs').toMatch(/completed\s+after 1 failure/);
  await search('wide');
  await textOf('Jobs').toMatch(/filters hide the job with this id.*No job matches/s);

  const devTools = await page.context().newCDPSession(page);
  const moveTo = (timezoneId) => devTools.send('Emulation.setTimezoneOverride', { timezoneId });
  const inTokyo = (time) => new Date(time + 9 * 3_600_000).toISOString().slice(0, 16);
  await moveTo('Asia/Tokyo');
  await visit('jobs');
  await page.getByLabel('Before').fill(inTokyo(secondMinute + 60_000));
  await listed(tab).toEqual(['retried', 'wide']);
  await page.getByLabel('From').fill(inTokyo(secondMinute));
  await listed(tab).toEqual(['retried']);
  await moveTo('America/Lima');
  await page.reload();
  await listed(tab).toEqual(['retried']);
  expect(await page.getByLabel('From').inputValue()).not.toBe(inTokyo(secondMinute));
});

it('can be read on a phone, and says what is cut or is not there', async () => {
  const server = await startStill(oneQueue({ limit: 4 }));
  const { service, clock } = server;
  const holder = await granted(service, { slots: 4 });
  const lease = await queued(service, {
    ...{ jobId: 'job', user: analyst, slots: 3, source: 'dbt', externalId: 'engine-17' },
    sql: `SELECT ${columns(2000)}`,
  });
  clock.advance(4000);
  await release(service, holder);
  await renew(service, lease);
  const error = `Out of memory\n${'  at Stack.frame(Stack.java:1)\n'.repeat(100)}`;
  await release(service, lease, { outcome: 'failed', error });

  const { page, visit, textOf, region } = await open(server.consoleLink);
  await page.setViewportSize({ width: 390, height: 800 });
  const overflows = () => page.locator('main').evaluate((main) => main.scrollWidth > innerWidth);
  await visit('jobs?state=failed');
  await textOf('Jobs').toMatch(/Analyst.*\d\d:\d\d:\d\d\s+4.0 s/s);
  await textOf('Jobs').not.toContain('arn:');
  expect(await overflows()).toBe(false);
  await visit('jobs?text=elsewhere');
  await textOf('Jobs').toContain('1 other job has SQL of over 32,000 characters');

  await visit('jobs/job');
  await textOf('Details').toMatch(/Slots\s+3.*Source\s+dbt.*engine\s+engine-17/s);
  await textOf('SQL').toContain('cut at 32,000 characters');
  const notice = page.locator('.long-text.bad');
  expect(await notice.innerText()).toMatch(/^Out of memory\n {2}at .*cut at 2,000 characters/s);
  const [frame, text] = [await notice.boundingBox(), await notice.locator('pre').boundingBox()];
  expect([text.y >= frame.y, await overflows()]).toEqual([true, false]);
  await expectAccessible(page);

  await visit('jobs/job?attempt=9');
  await textOf().toContain('This job has no attempt 9');
  expect(await region('Details').count()).toBe(0);
});

import { describe, expect, it } from 'vitest';
import { granted, oneQueue, release } from '../admission/lease-calls.ts';
import { eventually, expectAccessible, open, openAs, startStill } from '../console/tab.ts';
import { sendLog } from '../usage/queries.ts';

const [minuteMs, dayMs] = [60_000, 86_400_000];
const etl = 'arn:aws:iam::123456789012:role/service-role/nightly-etl';
const lookup = 'select * from orders where id = ?';
const times = (length, query) => Array.from({ length }, () => query);

/** A role took most of the slot time ten minutes ago, and ann waited. Only bob ran three days ago. */
async function startUsed(more = []) {
  const server = await startStill(oneQueue({ limit: 2 }));
  const { service, clock } = server;
  const recent = [
    ...times(3, { user: etl, sql: 'insert into secrets select 1', runMs: 20_000 }),
    ...times(4, { user: 'ann', sql: lookup, waitMs: 9000, runMs: 4000 }),
    { user: 'bob', queue: 'other', sql: lookup, runMs: 4000, state: 'failed' },
  ];
  await sendLog(service, [...recent, ...more], clock.now() - 10 * minuteMs);
  await sendLog(service, [{ user: 'bob', runMs: 3_600_000 }], clock.now() - 3 * dayMs);
  await server.cleanUp();
  return server;
}

const namesIn = (table) => eventually(() => table.locator('tbody td:first-child').allInnerTexts());
const queryOf = (link) => Object.fromEntries(new URLSearchParams(link.split('?')[1]));

describe('the Usage view', () => {
  it('says who used the slots and who waited, and keeps each question in its address', async () => {
    const server = await startUsed();
    const { page, visit, region, textOf, press } = await open(server.consoleLink);
    await textOf('Running').toContain('Nothing runs');
    await visit('usage');
    await namesIn(region('Users')).toEqual(['nightly-etl', 'ann', 'bob']);
    await textOf('Users').toMatch(/nightly-etl\s+1m 00s\s+75%\s+3\s/);
    await textOf('Totals').toMatch(/Queries\s+8\s+Slot time\s+1m 20s\s+Wait time\s+36 s/);
    // The step's 36 s of waits are all those of the second row, on an axis of one minute.
    const annsWaits = region('Wait time').locator('.rank-1');
    expect(await annsWaits.evaluate((bar) => bar.getBBox().height)).toBeCloseTo(0.6);
    await expectAccessible(page);

    await page.getByLabel('Sort by').selectOption('wait-time');
    await namesIn(region('Users')).toEqual(['ann', 'nightly-etl', 'bob']);
    await region('Users').getByRole('link', { name: 'ann', exact: true }).click();
    await namesIn(region('Shapes')).toEqual([lookup]);
    await page.getByLabel('User', { exact: true }).fill('');
    await namesIn(region('Shapes')).toHaveLength(2);
    await region('Shapes').getByRole('link', { name: lookup }).click();
    await page.reload();
    await namesIn(region('Users')).toEqual(['ann', 'bob']);
    await textOf('Only this shape').toContain(lookup);
    await page.goBack();
    await namesIn(region('Shapes')).toHaveLength(2);

    await press('By queue');
    await region('Queues').getByRole('link', { name: 'other', exact: true }).click();
    await namesIn(region('Users')).toEqual(['bob']);
    expect(queryOf(await page.getByLabel('Jobs of bob').getAttribute('href'))).toEqual({
      user: 'bob',
      queue: 'other',
      from: expect.stringMatching(/Z$/),
      before: expect.stringMatching(/Z$/),
    });

    await visit('usage');
    await press('7 days');
    await namesIn(region('Users')).toEqual(['bob', 'nightly-etl', 'ann']);
    await region('Slot time').locator('a[title$=": 1h 00m"]').click();
    await namesIn(region('Users')).toEqual(['bob']);
    await page.setViewportSize({ width: 390, height: 800 });
    expect(await page.locator('main').evaluate((main) => main.scrollWidth)).toBeLessThanOrEqual(
      390,
    );
    await expectAccessible(page);

    const session = await page.context().newCDPSession(page);
    await session.send('Emulation.setTimezoneOverride', { timezoneId: 'Asia/Kolkata' });
    await visit('usage?from=2020-01-01T00:00:00Z');
    await textOf().toMatch(/Usage from before .* is no longer kept/);
    expect(await page.getByLabel('From', { exact: true }).inputValue()).toBe('2020-01-01T05:30');
    await page.getByLabel('Before').fill('2019-06-01T12:00');
    await textOf().toContain('From is later than Before');
    expect(queryOf(page.url()).before).toBe('2019-06-01T06:30:00Z');
  });

  it('draws one page of many users, and sorts those that it left out too', async () => {
    const many = Array.from({ length: 1100 }, (_, n) => ({ user: `user-${n}` }));
    const server = await startUsed([...many, { user: 'starved', runMs: 1, waitMs: 600_000 }]);
    const { page, visit, rowsOf, textOf, press } = await open(server.consoleLink);
    await textOf('Running').toContain('Nothing runs');
    await visit('usage');
    await textOf('Users').toMatch(/the first 1,000 by slot time.* the other 104 users/);
    await rowsOf('Users').toBe(25);
    await press('Next');
    await page.reload();
    await textOf('Users').toContain('26–50 of 1,000');
    await page.getByLabel('Sort by').selectOption('wait-time');
    await textOf('Users').toContain('starved');
  });

  it("shows a plain user its own queries, and the queues' totals", async () => {
    const server = await startUsed();
    const { visit, region, textOf, press } = await openAs(server, server.as('ann'));
    await visit('usage?by=shape');
    await namesIn(region('Shapes')).toEqual([lookup]);
    await textOf().toContain('Your own queries');
    await press('By queue');
    await textOf('Totals').toMatch(/Queries\s+8/);
    await textOf().toContain('over all users');
    await visit('usage?user=bob');
    await textOf().toContain("Only a service may see another user's queries");
    await textOf().not.toContain('Totals');
  });
});

it("charts a queue's last hour as soon as it opens, beside its present", async () => {
  const server = await startUsed();
  const ann = server.as('ann');
  const lease = await granted(ann);
  const { page, region, textOf } = await open(server.consoleLink);
  const heights = (title) =>
    eventually(() =>
      region(title)
        .locator('path')
        .evaluateAll((paths) => paths.map((path) => path.getBBox().height)),
    );
  // 76 s of slot time in one minute, then one slot now, of a limit of 2.
  await heights('Slots in use').toEqual([expect.closeTo(76 / 60 / 2), 0.5]);
  await heights('Longest wait').toEqual([expect.closeTo(0.9), 0]);
  await textOf('Median wait').toContain('of 7 queries');
  await release(ann, lease);
  await textOf('Slots in use').toContain('0 of 2');
  await page.getByRole('link', { name: 'See who used this queue' }).click();
  await namesIn(region('Users')).toEqual(['nightly-etl', 'ann']);
});

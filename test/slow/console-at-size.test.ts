import { describe, expect, it } from 'vitest';
import { mapLimited } from '../../shared/core/map-limited.ts';
import { ask, oneQueue, queued, release } from '../admission/lease-calls.ts';
import { open, openAs, startStill } from '../console/tab.ts';
import { attemptPath, largeProfileText, upload } from '../profiles/fixtures.ts';
import { inTurn } from '../support/repeat.ts';
import { startSluice } from '../support/sluice.ts';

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
    const server = await startStill(oneQueue({ limit: 10 }));
    const crowd = server.as('crowd');
    await mapLimited([...Array(5009).keys()], 20, () => {
      // Only so many arrivals in one millisecond keep their order.
      server.clock.advance(1);
      return ask(crowd);
    });
    await queued(server.as('ann'), { jobId: 'the-last' });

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
    // One call for those who run, and one for those who wait.
    const polls = Math.ceil((performance.now() - startedAt) / 2000);
    expect(calls.filter((name) => name === 'listQueueLeases').length).toBeLessThanOrEqual(
      2 * polls,
    );
    console.log(`${calls.length} calls while it was watched`);
    await press('Next');
    await textOf('Waiting').toMatch(/\n51\s+crowd/);
    expect(await elements(page)).toBeLessThan(1500);

    const own = await openAs(server, server.as('ann'));
    await timed(own.page, "Finding a user's own", () =>
      own.textOf('Waiting').toMatch(/5,000\s+ann\s+the-last/),
    );

    const many = await openAs(server, crowd);
    await many.rowsOf('Waiting').toBe(50);

    // Far back, places follow the line without a count of those ahead.
    const list = async (query) => (await server.admin.get(`/v1/queues/q/leases?${query}`)).body;
    const front = await list('state=queued&limit=500');
    let cursor = front.nextCursor;
    await inTurn(2, async () => {
      cursor = (await list(`state=queued&limit=500&cursor=${cursor}`)).nextCursor;
    });
    await inTurn(3, (i) => release(crowd, front.leases[100 + i]));
    expect(await list(`limit=1&cursor=${cursor}`)).toMatchObject({
      places: 'estimated',
      leases: [{ position: 1498 }],
    });
  });
});

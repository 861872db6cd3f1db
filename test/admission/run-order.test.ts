import { describe, expect, it } from 'vitest';
import { stillClock } from '../support/clocks.ts';
import { everyPage } from '../support/every-page.ts';
import { startSluice } from '../support/sluice.ts';
import { ask, holders, inTurn, oneQueue, release } from './lease-calls.ts';

const rules = [{ name: 'urgent', when: { tag: 'urgent' }, priority: 5 }];
const start = (settings) =>
  startSluice({ config: oneQueue(settings, { rules }), clock: stillClock() });
const waiting = '/v1/queues/q/leases?state=queued';
const places = (leases) => leases.map(({ position, jobId }) => [position, jobId]);

describe("the places in a queue's listing", () => {
  it.each([{ fairShare: true }, { perUserLimit: 1 }, {}])(
    'are the order in which its waiters then run (%j)',
    async (settings) => {
      const { as, admin } = await start({ limit: 2, ...settings });
      const users = [...'aaaaabbbcabdcc'];
      await inTurn(users.length, (i) => ask(as(users[i]), i === 7 ? { tag: 'urgent' } : {}));
      const pages = await everyPage(admin, `${waiting}&limit=5`);
      const listed = pages.flatMap(({ leases }) => leases);
      const own = (await as('c').get(waiting)).body.leases;
      expect(own).toEqual(listed.filter(({ user }) => user === 'c'));
      expect(pages[0].places).toBe(Object.keys(settings).length > 0 ? 'estimated' : 'exact');

      const started = new Set((await holders(admin)).map(({ jobId }) => jobId));
      const ran = [];
      for (let [oldest] = await holders(admin); oldest; ) {
        await release(admin, oldest);
        const running = await holders(admin);
        ran.push(...running.filter(({ jobId }) => !started.has(jobId) && started.add(jobId)));
        oldest = running[0];
      }
      expect(places(listed)).toEqual(ran.map(({ jobId }, index) => [index + 1, jobId]));
    },
  );

  it('stay right on a later page, as waiters leave and come before it and behind it', async () => {
    const { as, admin } = await start({ limit: 1 });
    const leases = await inTurn(9, async (i) => (await ask(as('ann'), { jobId: `j${i}` })).body);
    const { nextCursor } = (await admin.get(`${waiting}&limit=4`)).body;
    const second = async () =>
      places((await admin.get(`${waiting}&limit=1&cursor=${nextCursor}`)).body.leases);
    expect(await second()).toEqual([[5, 'j5']]);
    for (const index of [0, 3, 8]) await release(admin, leases[index]);
    expect(await second()).toEqual([[3, 'j5']]);
    await ask(as('bob'), { tag: 'urgent' });
    expect(await second()).toEqual([[4, 'j5']]);
  });
});

describe('the pages of a line with fair shares', () => {
  it.each([
    ['all', 3],
    ['one', 1],
  ])('pass over nobody when %s of the page before have left', async (_, leaving) => {
    const { as, admin } = await start({ limit: 1, fairShare: true });
    for (const reader of [admin, as('ann')]) {
      await inTurn(8, () => ask(as('ann')));
      const all = (await reader.get(waiting)).body.leases;
      const { leases, nextCursor } = (await reader.get(`${waiting}&limit=3`)).body;
      for (const lease of leases.slice(0, leaving)) await release(admin, lease);
      const second = (await reader.get(`${waiting}&limit=3&cursor=${nextCursor}`)).body.leases;
      expect(places(second)).toEqual(
        all.slice(3, 6).map(({ position, jobId }) => [position - leaving, jobId]),
      );
    }
  });
});

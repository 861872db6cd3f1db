import { describe, expect, it } from 'vitest';
import { mapLimited } from '../../shared/core/map-limited.ts';
import { stillClock } from '../support/clocks.ts';
import { everyPage } from '../support/every-page.ts';
import { requestsOf } from '../support/store-faults.ts';
import {
  ask,
  atOnce,
  granted,
  holders,
  inTurn,
  oneQueue,
  putConfig,
  queued,
  release,
  renew,
  states,
  totals,
} from './lease-calls.ts';
import { startServer } from './start-servers.ts';

/** The clock moves only when it is looked at, so that nothing expires however slow the machine is. */
function start(config) {
  const still = stillClock();
  let looks = 0;
  return startServer(config, { ...still, now: () => still.now() + Math.floor(looks++ / 20) });
}

const flood = (caller, count, fields) =>
  mapLimited(Array(count).keys(), 8, () => queued(caller, fields));
const urgent = { name: 'urgent', when: { tag: 'urgent' }, queue: 'q', priority: 5 };

describe('behind a line of 1,000', () => {
  it('a cap lets another user in at once, fair shares give half the slots, and a priority is next', async () => {
    const settings = { limit: 4, fairShare: true };
    const { ann, bob, admin, proxy } = await start(
      oneQueue({ ...settings, perUserLimit: 2 }, { rules: [urgent] }),
    );
    const costToAdmit = async () => {
      let lease;
      const requests = await requestsOf(proxy, async () => {
        lease = await granted(bob);
      });
      await release(bob, lease);
      return requests.length;
    };

    await inTurn(2, () => granted(ann));
    const [waiter] = await flood(ann, 100);
    expect(waiter.reason).toBe('queues.q.perUserLimit: each user may run 2 at once');
    await costToAdmit();
    const behindHundred = await costToAdmit();
    await flood(ann, 900);
    expect(await costToAdmit()).toBe(behindHundred);

    await putConfig(admin, oneQueue(settings, { rules: [urgent] }));
    expect((await inTurn(10, () => queued(bob)))[0].position).toBe(1);
    const bobsSlots = await inTurn(16, async () => {
      await release(admin, (await holders(admin))[0]);
      return (await holders(admin)).filter(({ user }) => user === 'bob').length;
    });
    expect(bobsSlots).toEqual([1, ...Array(15).fill(2)]);

    const first = await queued(ann, { tag: 'urgent' });
    expect(first).toMatchObject({ position: 1, priority: 5 });
    await release(admin, (await holders(admin))[0]);
    expect(await states(ann, [first])).toEqual(['granted']);
  }, 180_000);
});

describe('policy', () => {
  it('leaves a later user behind the whole line without fair shares (the control)', async () => {
    const { ann, bob, admin } = await start(oneQueue({ limit: 4 }));
    await inTurn(4, () => granted(ann));
    await flood(ann, 100);
    const waiter = await queued(bob);
    await inTurn(16, async () => release(admin, (await holders(admin))[0]));
    expect((await renew(bob, waiter)).body).toMatchObject({ state: 'queued', position: 85 });
  });

  it('serves users in order of arrival under a cap, and steps over one who is at it', async () => {
    const { as, admin } = await start(oneQueue({ limit: 2, perUserLimit: 1 }));
    const users = ['ann', 'bob', 'ann', 'cy', 'di', 'ed'];
    const leases = await inTurn(6, async (i) => (await ask(as(users[i]))).body);
    for (const ended of [1, 0]) await release(admin, leases[ended]);
    expect(await states(admin, leases.slice(2))).toEqual([
      'granted',
      'granted',
      'queued',
      'queued',
    ]);
    await release(admin, leases[3]);
    expect(await states(admin, leases.slice(4))).toEqual(['granted', 'queued']);
  });

  it("puts a waiter next, though it comes behind a capped user's backlog", async () => {
    const { ann, bob, as, admin } = await start(oneQueue({ limit: 2, perUserLimit: 1 }));
    await granted(ann);
    await granted(as('cy'));
    await flood(ann, 80);
    expect((await queued(bob)).position).toBe(1);
    expect((await queued(as('cy'))).position).toBeLessThanOrEqual(4);
    // A listing steps over that backlog too. It takes ann's query to end first, and then cy's.
    const { leases } = (await admin.get('/v1/queues/q/leases?state=queued&limit=4')).body;
    expect(leases.map(({ user }) => user)).toEqual(['ann', 'bob', 'ann', 'cy']);
  });

  it.each([{}, { fairShare: true }])(
    "pages a plain user's own leases, with nothing of others' in the cursor (%j)",
    async (settings) => {
      const { as, admin } = await start(oneQueue({ limit: 0, ...settings }));
      const users = ['ann', 'bob', 'cy'];
      const leases = await inTurn(12, (i) => queued(as(users[i % 3])));
      const tags = leases.slice(0, 3).map(({ leaseId }) => leaseId.split('.')[1].slice(0, 6));
      for (const [index, user] of users.entries()) {
        const pages = await everyPage(as(user), '/v1/queues/q/leases?limit=2');
        const cursors = pages.map(({ nextCursor }) => nextCursor).join();
        expect(tags.filter((tag, i) => i !== index && cursors.includes(tag))).toEqual([]);
        const listed = pages.flatMap((page) => page.leases.map(({ leaseId }) => leaseId));
        expect(listed).toEqual(
          leases.filter((_, i) => i % 3 === index).map(({ leaseId }) => leaseId),
        );
      }
      expect((await totals(admin)).queued).toBe(12);
    },
  );

  it('pages past no lease that came to another server in the same millisecond', async () => {
    const first = await startServer(oneQueue({ limit: 0 }), stillClock());
    const servers = [first, ...(await inTurn(3, () => first.another()))];
    const leases = await inTurn(4, (i) => queued(servers[i].as(`user${i}`)));
    for (const [i, { leaseId }] of leases.entries()) {
      const pages = await everyPage(first.as(`user${i}`), '/v1/queues/q/leases?limit=1');
      const listed = pages.flatMap((page) => page.leases.map((lease) => lease.leaseId));
      expect(listed).toEqual([leaseId]);
    }
  });

  it('reports the wait of a query that many of a higher priority have passed', async () => {
    const config = oneQueue({ limit: 0 }, { rules: [urgent] });
    const { ann, clock, platform, cleanUp } = await startServer(config, stillClock());
    await queued(ann);
    clock.advance(10_000);
    await flood(ann, 70, { tag: 'urgent' });
    const recorded = [];
    platform.metrics.record = (...metric) => recorded.push(metric);
    await cleanUp();
    expect(recorded).toContainEqual(['OldestWait', 10_000, 'q']);
  });

  it('writes no metrics for a queue while it is empty, since each is paid for by the hour', async () => {
    const { ann, platform, cleanUp } = await startServer(oneQueue({ limit: 1 }), stillClock());
    await release(ann, await granted(ann));
    const recorded = [];
    platform.metrics.record = (name) => recorded.push(name);
    await cleanUp();
    expect(recorded).toEqual(['Cleanups']);
  });

  it('applies a new cap to those who already wait, and lets others past them', async () => {
    const { ann, bob, admin } = await start(oneQueue({ limit: 3 }));
    const running = await inTurn(3, () => granted(ann));
    const waiting = await flood(ann, 90);
    const other = await queued(bob);
    await putConfig(admin, oneQueue({ limit: 3, perUserLimit: 1 }));
    await release(ann, running[0]);
    await release(ann, running[1]);
    expect(await states(bob, [other])).toEqual(['granted']);
    expect(new Set(await states(ann, waiting))).toEqual(new Set(['queued']));
    expect(await totals(ann)).toMatchObject({ running: 2, queued: 90 });
  });

  it('shares a capacity 30/30/25/15, once a queue that borrowed it has given it back', async () => {
    const shares = { SMALL: 30, LARGE: 30, REFLECTION_SMALL: 25, REFLECTION_LARGE: 15 };
    const queues = Object.fromEntries(
      Object.keys(shares).map((name) => [name, { limit: 500, direct: true }]),
    );
    const { ann } = await start({ queues, capacities: { warehouse: { limit: 100, shares } } });
    const borrowed = await mapLimited(Array(100).keys(), 8, () =>
      granted(ann, { queue: 'REFLECTION_LARGE' }),
    );
    for (const queue of Object.keys(shares)) {
      const [waiter] = await flood(ann, 35, { queue });
      expect(waiter.reason).toBe(
        'capacities.warehouse.limit: the shared capacity may run 100 at once',
      );
    }
    await mapLimited(borrowed, 8, (lease) => release(ann, lease));
    const { body } = await ann.get('/v1/queues');
    expect(Object.fromEntries(body.queues.map(({ name, running }) => [name, running]))).toEqual(
      shares,
    );
  });

  it("holds a queue in a capacity to its own limit, and lets another's newcomer past its waiters", async () => {
    const queues = { q: { limit: 2, direct: true }, r: { limit: 9, direct: true } };
    const { ann, proxy } = await start({
      queues,
      capacities: { c: { limit: 5, shares: { q: 1, r: 9 } } },
    });
    await inTurn(2, () => granted(ann));
    expect((await queued(ann)).reason).toBe('queues.q.limit: the queue may run 2 at once');
    expect(await requestsOf(proxy, () => granted(ann, { queue: 'r' }))).toHaveLength(2);
  });

  it.each([0, 2, 15])(
    'refuses past a maxQueued of %i, and takes the same job when there is room',
    async (maxQueued) => {
      const { ann } = await start(oneQueue({ limit: 1, maxQueued }));
      const holder = await granted(ann);
      await inTurn(maxQueued, () => queued(ann));
      expect(await ask(ann, { jobId: 'j' })).toMatchObject({
        status: 429,
        headers: { 'retry-after': '1' },
        body: { code: 'queue-full' },
      });
      await release(ann, holder);
      expect((await ask(ann, { jobId: 'j' })).status).toBe(maxQueued === 0 ? 200 : 202);
    },
  );

  it('keeps to maxQueued when many arrive at once', async () => {
    const { ann } = await start(oneQueue({ limit: 1, maxQueued: 15 }));
    await granted(ann);
    const replies = await atOnce(30, () => ask(ann));
    expect(replies.filter(({ status }) => status === 202)).toHaveLength(15);
    expect(await totals(ann)).toMatchObject({ queued: 15 });
  });

  it('grants everything while a queue is not enforced, and notes what would have waited', async () => {
    const settings = { limit: 2, perUserLimit: 1 };
    const { ann, bob, as, admin } = await start(oneQueue({ ...settings, enforce: false }));
    const leases = [await granted(ann), await granted(ann), await granted(bob)];
    const notes = [undefined, 'queues.q.perUserLimit', 'queues.q.limit'];
    expect(leases.map(({ wouldWaitFor }) => wouldWaitFor)).toEqual(notes);
    expect((await holders(admin)).map(({ wouldWaitFor }) => wouldWaitFor)).toEqual(notes);
    await putConfig(admin, oneQueue(settings));
    await queued(as('cy'));
    expect(await states(admin, leases)).toEqual(['granted', 'granted', 'granted']);
  });
});

describe('on call', () => {
  it('a pause stops grants, survives a change of configuration, and keeps the order', async () => {
    const { ann, admin } = await start(oneQueue({ limit: 1 }));
    const [holder, first, second] = [await granted(ann), await queued(ann), await queued(ann)];
    expect((await admin.post('/v1/queues/q/pause', { reason: 'upgrade' })).body).toMatchObject({
      paused: true,
      running: 1,
      queued: 2,
    });
    await release(ann, holder);
    await putConfig(admin, oneQueue({ limit: 2 }));
    const third = await queued(ann);
    expect((await renew(ann, first)).body).toMatchObject({
      position: 1,
      reason: 'queues.q is paused: upgrade',
    });
    expect((await admin.post('/v1/queues/q/resume')).body).toMatchObject({
      paused: false,
      running: 2,
    });
    expect(await states(ann, [first, second, third])).toEqual(['granted', 'granted', 'queued']);
  });

  it('a revoked lease keeps its slot until it is released, unless by force', async () => {
    const { ann, admin } = await start(oneQueue({ limit: 2 }));
    const [gentle, forced] = await inTurn(2, () => granted(ann));
    const waiters = await inTurn(2, () => queued(ann));
    const revoke = (lease, body) => admin.post(`/v1/leases/${lease.leaseId}/revoke`, body);
    await revoke(gentle, { reason: 'too costly' });
    expect((await renew(ann, gentle)).body).toMatchObject({
      code: 'revoked',
      detail: expect.stringContaining('too costly'),
    });
    expect(await states(ann, waiters)).toEqual(['queued', 'queued']);
    await revoke(forced, { force: true });
    expect(await states(ann, [forced, ...waiters])).toEqual(['revoked', 'granted', 'queued']);
    await release(ann, gentle);
    expect(await states(ann, waiters)).toEqual(['granted', 'granted']);
  });

  it.each([0, 10])('a revoked waiter leaves the line at once (lookahead %i)', async (lookahead) => {
    const { ann, admin } = await start(oneQueue({ limit: 1, lookahead }));
    const [, waiter] = [await granted(ann), await queued(ann)];
    await admin.post(`/v1/leases/${waiter.leaseId}/revoke`);
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 0 });
    expect(await states(ann, [waiter])).toEqual(['revoked']);
  });
});

import { describe, expect, it } from 'vitest';
import { configSchema } from '../../shared/config/config.ts';
import { parse } from '../../shared/core/parse.ts';
import { gateWrite, matching, requestsOf } from '../support/store-faults.ts';
import {
  ask,
  atOnce,
  granted,
  inTurn,
  oneQueue,
  putConfig,
  queued,
  release,
  renew,
  states,
  totals,
} from './lease-calls.ts';
import { meanSlots, playScenario } from './scenario.ts';
import { startServer, startTwoServers } from './start-servers.ts';

const flow = (name, count, atMs, request) => ({
  name,
  count,
  atMs,
  runMs: 1000,
  request: { user: name, ...request },
});

describe('a wide lease', () => {
  it('takes all of its slots or none, in one write, and nothing passes it', async () => {
    const { ann, bob, admin, proxy } = await startTwoServers({ limit: 4 });
    let holder;
    const requests = await requestsOf(proxy, async () => {
      holder = await granted(ann, { slots: 3 });
    });
    const [wide, narrow] = [await queued(ann, { slots: 3 }), await queued(bob)];
    expect(matching(requests, gateWrite)).toHaveLength(1);
    expect(wide).toMatchObject({
      slots: 3,
      reason: expect.stringMatching(/may run 4 at once, and this query takes 3$/),
    });
    expect(await totals(ann)).toMatchObject({ running: 3, queued: 2 });
    const { leases } = (await admin.get('/v1/queues/q/leases')).body;
    expect(leases.map(({ slots, position }) => [slots, position])).toEqual([
      [3, undefined],
      [3, 1],
      [1, 2],
    ]);

    const { granted: woken } = (await release(ann, holder)).body;
    expect(woken.map(({ wakeKey }) => wakeKey)).toEqual([wide.wakeKey, narrow.wakeKey]);
  });

  it('takes its width from a memory budget, and is refused past what the limits can give', async () => {
    const { ann } = await startTwoServers({ limit: 8, perUserLimit: 6, memoryPerSlotBytes: 1000 });
    expect((await granted(ann, { memoryBytes: 2001 })).slots).toBe(3);
    expect((await granted(ann, { memoryBytes: 1, slots: 2 })).slots).toBe(2);
    expect((await queued(ann, { slots: 2 })).heldBy).toEqual({ kind: 'user', name: 'q', limit: 6 });
    expect(await ask(ann, { memoryBytes: 7000 })).toMatchObject({
      status: 400,
      body: { detail: 'memoryBytes: 7000 takes 7 slots of q, and queues.q.perUserLimit allows 6.' },
    });
  });

  it.each([0, 10])(
    'ends with the reason once a limit is below its width (lookahead %i)',
    async (lookahead) => {
      const { ann, bob, admin } = await startTwoServers({ limit: 4, lookahead });
      const holder = await granted(ann, { slots: 4 });
      const [wide, narrow] = [await queued(ann, { slots: 4 }), await queued(bob)];
      await putConfig(admin, oneQueue({ limit: 3, lookahead }));
      expect(await states(ann, [holder])).toEqual(['granted']);
      await release(ann, holder);
      expect(await states(bob, [narrow])).toEqual(['granted']);
      expect((await renew(ann, wide)).body.detail).toMatch(
        /takes 4 slots, and a change of limits has left q 3/,
      );
    },
  );

  it('cannot be released, or taken again, under another width', async () => {
    const { ann } = await startTwoServers({ limit: 4 });
    const lease = await granted(ann, { jobId: 'j', slots: 3 });
    await release(ann, { leaseId: lease.leaseId.replace('0x3', '0') });
    expect(await granted(ann, { jobId: 'j', slots: 1 })).toMatchObject({ leaseId: lease.leaseId });
    expect(await totals(ann)).toMatchObject({ running: 3 });
  });

  it('renews its fillers too, which the first release takes for entries', async () => {
    const { ann, clock, store } = await startTwoServers({ limit: 4 });
    const lease = await granted(ann, { slots: 3 });
    clock.advance(20_000);
    await renew(ann, lease);
    const stamps = Object.values((await store.items()).find(({ pk }) => pk === 'gate#q').entries);
    expect([stamps.length, new Set(stamps).size]).toEqual([3, 1]);
  });

  it("is granted by the release that makes room under its user's cap", async () => {
    const { ann } = await startTwoServers({ limit: 10, perUserLimit: 10 });
    const holders = await inTurn(10, () => granted(ann));
    const wide = await queued(ann, { slots: 5 });
    const replies = await inTurn(5, (i) => release(ann, holders[i]));
    expect(replies[4].body.granted).toMatchObject([{ wakeKey: wide.wakeKey }]);
  });

  it('is reclaimed whole, at the greatest width and in the greatest gate', async () => {
    const { ann, clock, cleanUp, store } = await startTwoServers({
      limit: 200,
      lookahead: 100,
      perUserLimit: 300,
    });
    await inTurn(7, () => ask(ann, { slots: 50 }));
    clock.advance(32_000);
    await cleanUp();
    const gate = (await store.items()).find(({ pk }) => pk === 'gate#q');
    expect([gate.entries, Object.keys(gate).filter((name) => name.startsWith('u:'))]).toEqual([
      {},
      [],
    ]);
  });

  it.each([
    ['its queue', oneQueue({ limit: 8, fairShare: true })],
    [
      "its queue's limit in a capacity",
      oneQueue({ limit: 8 }, { capacities: { all: { limit: 20, shares: { q: 1 } } } }),
    ],
    [
      'a nested capacity',
      {
        queues: { q: { limit: 8, direct: true }, wide: { limit: 8, direct: true } },
        capacities: {
          all: { limit: 20, shares: { inner: 1 } },
          inner: { limit: 8, shares: { q: 1, wide: 1 } },
        },
      },
    ],
  ])('is not starved by a stream of narrow ones at %s', async (_limit, config) => {
    const queue = config.queues.wide ? 'wide' : 'q';
    const narrow = Array.from({ length: 30 }, (_, i) =>
      flow(`user-${i % 3}`, 4, 500 * i, { queue: 'q' }),
    );
    const runs = await playScenario({
      config,
      flows: [
        flow('user-0', 8, 0, { queue: 'q' }),
        ...narrow,
        flow('wide', 1, 100, { queue, slots: 8 }),
      ],
      untilDone: 'wide',
    });
    const wide = runs.find((run) => run.flow === 'wide');
    expect(wide.fromMs - wide.arrivedMs).toBeLessThan(3500);
  });
});

describe('nested capacities', () => {
  const direct = { limit: 100, direct: true };
  const tree = (all, team) => ({
    queues: { a: direct, b: direct, c: direct },
    capacities: {
      all: { limit: all, shares: { team: 3, c: 1 } },
      team: { limit: team, shares: { a: 2, b: 1 } },
    },
  });

  it('hold a waiter at the level that is full, and name it', async () => {
    const { ann, admin } = await startServer(tree(3, 2));
    const first = await granted(ann, { queue: 'a' });
    await granted(ann, { queue: 'b' });
    const inner = await queued(ann, { queue: 'b' });
    await granted(ann, { queue: 'c' });
    expect([inner.reason, (await queued(ann, { queue: 'c' })).heldBy]).toEqual([
      'capacities.team.limit: the shared capacity may run 2 at once',
      { kind: 'capacity', name: 'all', limit: 3 },
    ]);
    expect((await totals(admin, 'a')).capacities).toEqual([
      { name: 'team', limit: 2, running: 2, weight: 3 },
      { name: 'all', limit: 3, running: 3 },
    ]);
    await release(ann, first);
    expect(await states(ann, [inner])).toEqual(['granted']);
  });

  it('let no burst past an inner limit, and leave none of its slots idle', async () => {
    const { ann, another } = await startServer(tree(50, 5));
    const callers = [ann, (await another()).ann];
    const replies = await atOnce(12, (i) => ask(callers[i % 2], { queue: i % 3 ? 'a' : 'b' }));
    const now = await states(
      ann,
      replies.map(({ body }) => body),
    );
    expect(now.filter((state) => state === 'granted')).toHaveLength(5);
  });

  it('share by the weights at each level', async () => {
    const flows = ['a', 'b', 'c'].map((queue) => flow(queue, 80, 0, { queue }));
    const runs = await playScenario({ config: tree(12, 12), flows, untilMs: 8000 });
    const slots = flows.map(({ name }) => Math.round(meanSlots(runs, name, 3000, 8000)));
    expect(slots).toEqual([6, 3, 3]);
  });

  it('take the greatest tree, with its longest writes', async () => {
    const names = Array.from({ length: 32 }, (_, i) => `q${i}`);
    const { ann, admin } = await startServer({
      queues: Object.fromEntries(
        names.map((name) => [name, { ...direct, fairShare: true, perUserLimit: 60 }]),
      ),
      capacities: {
        all: { limit: 200, shares: { team: 1 } },
        team: { limit: 0, shares: Object.fromEntries(names.map((name) => [name, 1])) },
      },
    });
    const { body: config } = await admin.get('/v1/config');
    await inTurn(32, (i) => queued(ann, { queue: names[i] }));
    const capacities = {
      ...config.capacities,
      team: { ...config.capacities.team, limit: 150 },
    };
    expect((await putConfig(admin, { ...config, capacities })).status).toBe(200);
    await granted(ann, { queue: 'q0', slots: 50 });
    expect((await totals(admin, 'q0')).capacity.running).toBe(82);
  });

  it.each([
    [{ x: { y: 1 }, y: { x: 1 } }, 'capacities.x: it is inside itself'],
    [
      { x: { z: 1 }, y: { z: 1 }, z: { SMALL: 1 } },
      'capacities.y.shares.z: this capacity already draws on x',
    ],
    [
      { v: { w: 1 }, w: { x: 1 }, x: { y: 1 }, y: { z: 1 }, z: { SMALL: 1 } },
      'capacities.z: capacities nest at most 4 deep',
    ],
  ])('are refused unless they are trees: %j', (shares, cause) => {
    const capacities = Object.fromEntries(
      Object.entries(shares).map(([name, each]) => [name, { limit: 1, shares: each }]),
    );
    expect(() => parse(configSchema, { capacities })).toThrow(cause);
  });
});

describe("a cap on each user's waiters", () => {
  it('refuses that user alone, at any priority, until one of theirs has gone', async () => {
    const rules = [{ name: 'urgent', when: { tag: 'urgent' }, priority: 5 }];
    const { ann, bob, proxy } = await startServer(
      oneQueue({ limit: 1, maxQueued: 4, maxQueuedPerUser: 2 }, { rules }),
    );
    await granted(ann);
    const [first] = [await queued(ann), await queued(ann, { tag: 'urgent' })];
    const requests = await requestsOf(proxy, async () => {
      expect((await ask(ann, { tag: 'urgent' })).body).toMatchObject({
        code: 'queue-full',
        detail: expect.stringContaining('maxQueuedPerUser'),
      });
    });
    expect(matching(requests, 'ticket.put')).toEqual([]);
    await inTurn(2, () => queued(bob));
    await release(ann, first);
    await queued(ann);
  });

  it('counts the live ones behind a dead one', async () => {
    const { ann, clock } = await startTwoServers({ limit: 1, maxQueuedPerUser: 2 });
    await granted(ann);
    await queued(ann, { ttlSeconds: 2 });
    clock.advance(3500);
    await inTurn(2, () => queued(ann));
    expect((await ask(ann)).body.code).toBe('queue-full');
  });

  it('keeps the first of a burst', async () => {
    const { ann } = await startTwoServers({ limit: 1, maxQueuedPerUser: 3 });
    await granted(ann);
    const replies = await atOnce(12, () => ask(ann));
    const waiting = replies.filter(({ status }) => status === 202).length;
    expect([waiting >= 3 && waiting < 6, (await totals(ann)).queued]).toEqual([true, waiting]);
  });
});

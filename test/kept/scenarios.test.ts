import { describe, expect, it, vi } from 'vitest';
import { inspectLease } from '../../shared/admission/leases/inspect-lease.ts';
import { maxClasses } from '../../shared/api/sync-routes.ts';
import { ownLease } from '../../shared/jobs/lease-id.ts';
import { admin, onSite, plain, small, warmGateway } from './virtual-site.ts';

const callsOf = ({ calls }) => calls.sync + calls.alone;
const pause = (site) =>
  site.ask(({ liveConfig }) => liveConfig.pause({ queue: 'SMALL', by: 'ann' }));

describe('keeping only where it pays', () => {
  it('makes no call of its own for one query a second', () =>
    onSite(small(4), async (site) => {
      const gateway = site.gateway();
      site.closedLoop(gateway, 1, 10, () => ({ thinkMs: 1000 }));
      await site.sleep(30_000);
      expect(gateway.calls.sync).toBe(0);
    }));

  it('gives an idle slot to a waiter within half a second, and back to the queue within five', () =>
    onSite(small(2), async (site) => {
      const gateway = await warmGateway(site);
      expect((await site.query(site.gateway(), 1, plain())).waitMs).toBeLessThan(500);
      await site.sleep(5000);
      expect(await site.totals()).toMatchObject({ running: 0, keptIdle: undefined });
      await site.sleep(1000);
      const calls = callsOf(gateway);
      await site.sleep(60_000);
      expect(callsOf(gateway)).toBe(calls);
    }));

  it('counts an idle slot as taken, for a caller that may not wait', () =>
    onSite(small(1), async (site) => {
      const gateway = await warmGateway(site);
      await site.query(gateway, 1);
      await site.query(site.gateway(), 1, { ...plain(), queueTimeoutSeconds: 0 });
      expect(site.refusals).toEqual(['queue-timeout']);
    }));
});

describe("a queue's settings", () => {
  it('stops starting queries within a second of a pause, and keeps its waiters for the resume', () =>
    onSite(small(50), async (site) => {
      site.closedLoop(site.gateway(), 5, 20);
      await site.sleep(2000);
      await pause(site);
      await site.sleep(1100);
      expect((await site.measure(20_000, 50)).runs).toEqual([]);
      expect(await site.totals()).toMatchObject({ running: 0, queued: 5 });
      await site.ask(({ liveConfig }) => liveConfig.resume('SMALL'));
      expect((await site.measure(500, 50)).runs.length).toBeGreaterThan(5);
      expect(site.refusals).toEqual([]);
    }));

  it('stops within 5 s of a pause that it cannot hear of', () =>
    onSite(small(50), async (site) => {
      const gateway = site.gateway();
      site.closedLoop(gateway, 5, 20);
      await site.sleep(2000);
      gateway.cutOff(60_000);
      await pause(site);
      await site.sleep(5000);
      expect((await site.measure(20_000, 50)).runs).toEqual([]);
      expect(new Set(site.refusals)).toEqual(new Set(['unavailable']));
    }));

  it('starts nothing after a limit is lowered until those that run fit', () =>
    onSite(small(4), async (site) => {
      const gateway = await warmGateway(site);
      site.closedLoop(gateway, 1, 20);
      await site.sleep(100);
      const long = [1, 2].map(() => site.query(gateway, 6000));
      await site.sleep(100);
      await site.configure(small(2));
      await site.sleep(1100);
      expect((await site.measure(4000, 2)).runs).toEqual([]);
      await Promise.all(long);
      expect((await site.measure(1000, 2)).runs).not.toEqual([]);
    }));

  it('routes its waiters again when the rules change', () =>
    onSite(small(1), async (site) => {
      const gateway = await warmGateway(site);
      const [, moved, rejected] = ['first', 'moves', 'bad'].map((label) =>
        site.query(gateway, 3000, { label }),
      );
      const rules = [
        { name: 'move', when: { label: 'moves' }, queue: 'LARGE' },
        { name: 'no', when: { label: 'bad' }, reject: 'No.' },
      ];
      await site.configure({ ...small(1, { lookahead: 3 }), rules });
      expect((await moved).lease).toMatchObject({ queue: 'LARGE', rule: 'move' });
      expect([await rejected, site.refusals]).toEqual([undefined, ['rejected-by-rule']]);
    }));

  it('starts a waiter whose record pins it to a queue that has begun to count users', () =>
    onSite(small(1), async (site) => {
      const gateway = await warmGateway(site);
      const [, pinned] = [1, 2].map(() => site.query(gateway, 3000));
      await site.sleep(2000);
      const rules = [{ name: 'move', when: {}, queue: 'LARGE' }];
      await site.configure({ ...small(1, { fairShare: true }), rules });
      expect((await Promise.race([pinned, site.sleep(6000)]))?.lease.queue).toBe('SMALL');
    }));

  it('makes no more classes than a call may list, when a long line is parted by user', () =>
    onSite(small(1), async (site) => {
      const parted = {};
      const tamper = (request, send) => {
        if (!(request.slots?.classes.length > 1)) return send(request);
        parted.classes = request.slots.classes.length;
        return new Promise(() => {});
      };
      const gateway = await warmGateway(site, { tamper });
      void site.query(gateway, 5000);
      for (let user = 0; user < maxClasses + 9; user++) site.query(gateway, 1, { user: `${user}` });
      await site.configure(small(1, { fairShare: true }));
      await site.sleep(700);
      expect(parted.classes).toBe(maxClasses);
    }));

  it('finishes closing when a new rule rejects its last waiters', () =>
    onSite(small(1), async (site) => {
      const gateway = await warmGateway(site);
      await pause(site);
      await site.sleep(500);
      for (const _ of Array(3)) void site.query(gateway, 1);
      const closed = gateway.keeper.close().then(() => 'closed');
      await site.configure({ ...small(1), rules: [{ name: 'no', when: {}, reject: 'No.' }] });
      expect(await Promise.race([closed, site.sleep(10_000)])).toBe('closed');
      expect(site.refusals).toEqual(Array(3).fill('rejected-by-rule'));
    }));

  it('holds to maxRunSeconds, the queue timeout and maxQueued', () =>
    onSite(small(1), async (site) => {
      const gateway = await warmGateway(site);
      await site.configure(small(1, { maxRunSeconds: 4, queueTimeoutSeconds: 2, maxQueued: 2 }));
      await site.sleep(500);
      const [first] = [1, 2, 3, 4].map(() => site.query(gateway, 60_000));
      await site.sleep(1900);
      expect(site.refusals).toEqual(['queue-full']);
      await site.sleep(200);
      expect(site.refusals).toEqual(['queue-full', 'queue-timeout', 'queue-timeout']);
      const { loss, at, endedAt } = await first;
      expect([loss, Math.round((endedAt - at) / 100)]).toEqual(['runtime-exceeded', 40]);
      await gateway.keeper.close();
      const endings = site.records().map(({ lease0 }) => lease0.gateway && lease0.ending.code);
      expect(endings.filter(Boolean).sort()).toEqual([
        'queue-full',
        'queue-timeout',
        'queue-timeout',
        'runtime-exceeded',
      ]);
    }));

  it("sets no timer past Node's limit, which would fire at once, for a timeout of 30 days", () =>
    onSite(small(1, { queueTimeoutSeconds: 30 * 86_400 }), async (site) => {
      const gateway = await warmGateway(site);
      const after = vi.spyOn(gateway.clock, 'after');
      await pause(site);
      await site.sleep(500);
      for (const _ of Array(9)) void site.query(gateway, 1);
      await site.sleep(40_000);
      expect(Math.max(...after.mock.calls.map(([ms]) => ms))).toBeLessThan(2 ** 31);
    }));

  it('refuses to move a queue in which a gateway keeps an idle slot', () =>
    onSite(small(2), async (site) => {
      await warmGateway(site);
      const capacities = { all: { limit: 2, shares: { SMALL: 1 } } };
      await expect(site.configure({ ...small(2), capacities })).rejects.toThrow('queue-busy');
    }));
});

describe('beside limits inside a gate', () => {
  const inAll = (queues, shares, inner) => ({
    queues,
    capacities: { all: { limit: 8, shares }, ...(inner && { inner }) },
  });

  it.each([
    ["a user's cap", small(8, { perUserLimit: 4 })],
    ["a queue's limit in a capacity", inAll({ SMALL: { limit: 4 } }, { SMALL: 1 })],
    [
      'a nested capacity',
      inAll({ SMALL: { limit: 8 } }, { inner: 1 }, { limit: 4, shares: { SMALL: 1 } }),
    ],
  ])('gives way to a wide waiter that needs the slots of two gateways under %s', (_, config) =>
    onSite(config, async (site) => {
      for (const gateway of [site.gateway(), site.gateway()]) site.closedLoop(gateway, 2, 50);
      await site.sleep(2000);
      const wide = site.query(site.gateway(), 1, { slots: 4 });
      expect((await Promise.race([wide, site.sleep(3000)]))?.lease.queue).toBe('SMALL');
    }),
  );

  it.each([
    ["another user's cap", small(8, { perUserLimit: 4, maxQueued: 2 }), { user: 'hog' }],
    [
      'another capacity',
      inAll(
        { SMALL: { limit: 8, maxQueued: 0 }, LARGE: { limit: 8 } },
        { SMALL: 1, inner: 1 },
        { limit: 4, shares: { LARGE: 1 } },
      ),
      { expectedSeconds: 60 },
    ],
  ])('refuses nobody while a slot is free, and others wait for %s', (_, config, request) =>
    onSite(config, async (site) => {
      const other = site.gateway();
      for (let count = 0; count < 6; count++) {
        void site.query(other, 60_000, { ...plain(), ...request });
        await site.sleep(100);
      }
      site.closedLoop(site.gateway(), 3, 20);
      const { runs } = await site.measure(2000, 8);
      expect(site.refusals).toEqual([]);
      expect(runs.filter(({ lease }) => !lease.isAlone).length).toBeGreaterThan(100);
    }),
  );
});

describe('faults', () => {
  it('frees no running slot when every earlier call lands again', () =>
    onSite(small(2), async (site) => {
      const repeats = [];
      const tamper = (request, send) => repeats.push(() => send(request)) && send(request);
      const gateway = await warmGateway(site, { tamper });
      await site.query(site.gateway(), 1, plain());
      const long = [1, 2].map(() => site.query(gateway, 8000));
      await site.sleep(500);
      const waiter = site.query(site.gateway(), 1, plain());
      for (const repeat of [...repeats]) await repeat();
      expect((await Promise.all([...long, waiter])).map(({ loss }) => loss)).toEqual([
        undefined,
        undefined,
        undefined,
      ]);
      expect(site.mostAtOnce).toBe(2);
    }));

  it('starts nothing on a slot that expired during a stall, before any timer has fired', () =>
    onSite(small(1), async (site) => {
      const gateway = await warmGateway(site, { ttlSeconds: 2 });
      gateway.stall(3500);
      const other = site.query(site.gateway(), 3000, plain());
      await site.sleep(3499);
      const next = await site.query(gateway, 1);
      expect(next.at).toBeGreaterThanOrEqual((await other).endedAt);
    }));

  it("leaves a long query's record to its gateway, and ends it once that has died", () =>
    onSite(small(2), async (site) => {
      const gateway = await warmGateway(site);
      const { leaseId } = await gateway.keeper.acquire({});
      const inspect = () =>
        site.ask(({ stores }) => inspectLease(stores, ownLease(admin, leaseId)));
      const sweepLater = () => site.sleep(70_000).then(() => site.ask(({ sweep }) => sweep()));
      expect((await sweepLater()).recordsEnded).toBe(0);
      expect((await inspect()).state).toBe('granted');
      gateway.die();
      expect(await sweepLater()).toMatchObject({ recordsEnded: 1, entriesReclaimed: 1 });
      await expect(inspect()).rejects.toThrow('lease-expired');
    }));

  it('hears of a revocation with no read of the records of other queries', () =>
    onSite(small(30), async (site) => {
      const gateway = await warmGateway(site);
      const queries = Array.from({ length: 20 }, () => site.query(gateway, 20_000));
      await site.sleep(5000);
      const { table } = site.world;
      const [get, read] = [table.get.bind(table), new Set()];
      table.get = (key) => {
        if (key.pk.startsWith('job#')) read.add(key.sk);
        return get(key);
      };
      const { leaseId, jobId } = site.runs.at(-1).lease;
      const revokedAt = site.now();
      await site.ask(({ leases }) => leases.revoke(admin, leaseId, { force: false }));
      const first = await Promise.race(queries);
      expect([first.loss, [...read]]).toEqual(['revoked', [jobId]]);
      expect(first.endedAt - revokedAt).toBeLessThan(5100);
    }));

  it('frees by force the slot of a query that got its record while it waited', () =>
    onSite(small(1), async (site) => {
      const gateway = await warmGateway(site);
      const queries = [2500, 60_000].map((runMs) => site.query(gateway, runMs));
      await site.sleep(6000);
      gateway.stall(10_000);
      const { leaseId } = site.runs.at(-1).lease;
      await site.ask(({ leases }) => leases.revoke(admin, leaseId, { force: true }));
      expect((await site.query(site.gateway(), 1, plain())).waitMs).toBeLessThan(100);
      expect((await queries[1]).loss).toBe('revoked');
    }));

  it('logs every query once, through an outage', () =>
    onSite(small(4), async (site) => {
      const gateway = await warmGateway(site);
      const stop = site.closedLoop(gateway, 2, 100);
      await site.sleep(18_000);
      gateway.cutOff(8000);
      await site.sleep(10_000);
      await stop();
      await gateway.keeper.close();
      const logged = [...gateway.batches.values()].flatMap(({ queries }) => queries);
      expect(logged.length).toBe(site.runs.filter(({ lease }) => !lease.isAlone).length);
    }));

  it('goes on with the slots that it had through an outage, if told to, and then takes real ones', () =>
    onSite(small(3), async (site) => {
      const gateway = await warmGateway(site, { duringOutage: 'keep-running' });
      site.closedLoop(gateway, 10, 100);
      await site.sleep(2000);
      gateway.cutOff(60_000);
      expect((await site.measure(60_000, 3)).slotUsePercent).toBeGreaterThan(99);
      await site.sleep(3000);
      expect(await site.totals()).toMatchObject({ running: 3, queued: 7 });
      expect([site.mostAtOnce, site.refusals]).toEqual([3, []]);
    }));

  it('runs one at a time through an outage, if told to, in a queue where it had no slot', () =>
    onSite(small(3), async (site) => {
      const gateway = site.gateway({ duringOutage: 'keep-running' });
      await site.query(gateway, 1);
      gateway.cutOff(60_000);
      await Promise.all([1, 2, 3].map(() => site.query(gateway, 2000)));
      expect([site.runs.length, site.mostAtOnce]).toEqual([4, 1]);
    }));
});

import { describe, expect, it } from 'vitest';
import { inspectLease } from '../../shared/admission/leases/inspect-lease.ts';
import { ownLease } from '../../shared/jobs/lease-id.ts';
import { admin, onSite } from './virtual-site.ts';

const small = (limit, settings = {}) => ({ queues: { SMALL: { limit, ...settings } } });
const plain = () => ({ alone: true });
const callsOf = ({ calls }) => calls.sync + calls.alone;
const pause = (site) =>
  site.ask(({ liveConfig }) => liveConfig.pause({ queue: 'SMALL', by: 'ann' }));

/** A gateway that has just run enough queries to be keeping slots. */
async function warmGateway(site, options = {}, request = {}) {
  const gateway = site.gateway(options);
  await Promise.all(Array.from({ length: 20 }, () => site.query(gateway, 1, request)));
  site.mostAtOnce = 0;
  site.refusals.length = 0;
  return gateway;
}

describe('under load', () => {
  it('keeps its local line at ten times what the queue can serve, within its budget of records, and recovers', () =>
    onSite(small(4), async (site) => {
      const gateway = await warmGateway(site);
      const before = { ...gateway.calls, records: site.records().length };
      const flood = await site.measure(site.openLoop(gateway, 2000, 3000, 20), 4);
      expect(flood.slotUsePercent).toBeGreaterThan(95);
      expect(gateway.calls.alone).toBe(before.alone);
      expect(gateway.calls.sync - before.sync).toBeLessThan(100);
      expect((await site.totals()).queued).toBeGreaterThan(3000);

      await site.openLoop(gateway, 20, 37_000, 20);
      expect(site.records().length - before.records).toBeLessThanOrEqual(50 + 5 * 41);
      const calm = await site.measure(site.openLoop(gateway, 20, 3000, 20), 4);
      expect(calm.waitMs(0.9)).toBe(0);
    }));

  it('serves the busiest gateway as soon as the idlest', () =>
    onSite({ servers: 60, ...small(8) }, async (site) => {
      const gateways = [160, 80, 40, 20].map((callers) => {
        const gateway = site.gateway();
        site.closedLoop(gateway, callers, 50);
        return gateway;
      });
      await site.sleep(4000);
      const { waitMs, slotUsePercent } = await site.measure(6000, 8);
      const medians = gateways.map((each) => waitMs(0.5, ({ gateway }) => gateway === each));
      expect(Math.max(...medians) - Math.min(...medians)).toBeLessThan(1000);
      expect(slotUsePercent).toBeGreaterThan(90);
      expect(site.mostAtOnce).toBe(8);
    }));

  it.each([0, 48])(
    'lets a plain caller in, though its own asks are ahead (lookahead %i)',
    (lookahead) =>
      onSite(small(4, { lookahead }), async (site) => {
        site.closedLoop(site.gateway(), 200, 50);
        await site.sleep(4000);
        site.closedLoop(site.gateway(), 1, 50, plain);
        const { waitMs } = await site.measure(9000, 4);
        const [ofPlain, ofAll] = [waitMs(1, ({ alone }) => alone), waitMs(0.5)];
        expect(Math.abs(ofPlain - ofAll)).toBeLessThan(1500);
      }),
  );

  it('starts long queries in the order of their arrival, across gateways', () =>
    onSite(small(2), async (site) => {
      const gateways = [await warmGateway(site), await warmGateway(site)];
      const queries = [];
      for (const [index, which] of [0, 0, 0, 1, 1, 0, 1, 0, 1, 1].entries()) {
        queries.push(site.query(gateways[which], 6000 + 400 * (index % 2), { label: `${index}` }));
        await site.sleep(index < 2 ? 100 : 1100);
      }
      const starts = (await Promise.all(queries)).map(({ at }) => at);
      expect(starts).toEqual(starts.toSorted());
    }));

  it('gives way to a higher priority at once', () =>
    onSite(
      { ...small(2), rules: [{ name: 'urgent', when: { tag: 'u' }, priority: 5 }] },
      async (site) => {
        site.closedLoop(site.gateway(), 100, 50);
        await site.sleep(3000);
        site.closedLoop(site.gateway(), 1, 50, () => ({ alone: true, tag: 'u', thinkMs: 300 }));
        expect((await site.measure(5000, 2)).waitMs(1, ({ alone }) => alone)).toBeLessThan(600);
      },
    ));

  it("shares a capacity with another queue's gateway by their weights", () =>
    onSite({ capacities: { all: { limit: 8, shares: { SMALL: 3, LARGE: 1 } } } }, async (site) => {
      site.closedLoop(site.gateway(), 200, 100);
      site.closedLoop(site.gateway(), 200, 100, () => ({ cost: 1e9 }));
      await site.sleep(4000);
      const { runs } = await site.measure(5000, 8);
      const share = runs.filter(({ lease }) => lease.queue === 'SMALL').length / runs.length;
      expect(share).toBeCloseTo(0.75, 1);
    }));

  it("stays within the default deployment's rate limit, with twelve busy gateways", () =>
    onSite({ servers: 60, settings: { syncsPerSecond: 25 }, ...small(30) }, async (site) => {
      const gateways = Array.from({ length: 12 }, () => site.gateway());
      for (const gateway of gateways) site.closedLoop(gateway, 40, 100);
      await site.sleep(5000);
      const calls = () => gateways.reduce((sum, { calls }) => sum + calls.sync, 0);
      const before = calls();
      await site.sleep(6000);
      expect((calls() - before) / 6).toBeLessThanOrEqual(25);
    }));
});

describe('keeping only where it pays', () => {
  it('makes no call of its own for one query a second', () =>
    onSite(small(4), async (site) => {
      const gateway = site.gateway();
      site.closedLoop(gateway, 1, 10, () => ({ thinkMs: 1000 }));
      await site.sleep(30_000);
      expect(gateway.calls.sync).toBe(0);
    }));

  it('serves forty users with one query each as well as calls do, where the queue counts users', async () => {
    const slotUse = (alone) =>
      onSite(small(10, { fairShare: true }), async (site) => {
        site.closedLoop(site.gateway(), 40, 50, (n) => ({ user: `u${n}`, thinkMs: 20, alone }));
        await site.sleep(3000);
        return (await site.measure(4000, 10)).slotUsePercent;
      });
    const [kept, alone] = [await slotUse(false), await slotUse(true)];
    expect(kept).toBeGreaterThan(0.9 * alone);
  });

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

  it('refuses to move a queue in which a gateway keeps an idle slot', () =>
    onSite(small(2), async (site) => {
      await warmGateway(site);
      const capacities = { all: { limit: 2, shares: { SMALL: 1 } } };
      await expect(site.configure({ ...small(2), capacities })).rejects.toThrow('queue-busy');
    }));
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

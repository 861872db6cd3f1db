import { describe, expect, it } from 'vitest';
import { SluiceError, UnavailableError } from '../../clients/sdk/errors.ts';
import { admin, onSite, plain, small, warmGateway } from './virtual-site.ts';

const keepRunning = { duringOutage: 'keep-running' };

/** Options for a gateway whose calls for slots fail while `failure` is set. */
function failing() {
  const options = {
    ...keepRunning,
    tamper: (request, send) => (options.failure ? Promise.reject(options.failure) : send(request)),
  };
  return options;
}

describe('a gateway that keeps running through an outage', () => {
  it.for([400, 900, 1500, 7000])('holds to the limit at both edges, with runs of %s ms', (runMs) =>
    onSite(small(2), async (site) => {
      const gateway = site.gateway({ ...keepRunning, ttlSeconds: 10, retryForMs: 2000 });
      site.closedLoop(gateway, 5, runMs);
      await site.sleep(6000);
      gateway.cutOff(40_000);
      await site.sleep(20_000);
      const during = await site.measure(19_000, 2);
      await site.sleep(20_000);
      const after = await site.measure(20_000, 2);
      expect([site.mostAtOnce, site.refusals]).toEqual([2, []]);
      expect(Math.min(during.slotUsePercent, after.slotUsePercent)).toBeGreaterThan(85);
    }),
  );

  it('takes a slot for a query that outlasts the outage, and starts others beside it', () =>
    onSite(small(2), async (site) => {
      const gateway = site.gateway(keepRunning);
      await site.sleep(100);
      gateway.cutOff(10_000);
      void site.query(gateway, 60_000);
      await site.sleep(12_000);
      await Promise.all([1, 2, 3].map(() => site.query(gateway, 2000)));
      expect([site.running, site.mostAtOnce]).toEqual([1, 2]);
    }));

  it('does not take a second of failures for an outage', () =>
    onSite(small(1), async (site) => {
      const options = failing();
      const gateway = await warmGateway(site, options);
      await site.query(site.gateway(), 1, plain());
      void site.query(site.gateway(), 9000, plain());
      await site.sleep(500);
      site.closedLoop(gateway, 20, 10);
      await site.sleep(1000);
      options.failure = new UnavailableError('unavailable', 'The gate is contended.');
      await site.sleep(1000);
      options.failure = undefined;
      await site.sleep(2000);
      expect(site.mostAtOnce).toBe(1);
    }));

  it('has one slot for a whole queue, which its users take in turn', () =>
    onSite(small(3, { perUserLimit: 1 }), async (site) => {
      const gateway = site.gateway(keepRunning);
      await site.sleep(100);
      gateway.cutOff(60_000);
      site.closedLoop(gateway, 4, 500, (index) => ({ user: `user${index}` }));
      const { runs } = await site.measure(10_000, 1);
      expect([new Set(runs.map(({ options }) => options.user)).size, site.mostAtOnce]).toEqual([
        4, 1,
      ]);
    }));

  it('tells later arrivals that they wait, and holds to the timeout and maxQueued', () =>
    onSite(small(1, { queueTimeoutSeconds: 5, maxQueued: 2 }), async (site) => {
      const gateway = site.gateway(keepRunning);
      await site.sleep(100);
      gateway.cutOff(60_000);
      void site.query(gateway, 50_000);
      await site.sleep(10_000);
      const places = [];
      const onQueued = ({ position, reason }) => places.push(`${position} ${reason}`);
      for (const _ of [1, 2, 3]) void site.query(gateway, 1, { onQueued });
      await site.sleep(5100);
      expect(places).toEqual(['1 Sluice cannot be reached', '2 Sluice cannot be reached']);
      expect(site.refusals).toEqual(['queue-full', 'queue-timeout', 'queue-timeout']);
    }));

  it('stops a query before its slot expires if Sluice is there, and refuses to renew it', () =>
    onSite(small(1), async (site) => {
      const options = failing();
      const gateway = await warmGateway(site, options);
      const lease = await gateway.keeper.acquire({});
      options.failure = new SluiceError('throttled', 'Too many calls.');
      await site.sleep(lease.expiresInMs() - 1);
      expect(lease.signal.reason).toMatchObject({ code: 'lease-expired', cause: options.failure });
    }));
});

describe('a query that is slow to stop', () => {
  it.for(['revoked', 'runtime-exceeded'])('keeps its slot until its release, when %s', (code) =>
    onSite(small(1, { maxRunSeconds: 20 }), async (site) => {
      const gateway = await warmGateway(site, { ttlSeconds: 10 });
      const lease = await gateway.keeper.acquire({});
      await site.sleep(3000);
      if (code === 'revoked') {
        await site.ask(({ leases }) => leases.revoke(admin, lease.leaseId, { force: false }));
      }
      const next = site.query(site.gateway(), 1, plain());
      expect((await site.measure(60_000, 1)).runs).toEqual([]);
      expect(lease.signal.reason.code).toBe(code);
      await lease.release();
      expect(await next).toBeDefined();
    }),
  );
});

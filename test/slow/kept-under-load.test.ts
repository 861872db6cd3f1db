import { describe, expect, it } from 'vitest';
import { onSite, plain, small, warmGateway } from '../kept/virtual-site.ts';

describe('gateways that keep slots, under load', () => {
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

  it('serves the busiest gateway as soon as the others', () =>
    onSite({ servers: 60, ...small(10) }, async (site) => {
      const gateways = [120, 60, 30, 15].map((callers) => {
        const gateway = site.gateway();
        site.closedLoop(gateway, callers, 200);
        return gateway;
      });
      await site.sleep(8000);
      const { waitMs, slotUsePercent } = await site.measure(10_000, 10);
      const isBusiest = ({ gateway }) => gateway === gateways[0];
      const ratio = waitMs(0.5, isBusiest) / waitMs(0.5, (run) => !isBusiest(run));
      expect(Math.abs(ratio - 1)).toBeLessThan(0.2);
      expect(slotUsePercent).toBeGreaterThan(90);
      expect(site.mostAtOnce).toBe(10);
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
    onSite(small(6), async (site) => {
      for (const callers of [24, 16]) {
        site.closedLoop(site.gateway(), callers, (count) => 2000 + 300 * (count % 5));
      }
      await site.sleep(40_000);
      const { worstOvertakeMs, waitMs } = await site.measure(30_000, 6);
      expect(waitMs(0.5)).toBeGreaterThan(10_000);
      expect(worstOvertakeMs).toBeLessThan(1000);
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
});

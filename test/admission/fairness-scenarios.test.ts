import { describe, expect, it } from 'vitest';
import { oneQueue } from './lease-calls.ts';
import { meanSlots, playScenario } from './scenario.ts';

const flow = (name, count, atMs, runMs, request = {}) => ({
  name,
  count,
  atMs,
  runMs,
  request: { queue: 'q', user: name, ...request },
});
const of = (runs, name) => runs.filter((run) => run.flow === name);

describe('on a fake clock', () => {
  it("a capped user's 1,000 waiters do not hold up another user", async () => {
    const runs = await playScenario({
      config: oneQueue({ limit: 10, perUserLimit: 2 }),
      flows: [flow('flood', 1002, 0, 60_000), flow('other', 1, 2000, 100)],
      untilDone: 'other',
    });
    const [other] = of(runs, 'other');
    expect(other.fromMs - other.arrivedMs).toBeLessThan(100);
    expect(of(runs, 'flood')).toHaveLength(2);
  });

  const behindFlood = (settings, runMs) =>
    playScenario({
      config: oneQueue({ limit: 4, ...settings }),
      flows: [flow('flood', 1000, 0, runMs), flow('other', 10, 1200, 3000)],
      untilDone: 'other',
    });

  it.each([3000, 1000])(
    "with fair shares, 10 queries behind another's 1,000 (of %i ms) get about half the slots",
    async (runMs) => {
      const runs = await behindFlood({ fairShare: true }, runMs);
      const other = of(runs, 'other');
      const slots = meanSlots(runs, 'other', other[1].fromMs, other[9].fromMs);
      expect(slots).toBeGreaterThan(1.7);
      expect(slots).toBeLessThan(2.3);
      expect(of(runs, 'flood').length).toBeLessThan(60);
    },
  );

  it('without fair shares (the control), they wait behind all of them', async () => {
    const runs = await behindFlood({}, 20);
    const firstOther = runs.findIndex((run) => run.flow === 'other');
    // Those granted together may hear of it in another order.
    expect(firstOther).toBeGreaterThan(1000 - 4);
  });

  it('with fair shares, each of 200 users gets a turn before any gets a second', async () => {
    const users = Array.from({ length: 200 }, (_, i) => flow(`user-${i}`, 2, 500 + 3 * i, 40));
    const runs = await playScenario({
      config: oneQueue({ limit: 1, fairShare: true }),
      flows: [flow('first', 1, 0, 4000), ...users],
    });
    expect(new Set(runs.slice(1, 201).map((run) => run.flow)).size).toBe(200);
  });

  it('a higher priority is next, behind a line of 1,000', async () => {
    const runs = await playScenario({
      config: oneQueue(
        { limit: 2 },
        { rules: [{ name: 'urgent', when: { tag: 'urgent' }, queue: 'q', priority: 5 }] },
      ),
      flows: [flow('flood', 1000, 0, 6000), flow('urgent', 1, 2000, 10, { tag: 'urgent' })],
      untilDone: 'urgent',
    });
    expect(runs.map((run) => run.flow).slice(0, 3)).toEqual(['flood', 'flood', 'urgent']);
  });

  const shares = { SMALL: 30, LARGE: 30, REFLECTION_SMALL: 25, REFLECTION_LARGE: 15 };
  const warehouse = (limit) => ({
    queues: Object.fromEntries(Object.keys(shares).map((name) => [name, { limit, direct: true }])),
    capacities: { warehouse: { limit: 100, shares } },
  });

  it('a capacity that one queue has borrowed settles within a slot of 30/30/25/15', async () => {
    const flows = Object.keys(shares).map((queue, i) =>
      flow(queue, 200, i === 3 ? 0 : 1000, 10_000, { queue }),
    );
    const runs = await playScenario({ config: warehouse(1000), flows, untilMs: 30_000 });
    expect(meanSlots(runs, 'REFLECTION_LARGE', 1000, 4000)).toBeCloseTo(100);
    for (const [queue, share] of Object.entries(shares)) {
      expect(Math.abs(meanSlots(runs, queue, 18_000, 30_000) - share)).toBeLessThan(1);
    }
  });

  it('one busy queue gets all that its own limit allows', async () => {
    const flows = [flow('LARGE', 150, 0, 10_000, { queue: 'LARGE' })];
    const runs = await playScenario({ config: warehouse(70), flows, untilMs: 4000 });
    expect(meanSlots(runs, 'LARGE', 1000, 4000)).toBeCloseTo(70);
  });
});

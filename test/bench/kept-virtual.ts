import { onSite } from '../kept/virtual-site.ts';
import { fleetRunMs } from './workloads.ts';

const fleetMs = (count) => Math.round(fleetRunMs(count));

/** `callers` has a count for each gateway. */
const lines = {
  '200 ms, 20 slots, 1 gateway': { limit: 20, runMs: 200, callers: [60] },
  '200 ms, 20 slots, 4 gateways': { limit: 20, runMs: 200, callers: [15, 15, 15, 15] },
  '200 ms, 20 slots, split 8:4:2:1': { limit: 20, runMs: 200, callers: [32, 16, 8, 4] },
  '5 ms, 100 slots, split 8:4:2:1': {
    limit: 100,
    runMs: 5,
    callers: [320, 160, 80, 40],
    forMs: 4000,
  },
  '5 ms, 20 slots, 6,000 callers': { limit: 20, runMs: 5, callers: [3200, 1600, 800, 400] },
  'fleet mix, 20 slots': { limit: 20, runMs: fleetMs, callers: [15, 15, 15, 15], forMs: 120_000 },
};

/** Kept slots in the simulation's time, where work costs no processor and a hop takes 6 to 7 ms. */
export async function benchKeptVirtual() {
  const figures = {};
  for (const [name, line] of Object.entries(lines)) {
    figures[name] = {
      'gateways alone': await saturate(line, {}),
      'beside a plain caller': await saturate(line, { hasPlain: true }),
      'at the default rate limit': await saturate(line, { settings: { syncsPerSecond: 25 } }),
    };
  }
  return figures;
}

function saturate({ limit, runMs, callers, forMs = 15_000 }, { hasPlain, settings }) {
  return onSite({ servers: 60, settings, queues: { SMALL: { limit } } }, async (site) => {
    const gateways = callers.map(() => site.gateway());
    for (const [index, each] of gateways.entries()) site.closedLoop(each, callers[index], runMs);
    if (hasPlain) site.closedLoop(site.gateway(), 1, runMs, () => ({ alone: true, thinkMs: 100 }));
    await site.sleep(5000);
    const calls = () => gateways.reduce((sum, { calls }) => sum + calls.sync + calls.alone, 0);
    const callsBefore = calls();
    const { runs, slotUsePercent, perSecond, waitMs, worstOvertakeMs } = await site.measure(
      forMs,
      limit,
    );
    const medians = gateways.map((each) => waitMs(0.5, ({ gateway }) => gateway === each));
    // In strict order every caller has the same mean wait, which is then that of all.
    const strictOrderWaitMs = runs.reduce((sum, run) => sum + run.waitMs, 0) / runs.length;
    return {
      slotUsePercent,
      perSecond,
      callsPerSecond: (1000 * (calls() - callsBefore)) / forMs,
      strictOrderWaitMs,
      p99WaitMs: waitMs(0.99),
      worstGatewayMedianMs: Math.max(...medians),
      worstOvertakeMs,
      plainMedianMs: waitMs(0.5, ({ alone }) => alone),
    };
  });
}

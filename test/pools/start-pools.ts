import { stillClock } from '../support/clocks.ts';
import { startSharedStore } from '../support/shared-store.ts';
import { startSluice } from '../support/sluice.ts';
import { poolCalls } from './pool-calls.ts';

/** A server with these pool settings, and its usual callers. */
export async function startPools(pools = {}, clock = stillClock()) {
  return withCallers(await startSluice({ config: { pools }, clock }));
}

/** The same on a store behind a proxy. `another` starts a further server there. */
export async function startSharedPools(pools = {}, settings = {}) {
  const store = await startSharedStore();
  const clock = stillClock();
  const another = async (options = {}) =>
    withCallers(await store.startServer({ settings, clock, ...options }));
  const poolItems = async () => (await store.items()).filter(({ pk }) => pk.startsWith('pools#'));
  return { ...(await another({ config: { pools } })), store, another, poolItems };
}

function withCallers(sluice) {
  const as = (user, groups = []) => poolCalls(sluice.as(user, groups));
  const metrics = [];
  sluice.platform.metrics.record = (name) => metrics.push(name);
  return {
    ...sluice,
    as,
    tom: as('tom'),
    admin: poolCalls(sluice.admin),
    service: poolCalls(sluice.service),
    counted: (name) => metrics.filter((metric) => metric === name).length,
    pass: (seconds) => sluice.clock.advance(seconds * 1000),
  };
}

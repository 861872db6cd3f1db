import { expect, it } from 'vitest';
import { checkProps } from '../../infra/cdk/check-props.ts';
import { concurrencyPlan } from '../../infra/cdk/concurrency.ts';
import { matchRoute } from '../../infra/local/match-route.ts';
import { oneQueue, totals } from '../admission/lease-calls.ts';
import { inVirtualTime } from '../sdk/virtual-time.ts';
import { atOnce } from '../support/repeat.ts';

const [holders, waiters] = [5, 100];

/** API Gateway's token bucket for each route. It counts what it refuses, by function. */
function throttle({ routeRates, defaultRate }) {
  const buckets = new Map();
  const refused = {};
  async function intercept({ method, path }, forward) {
    const { route } = matchRoute(method, path);
    const rate = routeRates.get(route) ?? defaultRate;
    const at = performance.now();
    const last = buckets.get(route) ?? { tokens: rate, at };
    const tokens = Math.min(last.tokens + ((at - last.at) / 1000) * rate, rate);
    buckets.set(route, { tokens: tokens >= 1 ? tokens - 1 : tokens, at });
    if (tokens >= 1) return forward();
    refused[route.lambda] = (refused[route.lambda] ?? 0) + 1;
    return { status: 429, headers: {}, text: '{"message":"Too Many Requests"}' };
  }
  return { intercept, refused };
}

it(`keeps holders' leases, and serves ${waiters} waiting processes, under the default limits`, async () => {
  const plan = concurrencyPlan(checkProps('Sluice', {}));
  const { server, newClient, pass } = await inVirtualTime(oneQueue({ limit: holders }), {
    heldWaiters: plan.heldWaiters,
  });
  const { intercept, refused } = throttle(plan);
  function newProcess() {
    const { sluice, network } = newClient();
    network.intercept = intercept;
    return sluice;
  }

  const held = await atOnce(holders, () => newProcess().acquireLease({ queue: 'q' }));
  const ends = [];
  const noteEnd = (end) => ends.push(end);
  for (let index = 0; index < waiters; index++) {
    const work = newProcess().withLease({ queue: 'q' }, () => 'ran');
    work.then(noteEnd, noteEnd);
    await pass(100);
  }
  // Long enough that each holder must renew three times.
  await pass(55_000);
  expect(held.filter(({ signal }) => signal.aborted)).toEqual([]);
  expect(await totals(server.admin)).toMatchObject({ running: holders, queued: waiters });

  await Promise.all(held.map((lease) => lease.release()));
  while (ends.length < waiters) await pass(1000);
  expect(ends).toEqual(Array(waiters).fill('ran'));
  expect(refused.release).toBeUndefined();
  // A waiter that is refused again and again loses its place, so their polls must fit the limit.
  expect(refused.renew ?? 0).toBeLessThan(waiters);
});

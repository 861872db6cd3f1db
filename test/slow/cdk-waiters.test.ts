import { setTimeout as delay } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { checkProps } from '../../infra/cdk/check-props.ts';
import { concurrencyPlan } from '../../infra/cdk/concurrency.ts';
import { matchRoute } from '../../infra/local/match-route.ts';
import { atOnce, oneQueue, putConfig, totals } from '../admission/lease-calls.ts';
import { clientOf } from '../sdk/support.ts';
import { startSluice } from '../support/sluice.ts';
import { startStoreProxy } from '../support/store-proxy.ts';

const [holders, waiters] = [5, 100];

/** API Gateway's token bucket for each route. It counts what it refuses, by function. */
async function startThrottle(url, { routeRates, defaultRate }) {
  const proxy = await startStoreProxy(url);
  onTestFinished(proxy.stop);
  const buckets = new Map();
  const refused = {};
  proxy.intercept = ({ action, path }, forward) => {
    const { route } = matchRoute(action, path);
    const rate = routeRates.get(route) ?? defaultRate;
    const at = performance.now();
    const last = buckets.get(route) ?? { tokens: rate, at };
    const tokens = Math.min(last.tokens + ((at - last.at) / 1000) * rate, rate);
    buckets.set(route, { tokens: tokens >= 1 ? tokens - 1 : tokens, at });
    if (tokens >= 1) return forward();
    refused[route.lambda] = (refused[route.lambda] ?? 0) + 1;
    return { status: 429, body: '{"message":"Too Many Requests"}' };
  };
  return { url: proxy.url, refused };
}

it(`keeps holders' leases, and serves ${waiters} waiting processes, under the default limits`, async () => {
  const plan = concurrencyPlan(checkProps('Sluice', {}));
  const server = await startSluice({ settings: { heldWaiters: plan.heldWaiters } });
  await putConfig(server.admin, oneQueue({ limit: holders }));
  const { url, refused } = await startThrottle(server.url, plan);
  const newProcess = () => clientOf(server, server.as('ann'), { url }).sluice;

  const held = await atOnce(holders, () => newProcess().acquireLease({ queue: 'q' }));
  const served = atOnce(waiters, async (index) => {
    await delay(100 * index);
    return newProcess().withLease({ queue: 'q' }, () => 'ran');
  });
  // Long enough that each holder must renew three times.
  await delay(65_000);
  expect(held.filter(({ signal }) => signal.aborted)).toEqual([]);
  expect(await totals(server.admin)).toMatchObject({ running: holders, queued: waiters });

  await Promise.all(held.map((lease) => lease.release()));
  expect(await served).toEqual(Array(waiters).fill('ran'));
  expect(refused.release).toBeUndefined();
});

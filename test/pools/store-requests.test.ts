import { describe, expect, it } from 'vitest';
import { atOnce, inTurn } from '../support/repeat.ts';
import { isWrite } from '../support/shared-store.ts';
import { dynamoError } from '../support/store-proxy.ts';
import { distinct } from './pool-calls.ts';
import { startSharedPools } from './start-pools.ts';

it('acquires a live engine in 2 dependent round trips, however the slot is chosen', async () => {
  const { tom, store } = await startSharedPools({ size: 3 });
  await inTurn(3, () => tom.start({ policy: 'POLLING' }));
  for (const wish of [
    { subdomain: 'engine-pool-1' },
    ...['RANDOM', 'POLLING', 'ADAPTIVE'].map((policy) => ({ policy })),
  ]) {
    const { result, trips } = await store.roundTrips(() => tom.acquire(wish));
    expect([wish, result.action, trips.length]).toEqual([wish, 'connect', 2]);
  }
});

describe('writes whose replies are lost', () => {
  it('change nothing when the SDK sends each of them again', async () => {
    const pool = { size: 2, policy: 'POLLING', maxEnginesPerUser: 2 };
    const { tom, admin, store, counted } = await startSharedPools(pool);
    store.proxy.intercept = async (request, forward) => {
      if (isWrite(request)) await forward();
      return forward();
    };
    const launches = [];
    const sessions = await inTurn(4, () => tom.connect({}, launches));
    expect(sessions.map(({ subdomain }) => subdomain.at(-1)).join('')).toBe('0101');
    expect([launches.length, counted('Launches')]).toEqual([2, 2]);
    expect(distinct(await tom.list(), 'sessions')).toEqual([2]);
    expect((await tom.renew(sessions[0])).status).toBe(200);
    expect((await admin.drain(launches[0])).body.state).toBe('draining');
    expect(await tom.directive(launches[0])).toBe('drain');
    await tom.end(sessions[0]);
    await tom.end(sessions[2]);
    expect(await tom.directive(launches[0])).toBe('stop');
    await tom.start({ subdomain: 'engine-pool-0' });
  });

  it('revive no engine and undo no drain when they land again much later', async () => {
    const { tom, admin, store } = await startSharedPools();
    const writes = [];
    store.proxy.intercept = (request, forward) => {
      if (isWrite(request)) writes.push(forward);
      return forward();
    };
    await tom.stopped(await tom.start());
    const drained = await tom.start();
    await tom.heartbeat(drained);
    await admin.drain(drained);
    const live = await tom.start();
    for (const write of writes.toReversed()) await write();
    const states = Object.fromEntries((await tom.list()).map((e) => [e.engineId, e.state]));
    expect(states).toEqual({ [drained.engineId]: 'draining', [live.engineId]: 'ready' });
  });

  it('revive no lock, even after cleanup has run', async () => {
    const { tom, admin, store, pass, cleanUp } = await startSharedPools();
    let lock;
    store.proxy.intercept = (request, forward) => {
      if (request.label === 'slot.create') lock ??= forward;
      return forward();
    };
    const launch = await tom.acquire();
    await admin.drain(launch);
    for (const seconds of [170, 20]) {
      pass(seconds);
      await cleanUp();
      await lock();
      expect((await tom.register(launch)).status).toBe(409);
    }
  });

  it('let a launcher that failed between lock and claim go on, within its cap', async () => {
    const { tom, store } = await startSharedPools({ maxEnginesPerUser: 1 });
    store.proxy.intercept = (request, forward) =>
      request.label === 'claims.add' ? dynamoError(500, 'InternalServerError') : forward();
    const tryBoth = () =>
      atOnce(2, (i) => tom.tryAcquire({ subdomain: `d${i}`, sessionId: `s${i}` }));
    expect(distinct(await tryBoth(), 'status')).toEqual([503]);
    store.proxy.intercept = (_request, forward) => forward();
    expect(distinct(await tryBoth(), 'status')).toEqual([200, 429]);
    expect(await tom.list()).toHaveLength(1);
  });
});

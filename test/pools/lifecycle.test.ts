import { describe, expect, it } from 'vitest';
import { atOnce, inTurn } from '../support/repeat.ts';
import { endpointOf } from './pool-calls.ts';
import { startPools, startSharedPools } from './start-pools.ts';

const patient = { heartbeatTimeoutSeconds: 10_000 };

describe('an engine', () => {
  it('may register twice, but not from two endpoints', async () => {
    const { tom } = await startPools();
    const attributes = { 'spark.app.id': 'app-1', constructor: 'x' };
    const launch = await tom.start({}, { attributes });
    expect((await tom.register(launch)).body.directive).toBe('run');
    expect((await tom.register(launch, { endpoint: 'twin:1' })).body.code).toBe('superseded');
    const { endpoint, attributes: given } = await tom.acquire();
    expect([endpoint, JSON.stringify(given)]).toEqual([
      endpointOf(launch),
      JSON.stringify(attributes),
    ]);
  });

  it('lives while it sends heartbeats, and is replaced once it is killed', async () => {
    const { tom, pass } = await startPools();
    const launch = await tom.start();
    for (let beat = 0; beat < 3; beat++) {
      pass(20);
      expect(await tom.directive(launch)).toBe('run');
    }
    pass(32);
    expect(await tom.list()).toEqual([]);
    expect((await tom.connect()).engineId).not.toBe(launch.engineId);
    expect(await tom.directive(launch)).toBe('stop');
  });

  it('is evicted by a report that it is unreachable, which never touches its successor', async () => {
    const { tom } = await startPools();
    const first = await tom.start();
    expect((await tom.unreachable(first, { error: 'refused' })).body.evicted).toBe(true);
    expect(await tom.directive(first)).toBe('stop');
    const second = await tom.acquire();
    expect(second.lastError).toBe('refused');
    expect((await tom.unreachable(second)).body.evicted).toBe(false);
    await tom.register(second);
    expect((await tom.unreachable(first)).body.evicted).toBe(false);
    expect((await tom.acquire()).engineId).toBe(second.engineId);
  });

  it('frees its slot with no backoff when it stops itself after errors', async () => {
    const { tom } = await startPools();
    await tom.stopped(await tom.start(), { error: 'four jobs failed' });
    expect(await tom.acquire()).toMatchObject({ action: 'launch', lastError: 'four jobs failed' });
  });

  it('ends with its session at CONNECTION, and outlives it at other levels', async () => {
    const { tom, pass } = await startPools(patient);
    const shared = await tom.start();
    const [closed, abandoned] = await atOnce(2, () => tom.start({ shareLevel: 'CONNECTION' }));
    await tom.end(shared);
    await tom.end(closed);
    expect(await tom.list()).toHaveLength(2);
    expect(await tom.directive(closed)).toBe('stop');
    pass(62);
    expect(await tom.directive(abandoned)).toBe('stop');
    expect(await tom.directive(shared)).toBe('run');
  });
});

describe('a session', () => {
  it('lives while it is renewed, and is over once it lapses, ends or loses its engine', async () => {
    const { tom, pass } = await startPools(patient);
    const launch = await tom.start();
    const [kept, lapsed, ended] = await atOnce(3, () => tom.acquire());
    await tom.end(ended);
    expect((await tom.end(ended)).status).toBe(200);
    const over = { status: 410, body: { code: 'session-expired' } };
    expect(await tom.renew(ended)).toMatchObject(over);
    pass(40);
    expect((await tom.renew(kept)).body).toMatchObject({
      engineState: 'ready',
      expiresInMs: 60_000,
    });
    pass(25);
    expect(await tom.renew(lapsed)).toMatchObject(over);
    expect((await tom.heartbeat(launch)).body.sessions).toBe(1);
    await tom.stopped(launch);
    expect(await tom.renew(kept)).toMatchObject(over);
  });

  it("of a launcher outlasts a launch that is longer than a session's life", async () => {
    const { tom, pass } = await startPools();
    const launch = await tom.acquire({ shareLevel: 'CONNECTION' });
    pass(150);
    await tom.register(launch);
    expect(await tom.directive(launch)).toBe('run');
    expect((await tom.renew(launch)).status).toBe(200);
  });

  it('leaves no load behind, however many end or lapse at once', async () => {
    const { tom, pass, poolItems } = await startSharedPools(patient);
    const launch = await tom.start();
    await atOnce(50, async () => tom.end(await tom.acquire()));
    expect((await tom.heartbeat(launch)).body.sessions).toBe(1);
    await atOnce(70, () => tom.acquire());
    pass(62);
    expect((await tom.heartbeat(launch)).body).toMatchObject({ directive: 'run', sessions: 0 });
    const slot = (await poolItems()).find(({ pk }) => pk.includes('slots'));
    expect(slot.engines[launch.engineId].sessions).toEqual({});
  });
});

describe('the idle timeout', () => {
  const settings = { ...patient, idleTimeoutSeconds: 100 };

  it('counts from the end of the last session, whether it was closed or lapsed', async () => {
    const { tom, pass } = await startPools(settings);
    const closed = await tom.start({ subdomain: 'a' });
    const lapsed = await tom.start({ subdomain: 'b' });
    pass(20);
    await tom.end(closed);
    const after = async (seconds) => {
      pass(seconds);
      return [await tom.directive(closed), await tom.directive(lapsed)];
    };
    expect(await after(85)).toEqual(['run', 'run']);
    expect(await after(20)).toEqual(['stop', 'run']);
    expect(await after(40)).toEqual(['stop', 'stop']);
  });

  it('never comes when it is 0', async () => {
    const { tom, pass } = await startPools({ ...patient, idleTimeoutSeconds: 0 });
    const launch = await tom.start();
    pass(9000);
    expect(await tom.directive(launch)).toBe('run');
  });
});

describe('a drain', () => {
  it('is in every heartbeat reply, so an engine cannot miss it, and ends with the last session', async () => {
    const { tom, admin } = await startPools();
    const launch = await tom.start();
    expect((await admin.drain(launch)).body.state).toBe('draining');
    expect((await admin.drain(launch)).body.state).toBe('draining');
    expect(await inTurn(3, () => tom.directive(launch))).toEqual(['drain', 'drain', 'drain']);
    expect((await tom.renew(launch)).body.engineState).toBe('draining');
    await tom.end(launch);
    expect(await inTurn(2, () => tom.directive(launch))).toEqual(['stop', 'stop']);
  });

  it('frees the slot at once, while the old engine finishes', async () => {
    const { tom, admin } = await startPools();
    const old = await tom.start();
    await admin.drain(old);
    const successor = await tom.start();
    expect((await tom.acquire({ sessionId: old.sessionId })).engineId).toBe(successor.engineId);
    expect([await tom.directive(old), await tom.directive(successor)]).toEqual(['drain', 'run']);
    await tom.stopped(old);
    expect(await tom.list()).toMatchObject([{ engineId: successor.engineId, sessions: 2 }]);
  });

  it('does not wait for ever on one session', async () => {
    const { tom, admin, pass } = await startPools({ ...patient, drainTimeoutSeconds: 70 });
    const launch = await tom.start();
    await admin.drain(launch);
    pass(40);
    expect((await tom.renew(launch)).body.expiresInMs).toBe(30_000);
    expect(await tom.directive(launch)).toBe('drain');
    pass(31);
    expect(await tom.directive(launch)).toBe('stop');
    expect((await tom.renew(launch)).status).toBe(410);
  });

  it('stops an engine at once if it has no sessions, or by force', async () => {
    const { tom, admin } = await startPools();
    const unused = await tom.start({ subdomain: 'a' });
    const busy = await tom.start({ subdomain: 'b' });
    await tom.end(unused);
    expect((await admin.drain(unused)).body.state).toBe('stopped');
    expect((await admin.drain(busy, '?force=true')).body.state).toBe('stopped');
    expect(await admin.list()).toEqual([]);
    expect([await tom.directive(unused), await tom.directive(busy)]).toEqual(['stop', 'stop']);
  });

  it('makes callers wait once four engines drain in one slot', async () => {
    const { tom, admin } = await startPools();
    await inTurn(4, async () => admin.drain(await tom.start()));
    expect(await tom.acquire()).toMatchObject({ action: 'wait', reason: 'draining' });
  });

  it('begins at the maximum lifetime, whether a heartbeat or a caller notices', async () => {
    const settings = { ...patient, maxLifetimeSeconds: 20, drainTimeoutSeconds: 20 };
    const { tom, pass } = await startPools(settings);
    const [first, second] = await atOnce(2, (index) => tom.start({ subdomain: `d${index}` }));
    pass(21);
    expect(await tom.directive(first)).toBe('drain');
    expect((await tom.acquire({ subdomain: 'd1' })).action).toBe('launch');
    pass(21);
    expect([await tom.directive(first), await tom.directive(second)]).toEqual(['stop', 'stop']);
  });
});

describe('cleanup', () => {
  it('frees dead engines, and lets no empty records pile up', async () => {
    const { tom, as, pass, cleanUp, poolItems, counted } = await startSharedPools();
    await inTurn(3, () => tom.start({ poolSize: 3, policy: 'POLLING' }));
    await tom.end(await tom.start({ shareLevel: 'CONNECTION' }));
    await as('ann').acquire();
    await as('bob').stopped(await as('bob').acquire(), { error: 'no room' });
    expect(await poolItems()).toHaveLength(10);
    pass(940);
    await cleanUp();
    pass(600);
    await atOnce(2, () => cleanUp());
    expect(await poolItems()).toEqual([]);
    expect(counted('LaunchFailures')).toBe(2);
  });

  it('leaves live engines, their claims and their turns alone', async () => {
    const pool = { ...patient, size: 3, policy: 'POLLING', maxEnginesPerUser: 2 };
    const { tom, pass, cleanUp } = await startSharedPools(pool);
    const launch = await tom.start();
    pass(310);
    await cleanUp();
    expect(await tom.directive(launch)).toBe('run');
    expect((await tom.start()).subdomain).toBe('engine-pool-1');
    expect((await tom.tryAcquire({ subdomain: 'third' })).status).toBe(429);
  });
});

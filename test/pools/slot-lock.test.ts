import { describe, expect, it, vi } from 'vitest';
import { atOnce, inTurn } from '../support/repeat.ts';
import { isWrite } from '../support/shared-store.ts';
import { distinct, endpointOf } from './pool-calls.ts';
import { startPools, startSharedPools } from './start-pools.ts';

const untilSessions = (caller, count) =>
  vi.waitFor(async () => expect((await caller.list())[0].sessions).toBe(count), 30_000);

describe('the slot lock', () => {
  it('lets 50 callers on two servers cause 1 launch, and end on one endpoint', async () => {
    const one = await startSharedPools();
    const two = await one.another();
    const launches = [];
    const sessions = await atOnce(50, (index) => [one, two][index % 2].tom.connect({}, launches));
    expect(launches).toHaveLength(1);
    expect(distinct(sessions, 'endpoint')).toEqual([endpointOf(launches[0])]);
    expect(one.counted('Launches') + two.counted('Launches')).toBe(1);
    expect(await one.tom.list()).toMatchObject([{ sessions: 50, startupMs: expect.any(Number) }]);
  });

  it('holds up no other slot, engine type or tenant', async () => {
    const { tom, as } = await startPools();
    await tom.acquire({ subdomain: 'engine-pool-0' });
    await tom.start({ subdomain: 'engine-pool-1' });
    await tom.start({ subdomain: 'engine-pool-0', engineType: 'TRINO' });
    await as('ann').start({ subdomain: 'engine-pool-0' });
    const waiter = await tom.tryAcquire({ subdomain: 'engine-pool-0' });
    expect(waiter).toMatchObject({ status: 202, body: { action: 'wait', reason: 'launching' } });
  });

  it('gives its owner the same launch again, until the owner says that it has launched', async () => {
    const { tom, counted } = await startPools();
    const { engineId, engineToken, sessionId } = await tom.acquire();
    expect(await tom.acquire({ sessionId })).toMatchObject({ engineId, engineToken });
    expect((await tom.acquire({ sessionId, launchedEngineId: engineId })).action).toBe('wait');
    expect(counted('Launches')).toBe(1);
  });

  it('shows its owner and deadline, and an admin can free it', async () => {
    const { tom, admin } = await startPools();
    const launch = await tom.acquire({ sessionId: 'login-1' });
    const [{ state, lock }] = await admin.list();
    expect([state, lock.owner, lock.sessionId]).toEqual(['launching', 'tom', 'login-1']);
    expect(lock.expiresInMs).toBe(180_000);
    expect((await admin.drain(launch)).body.state).toBe('stopped');
    expect((await tom.acquire()).action).toBe('launch');
    expect((await tom.register(launch)).status).toBe(409);
  });

  it('refuses a slow launch that comes up after its replacement, and tells it to stop', async () => {
    const { tom, pass, counted } = await startPools();
    const slow = await tom.acquire();
    pass(182);
    const replacement = await tom.start();
    expect(replacement.lastError).toMatch(/did not register within 180 s/);
    expect(await tom.register(slow)).toMatchObject({ status: 409, body: { code: 'superseded' } });
    expect(await tom.directive(slow)).toBe('stop');
    expect((await tom.stopped(slow, { error: 'refused' })).status).toBe(200);
    expect((await tom.acquire()).endpoint).toBe(endpointOf(replacement));
    expect(counted('LaunchFailures')).toBe(1);
  });

  it('refuses its engine from the deadline, but is taken over only once clocks must agree', async () => {
    const { tom, clock } = await startPools({ launchTimeoutSeconds: 1 });
    const launch = await tom.acquire();
    clock.advance(1999);
    expect((await tom.acquire()).reason).toBe('launching');
    expect((await tom.acquire({ sessionId: launch.sessionId })).action).toBe('wait');
    expect((await tom.register(launch)).status).toBe(409);
  });

  it('passes to exactly one held waiter when its launcher dies', async () => {
    const { tom, pass } = await startPools({ launchTimeoutSeconds: 10 });
    await tom.acquire();
    const launches = [];
    const sessions = atOnce(2, () => tom.connect({}, launches));
    await untilSessions(tom, 3);
    pass(12);
    expect(distinct(await sessions, 'engineId')).toEqual(launches.map(({ engineId }) => engineId));
    expect(launches).toHaveLength(1);
  });

  it('is extended by heartbeats, up to a cap', async () => {
    const { tom, pass } = await startPools({ launchTimeoutSeconds: 100 });
    const launch = await tom.acquire();
    const directives = await inTurn(4, () => {
      pass(80);
      return tom.directive(launch);
    });
    expect(directives).toEqual(['run', 'run', 'run', 'stop']);
  });
});

describe('a failed launch', () => {
  it('backs off for twice as long each time, up to a minute, until one succeeds', async () => {
    const { tom, clock, counted } = await startPools();
    const failAndWait = async () => {
      await tom.stopped(await tom.acquire(), { error: 'YARN queue is full' });
      const waiter = await tom.acquire({ waitSeconds: 20 });
      expect(waiter).toMatchObject({ reason: 'backoff', lastError: 'YARN queue is full' });
      clock.advance(waiter.retryAfterMs);
      return Math.floor(waiter.retryAfterMs / 1000);
    };
    expect(await inTurn(8, failAndWait)).toEqual([1, 2, 4, 8, 16, 32, 60, 60]);
    expect(counted('LaunchFailures')).toBe(8);
    await tom.stopped(await tom.start());
    expect(await failAndWait()).toBe(1);
  });

  it('is shown to held waiters, and to those who wait for the next launch', async () => {
    const { tom, pass } = await startPools();
    const launch = await tom.acquire();
    const held = tom.acquire({ waitSeconds: 25 });
    await untilSessions(tom, 2);
    await tom.stopped(launch, { error: `OutOfMemoryError${' at x'.repeat(100_000)}` });
    expect((await held).lastError).toMatch(/^OutOfMemoryError.{1984}… \[cut short\]$/);
    pass(2);
    await tom.acquire();
    const lastError = expect.stringContaining('OutOfMemoryError');
    expect(await tom.acquire()).toMatchObject({ reason: 'launching', lastError });
  });

  it('is not what a launcher reports by giving up without an error', async () => {
    const { tom } = await startPools();
    await tom.stopped(await tom.acquire());
    expect((await tom.acquire()).action).toBe('launch');
  });
});

describe('held calls', () => {
  it('get the engine once it registers on another server, and share their reads', async () => {
    const { tom, another, store } = await startSharedPools();
    const other = await another();
    const launch = await other.tom.acquire();
    const held = atOnce(30, () => tom.acquire({ waitSeconds: 25 }));
    await untilSessions(other.tom, 31);
    const slotReads = () =>
      store.proxy.requests.filter(
        ({ action, text }) => action === 'GetItem' && /#slots/.test(text),
      );
    // Counted from the moment that the engine is ready, however long its registration takes.
    let onWrite;
    const registered = new Promise((resolve) => {
      onWrite = resolve;
    });
    store.proxy.intercept = async (request, forward) => {
      const reply = await forward();
      if (isWrite(request)) onWrite();
      return reply;
    };
    const registering = other.tom.register(launch);
    await registered;
    const before = slotReads().length;
    await registering;
    expect(distinct(await held, 'endpoint')).toEqual([endpointOf(launch)]);
    expect(slotReads().length - before).toBeLessThanOrEqual(2);
  });

  it('end with `wait` when their time is up', async () => {
    const { tom, pass } = await startPools();
    await tom.acquire();
    const held = tom.acquire({ waitSeconds: 20 });
    await untilSessions(tom, 2);
    pass(20);
    const { action, retryAfterMs } = await held;
    expect([action, retryAfterMs <= 100]).toEqual(['wait', true]);
  });

  it('keep their own sessions alive', async () => {
    const { tom, pass } = await startPools({ sessionTtlSeconds: 5 });
    const launch = await tom.acquire();
    const held = tom.acquire({ waitSeconds: 25 });
    await untilSessions(tom, 2);
    pass(7);
    await untilSessions(tom, 2);
    await tom.register(launch);
    expect((await tom.renew(await held)).status).toBe(200);
  });

  it('are none where the deployment holds no launches', async () => {
    const { tom } = await startSharedPools({}, { holdsLaunches: false });
    const { sessionId, engineId } = await tom.acquire();
    const answer = await tom.acquire({ sessionId, launchedEngineId: engineId, waitSeconds: 25 });
    expect(answer).toMatchObject({ action: 'wait', reason: 'launching' });
  });

  it.each([0, 3])('are at most heldWaiters (%i) at a slot', async (heldWaiters) => {
    const { tom } = await startSharedPools({}, { heldWaiters });
    const launch = await tom.acquire({ sessionId: 'launcher' });
    await atOnce(10, (index) => tom.acquire({ sessionId: `s${index}` }));
    const answers = [];
    const all = atOnce(10, async (index) => {
      answers.push(await tom.acquire({ sessionId: `s${index}`, waitSeconds: 25 }));
    });
    await vi.waitFor(() => expect(answers.length).toBe(10 - heldWaiters), 15_000);
    await tom.register(launch);
    await all;
    expect(answers.filter(({ action }) => action === 'connect')).toHaveLength(heldWaiters);
  });
});

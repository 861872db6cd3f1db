import { describe, expect, it } from 'vitest';
import { stallNext } from '../support/store-faults.ts';
import { startSharedPools } from './start-pools.ts';

/** Holds back the next write with this label, and runs `meanwhile` first. Resolves to what that gave. */
async function overtake({ proxy }, label, meanwhile) {
  const write = stallNext(proxy, label);
  await write.reached;
  return meanwhile().finally(write.resume);
}

/** A server whose clock is behind, and to which nothing has expired yet. */
async function laggard({ another, clock }, behindMs) {
  return (await another({ clock: { ...clock, now: () => clock.now() - behindMs } })).tom;
}

describe('an idle engine', () => {
  async function startIdleEngine() {
    const pools = await startSharedPools({ idleTimeoutSeconds: 10 });
    const launch = await pools.tom.start();
    await pools.tom.end(launch);
    pools.pass(11);
    return { ...pools, launch };
  }

  it('is spared if it is handed to a session while it is being stopped', async () => {
    const { tom, store, launch } = await startIdleEngine();
    const session = overtake(store, 'engine.remove.unused', () => tom.acquire());
    expect(await tom.directive(launch)).toBe('run');
    expect(await session).toMatchObject({ action: 'connect', engineId: launch.engineId });
  });

  it('is spared if a session comes and goes in that time', async () => {
    const { tom, store, launch } = await startIdleEngine();
    overtake(store, 'engine.remove.unused', async () => tom.end(await tom.acquire()));
    expect(await tom.directive(launch)).toBe('run');
  });

  it('is not handed out if it is stopped while the session is on its way', async () => {
    const { tom, store, launch } = await startIdleEngine();
    const directive = overtake(store, 'session.join', () => tom.directive(launch));
    expect((await tom.acquire()).action).toBe('launch');
    expect(await directive).toBe('stop');
  });
});

describe('a session', () => {
  it('is renewed in time by a server whose clock is ahead', async () => {
    const pools = await startSharedPools({ sessionTtlSeconds: 5 });
    const ahead = await laggard(pools, -1000);
    const launch = await pools.tom.start();
    pools.pass(4);
    expect((await ahead.renew(launch)).status).toBe(200);
  });

  it('waits for the engine that it has launched, though its pool has changed since', async () => {
    const { tom } = await startSharedPools();
    const { sessionId, engineId } = await tom.acquire();
    const again = { sessionId, launchedEngineId: engineId };
    expect(await tom.acquire({ ...again, poolSize: 2 })).toMatchObject({
      action: 'wait',
      subdomain: 'default',
    });
    expect((await tom.acquire({ ...again, engineType: 'TRINO' })).action).toBe('launch');
  });
});

describe('a lock that is given back at the cap', () => {
  it('stays if a repeat of its call has found room meanwhile', async () => {
    const { tom, store } = await startSharedPools({ maxEnginesPerUser: 1 });
    const wish = { sessionId: 'login', subdomain: 'mine' };
    const rival = overtake(store, 'slot.create', () => tom.start());
    const repeat = overtake(store, 'engine.remove.unclaimed', async () => {
      await tom.stopped(await rival);
      return tom.acquire(wish);
    });
    await tom.tryAcquire(wish);
    expect(await tom.directive(await repeat)).toBe('run');
  });
});

describe('a lock whose reply is lost', () => {
  it('is not taken again under the same id once it has lapsed', async () => {
    const { tom, store, pass } = await startSharedPools({ launchTimeoutSeconds: 1 });
    let firstLock;
    store.proxy.intercept = async (request, forward) => {
      const reply = await forward();
      if (firstLock || request.label !== 'slot.create') return reply;
      firstLock = request.text;
      pass(3);
    };
    const launch = await tom.acquire();
    expect(launch.action).toBe('launch');
    expect(firstLock).not.toContain(launch.engineId);
  });
});

describe('a write that is overtaken', () => {
  it('puts no session on an engine that has begun to drain', async () => {
    const { tom, admin, store } = await startSharedPools();
    const launch = await tom.start();
    overtake(store, 'session.join', () => admin.drain(launch));
    expect((await tom.acquire()).action).toBe('launch');
  });

  it('starts no second engine in a slot that has had one before', async () => {
    const { tom, store } = await startSharedPools();
    await tom.stopped(await tom.start());
    const winner = overtake(store, 'slot.lock', () => tom.start());
    const session = await tom.acquire();
    expect(session).toMatchObject({ action: 'connect', engineId: (await winner).engineId });
  });

  it("does not bring back a launcher's session that has ended, past the cap", async () => {
    const { tom, store } = await startSharedPools({ maxSessionsPerEngine: 1 });
    const launch = await tom.acquire();
    overtake(store, 'engine.register', () => tom.end(launch).then(() => tom.acquire()));
    expect((await tom.register(launch)).body.sessions).toBe(1);
  });

  it('gives up no engine whose heartbeat has come after all', async () => {
    const pools = await startSharedPools();
    const behind = await laggard(pools, 1000);
    const launch = await pools.tom.start();
    pools.pass(31);
    overtake(pools.store, 'engine.remove.silent', () => behind.heartbeat(launch));
    expect((await pools.tom.acquire()).action).toBe('connect');
  });

  it('clears no lapsed session that has come back', async () => {
    const { tom, store, pass } = await startSharedPools({ sessionTtlSeconds: 5 });
    const launch = await tom.start();
    pass(7);
    overtake(store, 'session.clear', () => tom.acquire({ sessionId: launch.sessionId }));
    expect((await tom.heartbeat(launch)).body.sessions).toBe(1);
  });

  it('deletes no record of a slot in which a launch has begun', async () => {
    const { tom, store, pass, cleanUp } = await startSharedPools();
    await tom.stopped(await tom.start());
    pass(700);
    const launch = overtake(store, 'slot.delete', () => tom.start());
    await cleanUp();
    expect(await tom.directive(await launch)).toBe('run');
  });
});

describe('freeing the lock of a launch', () => {
  it('frees it while the engine launches, and may be repeated', async () => {
    const { tom, admin } = await startSharedPools();
    const launch = await tom.acquire();
    expect((await admin.drain(launch, '?ifLaunching=true')).body.state).toBe('stopped');
    expect((await admin.drain(launch, '?ifLaunching=true')).body.state).toBe('stopped');
    expect(await tom.directive(launch)).toBe('stop');
  });

  it('spares an engine that registers between the read and the write, even with force', async () => {
    const { tom, admin, store } = await startSharedPools();
    const launch = await tom.acquire();
    overtake(store, 'engine.remove.sameState', () => tom.register(launch));
    const { status, body } = await admin.drain(launch, '?ifLaunching=true&force=true');
    expect([status, body.code]).toEqual([409, 'engine-registered']);
    expect(await tom.directive(launch)).toBe('run');
  });
});

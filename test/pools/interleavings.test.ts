import { describe, expect, it } from 'vitest';
import { poolRoutes } from '../../shared/api/pool-routes.ts';
import { configSchema } from '../../shared/config/config.ts';
import { createPools } from '../../shared/pools/pools.ts';
import { World } from '../simulation/world.ts';

const tom = { user: 'tom', groups: [], role: 'user' };
const admin = { user: 'admin', groups: [], role: 'admin' };

/**
 * For each safety clause, named `write: clause`, the order of events that it is there for. Each
 * returns true if all ended well. `before(write, events)` lets `events` overtake the next such write.
 */
const interleavings = {
  async 'slot.create: isNew'({ before, start, acquire }) {
    before('slot.create', start);
    return (await acquire()).action === 'connect';
  },
  async 'slot.lock: noLaunchSince'({ before, start, stop, acquire, settings }) {
    settings.maxEnginesPerUser = 2;
    await stop(await start());
    before('slot.lock', start);
    return (await acquire()).action === 'connect';
  },
  async 'slot.delete: noLaunchSince'({ before, start, stop, pass, sweep, directive }) {
    await stop(await start());
    await pass(700);
    const launch = before('slot.delete', start);
    await sweep();
    return (await directive(await launch)) === 'run';
  },
  async 'engine.register: isInSameState'({ before, acquire, register, drain, directive }) {
    const launch = await acquire();
    before('engine.register', () => register(launch).then(() => drain(launch)));
    await register(launch);
    return (await directive(launch)) === 'drain';
  },
  async 'engine.register: noneEnded'({ before, acquire, register, end }) {
    const launch = await acquire();
    before('engine.register', () => end(launch));
    return (await register(launch)).sessions === 0;
  },
  async 'engine.extend: onlyRises'({ before, start, pass, directive, list }) {
    const launch = await start();
    await pass(1);
    before('engine.extend', () => pass(20).then(() => directive(launch)));
    await directive(launch);
    await pass(20);
    return (await list()).length === 1;
  },
  async 'engine.extend: isInSameState'({ before, acquire, register, pass, directive, list }) {
    const launch = await acquire();
    await pass(1);
    before('engine.extend', () => register(launch));
    await directive(launch);
    await pass(40);
    // A lock's long deadline has not become that of a ready engine, which would hide its death.
    return (await list()).length === 0;
  },
  async 'engine.remove.silent: hasNotCalled'({ before, start, pass, directive, acquire }) {
    const launch = await start();
    await pass(40);
    before('engine.remove.silent', () => directive(launch));
    return (await acquire()).action === 'connect';
  },
  async 'engine.remove.unused: hasNoSessions'({ before, idleEngine, acquire, directive }) {
    const launch = await idleEngine();
    before('engine.remove.unused', acquire);
    return (await directive(launch)) === 'run';
  },
  async 'engine.remove.unused: noSessionEnded'({ before, idleEngine, acquire, end, directive }) {
    const launch = await idleEngine();
    before('engine.remove.unused', () => acquire().then(end));
    return (await directive(launch)) === 'run';
  },
  async 'engine.remove.unclaimed: isUnclaimed'({ before, start, stop, acquire, directive }) {
    const request = { sessionId: 'login', subdomain: 'mine' };
    const rival = before('slot.create', start);
    const repeat = before('engine.remove.unclaimed', () =>
      rival.then(stop).then(() => acquire(request)),
    );
    await acquire(request).catch(() => {});
    return (await directive(await repeat)) === 'run';
  },
  async 'session.join: fitsOrRenews'({ before, start, acquire }) {
    await start();
    before('session.join', acquire);
    return (await acquire()).reason === 'full';
  },
  async 'session.join: takesSessions'({ before, start, drain, acquire, heartbeat }) {
    const launch = await start();
    before('session.join', () => drain(launch));
    await acquire().catch(() => {});
    return (await heartbeat(launch)).sessions === 1;
  },
  async 'session.renew: onlyRises'({ before, start, pass, renew, end, heartbeat }) {
    const launch = await start();
    await pass(1);
    before('session.renew', () => end(launch));
    await renew(launch).catch(() => {});
    return (await heartbeat(launch)).sessions === 0;
  },
  async 'session.clear: noneRenewed'({ before, start, pass, heartbeat, acquire }) {
    const launch = await start();
    await pass(20).then(() => heartbeat(launch));
    await pass(20).then(() => heartbeat(launch));
    await pass(25);
    before('session.clear', () => acquire({ sessionId: launch.sessionId }));
    return (await heartbeat(launch)).sessions === 1;
  },
  async 'claims.add: fits'({ before, start, acquire }) {
    before('claims.add', () => start({ subdomain: 'other' }));
    return (await acquire().catch((problem) => problem)).code === 'engine-limit';
  },
  async 'claims.delete: hasNone'({ before, start, stop, sweep, acquire }) {
    await stop(await start());
    before('claims.delete', start);
    await sweep();
    const second = await acquire({ subdomain: 'other' }).catch((problem) => problem);
    return second.code === 'engine-limit';
  },
};

describe.each(Object.keys(interleavings))('%s', (name) => {
  const [write, clause] = name.split(': ');
  it('keeps its race safe', async () => expect(await play(name)).toBe(true));
  it('is needed', async () => expect(await play(name, { write, clause })).toBe(false));
});

/** Plays an interleaving on the real services, over the table in memory and in virtual time. */
function play(name, waive = undefined) {
  const world = new World(1, { waive });
  const pools = { maxEnginesPerUser: 1, maxSessionsPerEngine: 2, idleTimeoutSeconds: 10 };
  const config = configSchema.parse({ pools });
  const overtakers = new Map();
  const overtaken =
    (write) =>
    async (...input) => {
      const { label } = input.at(-1);
      const events = overtakers.get(label);
      overtakers.delete(label);
      await events?.();
      return write(...input);
    };
  let services;
  world.startServers(1, (platform) => {
    const { put, update, delete: remove } = platform.table;
    const writes = { put: overtaken(put), update: overtaken(update), delete: overtaken(remove) };
    const table = { ...platform.table, ...writes };
    services = createPools({ ...platform, table }, { using: (work) => work({ config }) });
  });
  const before = (label, events) =>
    new Promise((resolve) => overtakers.set(label, async () => resolve(await events())));
  const pass = (seconds) => world.time.sleep(seconds * 1000);

  async function story() {
    const endedWell = await interleavings[name]({
      ...callsTo(services, pass),
      before,
      pass,
      settings: config.pools,
    });
    expect([...overtakers.keys()], 'writes that never came').toEqual([]);
    return endedWell;
  }
  return world.run(story());
}

function callsTo({ acquire, engines, sessions, list, sweep }, pass) {
  const calls = {
    sweep,
    acquire: (request = {}) =>
      acquire(tom, poolRoutes.acquireEngine.body.parse({ waitSeconds: 0, ...request })),
    register: (launch) => engines.register(launch, { endpoint: 'engine:1', attributes: {} }),
    heartbeat: engines.heartbeat,
    directive: async (launch) => (await engines.heartbeat(launch)).directive,
    stop: (launch) => engines.stopped(launch),
    drain: ({ engineId }) => engines.drain(admin, engineId, {}),
    renew: (session) => sessions.renew(tom, session),
    end: (session) => sessions.end(tom, session),
    list: async () => (await list(tom, { limit: 10 })).engines,
    async start(request) {
      const launch = await calls.acquire(request);
      await calls.register(launch);
      return launch;
    },
    async idleEngine() {
      const launch = await calls.start();
      await calls.end(launch);
      await pass(11);
      return launch;
    },
  };
  return calls;
}

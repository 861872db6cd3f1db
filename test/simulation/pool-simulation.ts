import { poolRoutes } from '../../shared/api/pool-routes.ts';
import { configSchema } from '../../shared/config/config.ts';
import { ConfigStore } from '../../shared/config/config-store.ts';
import { sleep } from '../../shared/core/clock.ts';
import { createPools } from '../../shared/pools/pools.ts';
import { callerNamed, runSession } from './pool-callers.ts';
import { configLagMs, PoolLedger } from './pool-ledger.ts';
import { World } from './world.ts';

const admin = { user: 'admin', groups: [], role: 'admin' };
const defaultConfig = configSchema.parse({});
const defaultRequest = poolRoutes.acquireEngine.body.parse({ waitSeconds: 0 });
/** A seed that ends in 060 or 200 has that many servers, and as many callers. Others have at most 3. */
const crowds = [60, 200];
/** For a burst to connect: a waiter's pause of 1 s, before a launch and after it, and the races. */
const burstMs = 3000;
const faultyForMs = 12_000;
/** Longer than any hold or backoff, and than a silent engine or a failure is remembered. */
const longEnoughMs = 1_000_000;

/**
 * Runs the real pool services through one seed's story, and returns its counts. It throws if
 * anything that must hold does not. In one seed of eight, the network and the store do not fail.
 */
export async function simulatePools(seed, { maxSkewMs = 1000, ...options } = {}) {
  const world = new World(seed, options);
  const { random, time } = world;
  const ledger = new PoolLedger(world);
  const scene = { world, ledger, running: [], pace: random.pick([0.3, 0.7, 0.7]) };
  const users = random.pick([['ann'], ['ann', 'bob']]);
  const shareLevels = random.pick([['USER'], ['GROUP'], ['GROUP'], ['USER', 'CONNECTION']]);
  const crowd = crowds.find((size) => size === seed % 1000);
  const faultRate = seed % 8 === 0 && !crowd ? 0 : random.pick([0.01, 0.1, 0.25]);
  const slowShare = random.pick([0, 0.1, 0.3]);
  let sessionCount = 0;

  function createServices(platform, config) {
    const table = withSlowWrites(world, platform, slowShare);
    return { ...createPools({ ...platform, table }, config), configs: new ConfigStore(table) };
  }

  world.startServers(crowd ?? random.between(1, 3), createServices, {
    maxSkewMs,
    settings: { heldWaiters: random.pick([0, 1, 64]) },
  });

  let state = { revision: 0, version: 0, author: 'admin', savedAt: 0, managed: false, pauses: [] };
  async function reconfigure(fixed = {}) {
    const previous = state;
    const config = {
      ...defaultConfig,
      pools: { ...randomSettings(random), ...(crowd && roomFor(crowd, random)), ...fixed },
    };
    const next = { ...previous, revision: previous.revision + 1, config };
    state = next;
    world.trace?.('change', JSON.stringify(config.pools));
    ledger.changeBegins(config.pools);
    await world.insist(({ configs }) => configs.replace(previous, next, `${next.revision}`));
    ledger.changeIsStored();
  }

  const sweep = () => world.request((pools) => pools.sweep(), 'sweep');
  const crash = () => world.crashServer();

  const toSomeEngine = (order) => () => {
    const engine = random.pick([...ledger.engines.values()]);
    return engine && order(engine, engine.credentials.engineId);
  };

  const drain = toSomeEngine((engine, engineId) => {
    const force = random.chance(0.3);
    if (force) ledger.ordersEnd(engine);
    ledger.ordersDrain(engine);
    return world.request(({ engines }) => engines.drain(admin, engineId, { force }), 'drain');
  });

  const evict = toSomeEngine((engine, engineId) => {
    ledger.ordersEnd(engine);
    const report = { error: 'refused' };
    return world.request(({ engines }) => engines.evict(admin, engineId, report), 'evict');
  });

  async function meddle() {
    for (let times = random.between(0, 4); times > 0; times--) {
      await time.sleep(random.between(0, random.pick([500, 3000])));
      await random.pick([reconfigure, drain, drain, evict, sweep, crash])();
    }
  }

  /** With no cleanup since, a user whose holds have all expired must be able to launch again. */
  async function launchAgain(user) {
    const request = { ...defaultRequest, shareLevel: shareLevels[0], sessionId: `${user}-again` };
    const { reply, code } = await world.request((pools) =>
      pools.acquire(callerNamed(user), request),
    );
    world.check(
      reply?.action === 'launch',
      () => `once all had expired, ${user} was told ${code ?? reply.action}`,
    );
    await time.sleep(longEnoughMs);
  }

  /** A user's session. Some users come back, at about the time when their engine idles out. */
  async function visit(spreadMs) {
    const [user, shareLevel] = [random.pick(users), random.pick(shareLevels)];
    await time.sleep(random.between(0, spreadMs));
    for (;;) {
      await runSession(scene, { name: `s${sessionCount++}`, user }, { shareLevel });
      if (world.faultRate === 0 || random.chance(0.6)) return;
      await time.sleep(state.config.pools.idleTimeoutSeconds * 1000 + random.between(0, 1500));
    }
  }

  /** Some sessions come and go. Sound engines stop only when told to, so all must idle out. */
  async function wave(spreadMs, ...alongside) {
    world.faultRate = faultRate;
    const cancelCalm = time.after(faultyForMs, () => {
      world.faultRate = 0;
    });
    const sessions = Array.from({ length: crowd ?? random.between(2, 3) }, () => visit(spreadMs));
    await Promise.all([...sessions, meddle(), ...alongside]);
    await Promise.all(scene.running);
    cancelCalm();
  }

  /**
   * Progress. With the faults over, a session on every server asks at once. All must be connected soon
   * after the locks and backoffs that the faults have left behind run out.
   */
  async function burst() {
    const room = { maxSessionsPerEngine: 500, maxEnginesPerUser: 500, maxLifetimeSeconds: 0 };
    await reconfigure({ ...room, launchTimeoutSeconds: 3, heartbeatTimeoutSeconds: 3 });
    await time.sleep(configLagMs);
    const connectBy = Math.max(time.now(), ...world.table.items().map(blockedUntil)) + burstMs;
    const calm = { ...scene, connectBy };
    const sessions = Array.from({ length: crowd }, () => {
      const session = { name: `s${sessionCount++}`, user: random.pick(users) };
      return runSession(calm, session, { shareLevel: shareLevels[0] });
    });
    await Promise.all(sessions);
    await Promise.all(scene.running);
  }

  async function story() {
    await reconfigure();
    await wave(random.pick([10, 10, 1500, 4000]));
    // Cleanup deletes what the first wave has left, just as a second begins to use it.
    if (random.chance(0.25)) await wave(2000, sweep());

    world.faultRate = 0;
    if (crowd) await burst();
    await time.sleep(longEnoughMs);
    await launchAgain(random.pick(users));
    await sweep();
    await time.sleep(longEnoughMs);
    await sweep();
    const left = world.table.items().filter(({ pk }) => pk.startsWith('pools#'));
    world.check(left.length === 0, () => `left behind: ${left.map(({ pk, sk }) => `${pk} ${sk}`)}`);
    await time.sleep(1);
  }

  await world.run(story(), 4 * longEnoughMs);
  return world.counts;
}

/**
 * Holds back a share of a server's writes while there are faults, as a frozen process would. The
 * races that conditions decide lie between a read and its write, and this makes that gap wide.
 */
function withSlowWrites(world, { table, clock }, share) {
  const slowed = (call) => {
    const write = async (...input) => {
      if (world.faultRate > 0 && world.random.chance(share)) {
        world.counts.faults++;
        await sleep(clock, world.random.between(0, 2500));
      }
      return table[call](...input);
    };
    return [call, write];
  };
  return { ...table, ...Object.fromEntries(['put', 'update', 'delete'].map(slowed)) };
}

/** When a slot's backoff ends, or the one that will follow if its launch times out. */
function blockedUntil({ pk, engines, failure }) {
  if (!pk.startsWith('pools#slots')) return 0;
  const lock = Object.values(engines).find(({ state }) => state === 'launching');
  const nextBackoffMs = Math.min(1000 * 2 ** (failure?.count ?? 0), 60_000);
  return lock ? lock.expiresAt + nextBackoffMs : (failure?.retryAt ?? 0);
}

/** Caps that a crowd reaches, and does not merely bounce off. */
function roomFor(crowd, random) {
  return {
    size: random.pick([0, 3, 9, 32]),
    sizeThreshold: 32,
    targetSessions: random.pick([2, 8]),
    maxEnginesPerUser: random.pick([3, 20]),
    maxSessionsPerEngine: random.pick([crowd / 10, 500]),
  };
}

function randomSettings(random) {
  return {
    ...defaultConfig.pools,
    size: random.pick([0, 0, 2, 3]),
    policy: random.pick(['RANDOM', 'POLLING', 'ADAPTIVE']),
    targetSessions: random.between(1, 2),
    maxEnginesPerUser: random.pick([1, 2, 20]),
    maxSessionsPerEngine: random.pick([1, 2, 500]),
    launchTimeoutSeconds: random.pick([1, 2, 3]),
    heartbeatTimeoutSeconds: random.pick([1.5, 3]),
    sessionTtlSeconds: random.pick([1, 2]),
    idleTimeoutSeconds: random.pick([1, 1, 1, 6]),
    maxLifetimeSeconds: random.pick([0, 0, 0, 2]),
    drainTimeoutSeconds: random.pick([1, 30]),
  };
}

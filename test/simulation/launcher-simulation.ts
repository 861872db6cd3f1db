import { poolRoutes } from '../../shared/api/pool-routes.ts';
import { configSchema } from '../../shared/config/config.ts';
import { ConfigStore } from '../../shared/config/config-store.ts';
import { createWorker } from '../../shared/launchers/worker/worker.ts';
import { createPools } from '../../shared/pools/pools.ts';
import { callerNamed } from './pool-callers.ts';
import { SimulatedCluster } from './simulated-cluster.ts';
import { World } from './world.ts';

const admin = { user: 'admin', groups: [], role: 'admin' };
const defaultRequest = poolRoutes.acquireEngine.body.parse({ waitSeconds: 0 });
const cleanupEveryMs = 20_000;
const faultyForMs = 60_000;
/** For a warm engine that is never ready, then the longest backoff, then a launch. */
const recoveryMs = 270_000;

/**
 * Runs the real pools and workers on a simulated cluster. Tasks for workers are lost, delayed and
 * repeated, and servers crash in the middle of them. A seed that ends in 060 has 60 servers and callers.
 */
export async function simulateLaunchers(seed, { flaw = undefined, ...options } = {}) {
  const world = new World(seed, options);
  const { random, time } = world;
  const cluster = new SimulatedCluster(world, flaw);
  const isCrowd = seed % 1000 === 60;
  const warm = random.pick([[], [], [{ group: 'team', engines: 1 }]]);
  const shareLevel = random.pick(['USER', 'GROUP', 'GROUP', 'CONNECTION']);
  const pools = {
    size: random.pick([0, 2]),
    policy: random.pick(['RANDOM', 'ADAPTIVE']),
    maxEnginesPerUser: 100,
    launchTimeoutSeconds: random.pick([3, 10, 30]),
    sessionTtlSeconds: 5,
    idleTimeoutSeconds: random.pick([1, 10]),
    maxLifetimeSeconds: warm.length > 0 ? 0 : random.pick([0, 8]),
  };
  let sessionCount = 0;
  let isOver = false;

  function createServices(platform, config) {
    async function ask(task) {
      const times = world.faultRate > 0 ? random.between(1, 2) : 1;
      for (let n = 0; n < times; n++)
        void world.request(({ worker }) => worker.tend(task), 'worker');
    }
    const services = createPools(platform, config, { engineTypes: ['SPARK_SQL'], ask });
    const launchers = new Map([['SPARK_SQL', { launcher: cluster.launcherFor(platform), warm }]]);
    const worker = createWorker(services, launchers);
    return { ...services, worker, configs: new ConfigStore(platform.table) };
  }
  world.startServers(isCrowd ? 60 : random.between(1, 3), createServices, { maxSkewMs: 1000 });

  /** Only a cleanup that has run to its end counts. */
  async function cleanUp() {
    const begunAt = [];
    while (!isOver) {
      await time.sleep(cleanupEveryMs);
      await world.request((services) => services.sweep(), 'sweep');
      const { code, sentAt } = await world.request(({ worker }) => worker.sweep(), 'worker sweep');
      if (code) continue;
      begunAt.push(sentAt);
      const orphans = cluster.orphansSince(begunAt.at(-2) ?? 0);
      world.check(
        orphans.length === 0,
        () => `task ${orphans[0].handle} has outlived its slot by two cleanups`,
      );
    }
  }

  /** True if the session was connected. */
  async function runSession(patienceMs) {
    const caller = callerNamed(random.pick(['ann', 'bob']));
    const sessionId = `s${sessionCount++}`;
    const request = { ...defaultRequest, shareLevel, sessionId };
    for (const givesUpAt = time.now() + patienceMs; time.now() < givesUpAt; ) {
      const { reply, code } = await world.insist(
        ({ acquire }) => acquire(caller, request),
        sessionId,
      );
      world.check(
        ['wait', 'connect'].includes(reply?.action),
        () => `${sessionId} was told ${code ?? reply.action}`,
      );
      if (reply?.action !== 'connect') {
        await time.sleep(reply?.retryAfterMs ?? 1000);
        continue;
      }
      const { engineId, readyAt } = cluster.tasks[Number(reply.endpoint)];
      world.check(
        engineId === reply.engineId && readyAt <= time.now(),
        () => `${sessionId} met an engine that was not ready`,
      );
      world.counts.grants++;
      await time.sleep(random.between(0, 4000));
      await world.request(({ sessions }) => sessions.end(caller, { engineId, sessionId }));
      return true;
    }
    return false;
  }

  async function visit() {
    while (world.faultRate > 0) {
      await time.sleep(random.between(0, 15_000));
      await runSession(random.pick([100, 10_000]));
    }
  }

  async function meddle() {
    while (world.faultRate > 0) {
      await time.sleep(random.between(0, 4000));
      if (random.chance(0.5)) world.crashServer();
      const slots = world.table.items().filter(({ pk }) => pk.startsWith('pools#slots'));
      const engineId = random.pick(slots.flatMap(({ engines }) => Object.keys(engines)));
      const force = random.chance(0.5);
      if (engineId && random.chance(0.4))
        await world.request(({ engines }) => engines.drain(admin, engineId, { force }), 'drain');
    }
  }

  async function story() {
    const before = {
      revision: 0,
      version: 0,
      author: 'admin',
      savedAt: 0,
      managed: false,
      pauses: [],
    };
    const state = { ...before, revision: 1, config: configSchema.parse({ pools }) };
    await world.insist(({ configs }) => configs.replace(before, state, '1'));
    const cleanups = cleanUp();
    world.faultRate = random.pick([0.02, 0.1, 0.2]);
    time.after(faultyForMs, () => {
      world.faultRate = 0;
    });
    await Promise.all([meddle(), ...Array.from({ length: isCrowd ? 60 : 3 }, visit)]);

    world.check(await runSession(recoveryMs), () => 'no session was connected after the faults');
    await time.sleep(recoveryMs + 2 * cleanupEveryMs);
    const left = cluster.running().length;
    world.check(
      left === warm.length,
      () => `${left} tasks run in the end, and ${warm.length} are warm`,
    );
    isOver = true;
    await cleanups;
  }

  await world.run(story(), 1_000_000);
  return world.counts;
}

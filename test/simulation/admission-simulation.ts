import { createAdmission } from '../../shared/admission/admission.ts';
import { configSchema } from '../../shared/config/config.ts';
import { auditWrites, checkNothingIsLeft } from './admission-audit.ts';
import { runQuery, tempers } from './admission-caller.ts';
import { AdmissionLedger } from './admission-ledger.ts';
import { Operator } from './admission-operator.ts';
import { World } from './world.ts';

const admin = { user: 'admin', groups: [], role: 'admin' };
const faultyForMs = 8000;

/**
 * Runs the real admission services through one seed's story, and returns its counts. It throws if
 * anything that must hold does not. Callers die in every seed. In one seed of four nothing else
 * happens, and in one of eight only the configuration changes. The rest have every kind of fault.
 */
export async function simulateAdmission(seed, { maxSkewMs = 1000, ...options } = {}) {
  const world = new World(seed, options);
  const { random, time } = world;
  const isCalm = seed % 4 === 0;
  const hasFaults = !isCalm && seed % 8 !== 1;
  world.maxHopMs = random.pick([6, 6, 40]);
  const ledger = new AdmissionLedger(world, { isCalm, hasFaults });
  const shape = { isShared: random.chance(0.3), hasPolicy: random.chance(0.5) };
  shape.isNested = shape.isShared && random.chance(0.5);
  shape.widths = random.pick([[1], [1], [1, 1, 2, 3]]);
  const queues = ['a', ...(shape.isShared ? ['b'] : []), ...(shape.isNested ? ['c'] : [])];
  world.startServers(random.between(1, 3), createAdmission, {
    maxSkewMs: hasFaults ? maxSkewMs : 0,
    settings: { heldWaiters: random.pick([0, 2, 64]) },
  });

  auditWrites(world, ledger, shape.isShared ? 'both' : undefined);
  const operator = new Operator(world, ledger);
  const sweep = () => operator.sweep();
  const reconfigure = () => operator.configure(randomConfig(random, queues, shape));
  const pause = () => operator.pause(random.pick(queues), random.between(0, 1000));

  async function meddle() {
    const harmless = [reconfigure, reconfigure, pause, sweep];
    const deeds = hasFaults ? [...harmless, revoke, () => world.crashServer()] : harmless;
    for (let times = random.between(hasFaults ? 0 : 2, 4); times > 0; times--) {
      await time.sleep(random.between(0, random.pick([100, 900])));
      await random.pick(deeds)();
    }
  }

  async function revoke() {
    const { leaseId } = random.pick(ledger.queries) ?? {};
    const ifWaiting = seed % 3 === 0;
    if (leaseId)
      await world.request(
        ({ leases }) => leases.revoke(admin, leaseId, { force: ifWaiting, ifWaiting }),
        'revoke',
      );
  }

  async function story() {
    await reconfigure();
    world.faultRate = hasFaults ? random.pick([0.02, 0.1, 0.25]) : 0;
    time.after(faultyForMs, () => {
      world.faultRate = 0;
    });
    const { mixed, brisk, impatient, tardy } = tempers;
    const temper = random.pick([mixed, mixed, brisk, brisk, impatient, impatient, tardy]);
    const habits = { temper, sleepers: new Map() };
    const spreadMs = random.pick([10, 150, 400, 1500]);
    const callers = Array.from({ length: random.between(3, 8) }, async (_, index) => {
      await time.sleep(random.between(0, spreadMs));
      const priority = operator.config.rules.length > 0 && random.chance(0.3) ? 5 : 0;
      const query = {
        name: `q${index}`,
        user: random.pick(['ann', 'bob']),
        queue: random.pick(queues),
        priority,
        slots: random.pick(shape.widths),
      };
      await runQuery(world, ledger, query, habits);
    });
    const finished = Promise.all([...callers, isCalm ? undefined : meddle()]);
    // A calm run must get by without cleanup. After faults, it is the backstop that it is in life.
    if (!isCalm) void keepSweeping(finished);
    await finished;

    await checkNothingIsLeft(world, operator);
  }

  async function keepSweeping(finished) {
    while (await Promise.race([time.sleep(8000).then(() => true), finished.then(() => false)])) {
      await sweep();
      // A pause whose repeat stalled can land after its resume.
      if (operator.paused.length === 0 && world.faultRate === 0) {
        for (const queue of queues)
          await world.request(({ liveConfig }) => liveConfig.resume(queue));
      }
    }
  }

  await world.run(story(), 600_000);
  return world.counts;
}

export function randomConfig(random, queues, { isShared, isNested, hasPolicy, widths }) {
  const limit = () => random.between(1, 3) + (widths.length > 1 ? random.between(0, 2) : 0);
  const sometimes = (value) => (hasPolicy && random.chance(0.4) ? value : undefined);
  const lookahead = random.pick([undefined, 0, 1, 2]);
  const settings = () => ({
    direct: true,
    limit: limit(),
    lookahead: isShared || hasPolicy ? undefined : lookahead,
    perUserLimit: sometimes(random.between(1, 2)),
    fairShare: sometimes(true),
    maxQueued: random.chance(0.1) ? random.between(0, 3) : undefined,
    maxQueuedPerUser: hasPolicy && random.chance(0.15) ? random.between(1, 2) : undefined,
    maxRunSeconds: random.chance(0.1) ? 2 : undefined,
  });
  return configSchema.parse({
    queues: Object.fromEntries(queues.map((queue) => [queue, settings()])),
    capacities: isShared
      ? {
          both: {
            limit: limit(),
            shares: isNested ? { inner: 2, c: 1 } : { a: 2, b: 1 },
            lookahead: hasPolicy ? undefined : lookahead,
          },
          ...(isNested && { inner: { limit: Math.max(limit() - 1, 1), shares: { a: 2, b: 1 } } }),
        }
      : {},
    rules:
      hasPolicy && random.chance(0.8)
        ? [{ name: 'urgent', when: { tag: 'urgent' }, priority: 5 }]
        : [],
  });
}

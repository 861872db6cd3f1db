import { createAdmission } from '../../shared/admission/admission.ts';
import { configSchema } from '../../shared/config/config.ts';
import { auditWrites, checkNothingIsLeft } from './admission-audit.ts';
import { runQuery } from './admission-caller.ts';
import { AdmissionLedger } from './admission-ledger.ts';
import { Operator } from './admission-operator.ts';
import { World } from './world.ts';

const resumesWithinMs = 1000;

/** Callers who ask again as soon as they are done, and seldom give up. */
const steady = {
  runsMs: [500],
  timeouts: [undefined],
  renewsAt: [0.6],
  lives: [30],
  waits: [20],
  fates: [...Array(30).fill('runs'), 'cancels'],
};

/**
 * Admission at the size of a deployment: 60 or 200 servers, limits up to 100, and a line of several
 * pages. It has the small simulation's checks of safety, and bounds progress as well. Faults come
 * first, in odd seeds. Once they stop, and through every change and resume, grants must go on.
 */
export async function simulateFleet(seed, options = {}) {
  const world = new World(seed, options);
  const { random, time, counts } = world;
  const hasFaults = seed % 2 === 1;
  const ledger = new AdmissionLedger(world, { isCalm: false, hasFaults });
  const operator = new Operator(world, ledger);
  const servers = seed % 4 < 2 ? 60 : 200;
  world.maxHopMs = random.pick([6, 20]);
  world.startServers(servers, createAdmission, { maxSkewMs: hasFaults ? 1000 : 0 });
  const { queues, capacity, configFor } = shapes[seed % shapes.length](random);
  const widths = random.pick([[1], [...Array(10).fill(1), 2, 8]]);
  auditWrites(world, ledger, capacity);

  let limit = random.pick([20, 20, 50, 100]);
  let isOver = false;
  /** Since when a grant has been due, or `Infinity` while none is. */
  let dueSince = Infinity;
  const expectGrants = () => {
    dueSince = time.now();
  };

  async function keepAsking(index) {
    await time.sleep(random.between(0, 500));
    for (let turn = 0; !isOver; turn++) {
      const query = {
        name: `q${index}-${turn}`,
        user: `user${index % 12}`,
        queue: random.pick(queues),
        priority: operator.config.rules.length > 0 && index % 20 === 0 ? 5 : 0,
        slots: random.pick(widths),
      };
      await runQuery(world, ledger, query, { temper: steady, sleepers });
    }
  }
  const sleepers = new Map();

  async function watchGrants() {
    for (let seen = 0; !isOver; await time.sleep(20)) {
      if (counts.grants > seen && dueSince < Infinity) expectGrants();
      seen = counts.grants;
      const gapMs = time.now() - dueSince;
      world.check(gapMs <= resumesWithinMs, () => `no grant for ${gapMs} ms`);
      counts.longestGapMs = Math.max(counts.longestGapMs ?? 0, gapMs);
    }
  }

  async function breakThings() {
    world.faultRate = random.pick([0.01, 0.03]);
    for (let crashes = 0; crashes < 5; crashes++) {
      await time.sleep(200);
      world.crashServer();
    }
    await changeLimit();
    world.faultRate = 0;
  }

  function changeLimit() {
    limit = Math.min(Math.max(limit + random.pick([1, 1, -1, 10, -10]), 15), 100);
    return operator.configure(configSchema.parse(configFor(limit)));
  }

  function pause() {
    if (queues.length === 1) dueSince = Infinity;
    return operator.pause(random.pick(queues), random.between(0, 1000), expectGrants);
  }

  async function story() {
    await changeLimit();
    const callers = Array.from({ length: limit + 200 }, (_, index) => keepAsking(index));
    void watchGrants();
    if (hasFaults) await breakThings();
    expectGrants();
    for (const deed of [changeLimit, pause, changeLimit]) {
      await time.sleep(random.between(300, 900));
      await deed();
    }
    await time.sleep(resumesWithinMs + 100);
    isOver = true;
    await Promise.all(callers);
    await checkNothingIsLeft(world, operator);
  }

  await world.run(story(), 900_000);
  return counts;
}

const direct = true;
const urgent = [{ name: 'urgent', when: { tag: 'urgent' }, priority: 5 }];

const plain = () => ({
  queues: ['a'],
  configFor: (limit) => ({ queues: { a: { direct, limit } } }),
});

const withPolicy = (random) => {
  const settings = random.pick([{ fairShare: true }, { perUserLimit: 10 }]);
  return {
    queues: ['a'],
    configFor: (limit) => ({ queues: { a: { direct, limit, ...settings } }, rules: urgent }),
  };
};

const shared = () => ({
  queues: ['a', 'b'],
  capacity: 'all',
  configFor: (limit) => ({
    queues: { a: { direct, limit }, b: { direct, limit: limit - 5, fairShare: true } },
    capacities: { all: { limit, shares: { a: 2, b: 1 } } },
  }),
});

const nested = () => ({
  queues: ['a', 'b', 'c', 'd'],
  capacity: 'all',
  configFor: (limit) => ({
    queues: {
      a: { direct, limit },
      b: { direct, limit: 8, fairShare: true },
      c: { direct, limit },
      d: { direct, limit, perUserLimit: 8 },
    },
    capacities: {
      all: { limit, shares: { outer: 3, d: 1 } },
      outer: { limit: limit - 3, shares: { inner: 1, c: 1 } },
      inner: { limit: 10, shares: { a: 2, b: 1 } },
    },
  }),
});

const shapes = [withPolicy, shared, nested, plain, plain];

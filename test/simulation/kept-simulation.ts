import { createAdmission } from '../../shared/admission/admission.ts';
import { gateKey } from '../../shared/admission/gate/gate-item.ts';
import { checkNothingIsLeft } from './admission-audit.ts';
import { Operator } from './admission-operator.ts';
import { randomConfig } from './admission-simulation.ts';
import { KeptLedger } from './kept-ledger.ts';
import { VirtualGateway } from './virtual-gateway.ts';
import { World } from './world.ts';

const admin = { user: 'admin', groups: [], role: 'admin' };
const skipped = { code: 'skipped' };

/** How late a gateway may hear of a change: at its next call, or when it stops trusting the last. */
const lagMs = { calm: 2000, faulty: 5000 };

/**
 * Runs the SDK's own keeping code and the real admission services through one seed's story, and returns
 * its counts. It throws if anything that must hold does not. In one seed of four only the configuration
 * changes. In the rest, gateways also stall, die and are cut off, and every call may fail or be repeated.
 * With `isBusy` a story has more calls and queries, so that a rare race needs fewer seeds.
 */
export async function simulateKept(seed, { tamper, isBusy, ...options } = {}) {
  const world = new World(seed, options);
  const { random, time, counts } = world;
  const hasFaults = seed % 4 !== 0;
  const ledger = new KeptLedger(world, hasFaults ? lagMs.faulty : lagMs.calm);
  const operator = new Operator(world, ledger);
  const isShared = random.chance(0.25);
  const shape = { isShared, isNested: isShared && random.chance(0.4), widths: [1] };
  shape.hasPolicy = random.chance(0.4);
  const queues = ['a', 'b', 'c'].slice(0, 1 + isShared + shape.isNested);
  ledger.gateKey = gateKey(isShared ? '~both' : 'a');
  world.startServers(seed % 16 === 1 ? 60 : 3, createAdmission, {
    maxSkewMs: hasFaults ? 1000 : 0,
    settings: {
      syncsPerSecond: random.pick(isBusy ? [12, 12, 25] : [5, 8, 8, 20]),
      heldWaiters: 0,
    },
  });
  const ttlSeconds = random.pick([2, 2, 2, 3, 20]);
  const longestRunMs = random.pick(isBusy ? [30, 300, 300, 1800] : [30, 200, 200, 200, 1800]);
  const gateways = Array.from(
    { length: random.pick(isBusy ? [1, 2, 3] : [1, 1, 2, 2, 2, 3]) },
    (_, index) => {
      const gateway = new VirtualGateway(world, `gateway-${index}`, {
        ...{ ttlSeconds, tamper, retryForMs: 1000 },
        // These only earn their class its credit. To run each alone would take most of a seed's time.
        acquireAlone: (request) =>
          request.label === 'first' ? Promise.reject(skipped) : gateway.acquireAlone(request),
      });
      return Object.assign(gateway, { keptQueries: 0 });
    },
  );
  counts.keptGrants = 0;

  async function runQuery(gateway, name, request, isPlain) {
    const askedAt = time.now();
    const asked = { ...request, ttlSeconds, waitSeconds: 0, queueTimeoutSeconds: isBusy ? 3 : 2 };
    const granted = isPlain ? gateway.acquireAlone(asked) : gateway.keeper.acquire(asked);
    const lease = await granted.catch((error) => {
      const isFair = ['skipped', 'queue-timeout', 'queue-full'].includes(error.code);
      world.check(isFair || (hasFaults && error.code), () => `${name} failed: ${error.stack}`);
    });
    if (!lease) return;
    const run = { ...request, name, gateway, lease, askedAt };
    world.trace?.(name, 'starts', lease.isAlone ? 'alone' : 'on a kept slot');
    ledger.starts(run);
    if (!lease.isAlone) counts.keptGrants += 1;
    if (!lease.isAlone) gateway.keptQueries++;
    const { signal } = lease;
    await new Promise((resolve) => {
      if (request.label === 'first' || signal.aborted) return resolve();
      gateway.clock.after(random.between(0, longestRunMs), resolve);
      signal.onabort = resolve;
    });
    const isFair = !signal.aborted || signal.reason.code === 'runtime-exceeded';
    world.check(isFair || hasFaults || lease.isAlone, () => `${name} lost its slot for no fault`);
    world.trace?.(name, 'stops');
    ledger.stops(run);
    await lease.release({ outcome: 'completed' });
  }

  const someRequest = () => ({
    user: random.pick(['ann', 'bob']),
    queue: random.pick(queues),
    tag: random.chance(0.2) ? 'urgent' : undefined,
  });

  async function serve(gateway) {
    await time.sleep(random.between(0, 400));
    const request = someRequest();
    const queries = Array.from({ length: 16 }, (_, n) =>
      runQuery(gateway, `${gateway.name}/first-${n}`, { ...request, label: 'first' }),
    );
    for (let left = isBusy ? random.between(4, 12) : random.between(2, 7); left > 0; left--) {
      await gateway.sleep(random.between(0, random.pick([20, 300])));
      const other = random.chance(0.2) ? { ...someRequest(), label: 'first' } : {};
      queries.push(runQuery(gateway, `${gateway.name}/${left}`, { ...request, ...other }));
    }
    await Promise.all(queries);
    await gateway.keeper.close();
    const logged = [...gateway.batches.values()].flatMap((batch) => batch.queries);
    const ran = logged.filter(([, , , runMs]) => runMs !== null).length;
    world.check(
      ran === gateway.keptQueries || gateway.warnings.length > 0,
      () => `${gateway.name} ran ${gateway.keptQueries} queries, and logged ${ran}`,
    );
  }

  async function callAlone(index) {
    await time.sleep(random.between(0, 1500));
    const name = `plain-${index}`;
    await runQuery(new VirtualGateway(world, name), name, someRequest(), true);
  }

  const reconfigure = () => operator.configure(randomConfig(random, queues, shape));
  const pause = () => operator.pause(random.pick(queues), random.pick([200, 2500]));
  const stall = () => random.pick(gateways).stall(random.pick([100, 1500, 3500]));
  const kill = () => random.pick(gateways).die();
  const cutOff = () => random.pick(gateways).cutOff(random.pick([300, 2500, 8000]));

  /** With force, the query that an admin means no longer counts. Any other on its slot still does. */
  async function revoke() {
    const named = [...ledger.runs].filter(({ lease }) => !lease.isAlone);
    if (named.length === 0) return;
    const run = random.pick(named);
    await time.sleep(random.between(0, 2000));
    const force = random.chance(0.7);
    run.isForced ||= force;
    await world.request(({ leases }) => leases.revoke(admin, run.lease.leaseId, { force }));
  }

  async function meddle() {
    const harmless = [reconfigure, reconfigure, pause];
    const faults = [stall, stall, kill, cutOff, revoke, () => world.crashServer()];
    const deeds = hasFaults ? [...harmless, ...faults] : harmless;
    const chosen = Array.from({ length: random.between(1, 3) }, () => random.pick(deeds));
    let changes = Promise.resolve();
    for (const deed of chosen) {
      await time.sleep(random.between(0, 700));
      if (harmless.includes(deed)) changes = changes.then(deed);
      else void deed();
    }
    await changes;
  }

  async function story() {
    await reconfigure();
    world.faultRate = hasFaults ? random.pick([0.02, 0.1, 0.2]) : 0;
    time.after(4000, () => {
      world.faultRate = 0;
    });
    await Promise.all([
      ...gateways.map((gateway) => Promise.race([serve(gateway), gateway.died])),
      ...Array.from({ length: random.pick(isBusy ? [0, 1, 2] : [0, 0, 1, 1, 2]) }, (_, index) =>
        callAlone(index),
      ),
      meddle(),
    ]);
    const keys = Object.keys(world.table.get(ledger.gateKey).entries);
    world.check(hasFaults || keys.length === 0, () => `after all had closed, ${keys} were left`);
    // A cleanup takes much of a seed's time, so only some end with one.
    if (seed % 3 === 0) await checkNothingIsLeft(world, operator);
  }

  await world.run(story(), 600_000);
  return counts;
}

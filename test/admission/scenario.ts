import { createAdmission } from '../../shared/admission/admission.ts';
import { leaseRoutes } from '../../shared/api/lease-routes.ts';
import { configSchema } from '../../shared/config/config.ts';
import { World } from '../simulation/world.ts';

const defaults = leaseRoutes.allocate.body.parse({});
const service = { user: 'gateway', groups: [], role: 'service' };

/**
 * Plays a workload through the real services on two servers, on a fake clock.
 *
 * Each flow is `{ name, count, atMs, runMs, request }`: so many queries, which arrive a millisecond
 * apart. It ends at `untilMs`, or when the flow named `untilDone` has finished. It returns the runs
 * that began, as `{ flow, arrivedMs, fromMs, toMs }`.
 */
export async function playScenario({
  config,
  flows,
  untilMs = 3_600_000,
  untilDone = undefined,
  heldWaiters = 8,
}) {
  const world = new World(1);
  const { time } = world;
  world.maxHopMs = 1;
  world.startServers(2, createAdmission, { settings: { heldWaiters } });
  const runs = [];
  let startedAt;

  async function query({ name, atMs = 0, runMs, request }, index) {
    await time.sleep(atMs + index);
    const arrivedMs = time.now() - startedAt;
    const call = async (handle) => (await world.request(({ leases }) => handle(leases))).reply;
    let lease = await call((leases) =>
      leases.allocate(service, { ...defaults, ttlSeconds: 3600, ...request }),
    );
    while (lease.state === 'queued') {
      await time.sleep(lease.retryAfterMs);
      const { leaseId } = lease;
      lease = await call((leases) => leases.renew(service, leaseId, 20));
    }
    const fromMs = time.now() - startedAt;
    const lengthMs = Math.round(runMs * (0.5 + world.random.fraction()));
    runs.push({ flow: name, arrivedMs, fromMs, toMs: fromMs + lengthMs });
    await time.sleep(lengthMs);
    await call((leases) => leases.release(service, lease.leaseId, {}));
  }

  async function story() {
    await world.request(({ liveConfig }) =>
      liveConfig.replace({ config: configSchema.parse(config), author: 'admin' }),
    );
    await time.sleep(5000);
    startedAt = time.now();
    const done = flows.map((flow) =>
      Promise.all(Array.from({ length: flow.count }, (_, i) => query(flow, i))),
    );
    await Promise.race([
      time.sleep(untilMs),
      done[flows.findIndex(({ name }) => name === untilDone)] ?? Promise.all(done),
    ]);
  }

  await world.run(story(), untilMs + 60_000);
  return runs;
}

/** How many slots a flow held, on average over a span. */
export function meanSlots(runs, flow, fromMs, toMs) {
  const overlaps = runs
    .filter((run) => run.flow === flow)
    .map((run) => Math.max(Math.min(run.toMs, toMs) - Math.max(run.fromMs, fromMs), 0));
  return overlaps.reduce((sum, ms) => sum + ms, 0) / (toMs - fromMs);
}

import { createAdmission } from '../../shared/admission/admission.ts';
import { leaseRoutes } from '../../shared/api/lease-routes.ts';
import { configSchema } from '../../shared/config/config.ts';
import { World } from '../simulation/world.ts';
import { configFor } from './systems/sluice.ts';
import { withPolicy } from './workloads.ts';

const defaults = leaseRoutes.allocate.body.parse({});
const gateway = { user: 'gateway', groups: [], role: 'service' };
const [limit, holdMs, countedMs] = [20, 200, 10_000];

const lines = {
  saturated: { callers: 60, warmUpMs: 2000 },
  policy: { callers: 60, warmUpMs: 2000, hasPolicy: true },
  wide: { callers: 60, warmUpMs: 2000, widths: [1, 1, 1, 2, 5] },
  nested: { callers: 60, warmUpMs: 2000, isNested: true },
  'deep-300': { callers: 300, warmUpMs: 6000 },
  'deep-3000': { callers: 3000, warmUpMs: 45_000 },
};

const capacities = {
  all: { limit, shares: { inner: 3, s: 1 } },
  inner: { limit: 14, shares: { q: 2, r: 1 } },
};

/**
 * The saturated workloads through plain long polls, in the simulation's time, where work costs no
 * processor and a hop takes 6 to 7 ms. What a real run falls short of this by is the machine's doing.
 */
export async function benchVirtual() {
  const figures = {};
  for (const [name, line] of Object.entries(lines)) {
    figures[name] = { '1 server': await play(line, 1), '60 servers': await play(line, 60) };
  }
  return figures;
}

async function play({ callers, warmUpMs, hasPolicy, widths = [1], isNested }, servers) {
  const world = new World(1);
  const { time, counts } = world;
  world.startServers(servers, createAdmission);
  const totals = { grants: 0, slots: 0, calls: 0, writes: 0 };
  world.afterWrite = () => totals.writes++;
  const tally = () => ({ ...totals, requests: counts.storeCalls });

  async function call(method, ...input) {
    totals.calls++;
    return (await world.request(({ leases }) => leases[method](gateway, ...input))).reply;
  }

  async function keepAsking(index) {
    const { user, isUrgent } = hasPolicy ? withPolicy(index) : {};
    const [label, slots] = [isNested ? 'qrs'[index % 3] : 'q', widths[index % widths.length]];
    const request = { ...defaults, label, slots, user, tag: isUrgent ? 'urgent' : undefined };
    for (await time.sleep(index); ; ) {
      let lease = await call('allocate', request);
      while (lease.state === 'queued') {
        await time.sleep(lease.retryAfterMs);
        lease = await call('renew', lease.leaseId, request.waitSeconds);
      }
      totals.grants++;
      totals.slots += slots;
      await time.sleep(holdMs);
      await call('release', lease.leaseId, {});
    }
  }

  async function story() {
    const queues = [...(isNested ? 'qrs' : 'q')].map((name) => ({ name, limit, hasPolicy }));
    const config = configSchema.parse({ ...configFor(queues), ...(isNested && { capacities }) });
    await world.request(({ liveConfig }) => liveConfig.replace({ config, author: 'admin' }));
    for (let index = 0; index < callers; index++) void keepAsking(index);
    await time.sleep(warmUpMs);
    const before = tally();
    await time.sleep(countedMs);
    const counted = (name) => tally()[name] - before[name];
    return {
      slotUsePercent: (100 * counted('slots') * holdMs) / (limit * countedMs),
      callsPerQuery: counted('calls') / counted('grants'),
      requestsPerQuery: counted('requests') / counted('grants'),
      writesPerQuery: counted('writes') / counted('grants'),
    };
  }

  return world.run(story(), 2 * (warmUpMs + countedMs));
}

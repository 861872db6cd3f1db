import { runWorkloads } from './admission.ts';
import { attempt } from './attempt.ts';
import { bodyOf, startRig } from './rig.ts';
import { gateSizes, routeCosts } from './route-costs.ts';
import { longPolls, throughSdk } from './systems/sluice.ts';

const countedSystems = ['http', 'sdk', 'isolated', 'isolated-sdk', 'counter'];

/** What Sluice asks of its store. Unlike times, these counts carry over to AWS. */
export async function benchCosts(choice) {
  return {
    routes: await attempt('costs of routes', routeCosts),
    gate: await attempt('gate sizes', gateSizes),
    deadHolder: await attempt('dead holder', () => deadHolder(choice.hops[0])),
    perQuery: await perQuery(choice),
  };
}

/** All the store's work while a workload was counted, divided by the grants in that time. */
async function perQuery(choice) {
  const runs = await runWorkloads({
    ...choice,
    hops: choice.hops.slice(0, 1),
    systems: choice.systems.filter((system) => countedSystems.includes(system)),
    workloads: choice.workloads.filter((workload) => workload !== 'burst'),
  });
  const figures = {};
  for (const { workload, system, result } of runs) {
    figures[workload] = { ...figures[workload], [system]: result.perQuery };
  }
  return figures;
}

/** From the earliest time at which a holder that never renews can have expired, to the next grant. */
async function deadHolder(hopMs) {
  const queue = { limit: 1, direct: true };
  const rig = await startRig({ hopMs, config: { queues: { http: queue, sdk: queue } } });
  const figures = {};
  try {
    for (const [queue, createClient] of Object.entries({ http: longPolls, sdk: throughSdk })) {
      const withLease = await createClient(rig);
      await withLease({ queue }, () => {});
      const sentAt = performance.now();
      const dead = bodyOf(await rig.as('dead').post('/v1/leases', { queue, ttlSeconds: 2 }));
      const expiresAt = sentAt + dead.heldMs + dead.expiresInMs;
      await withLease({ queue }, () => {
        figures[queue] = { expiryToGrantMs: performance.now() - expiresAt };
      });
    }
    return figures;
  } finally {
    rig.stop();
  }
}

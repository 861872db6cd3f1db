import { watchCpu } from './processes.ts';

/** One workload's use of one queue. It watches the limit, and what the queries cost. */
export function startTrial(driver, queue) {
  let holding = 0;
  let mostAtOnce = 0;
  let grants = 0;

  return {
    limit: queue.limit,
    grants: () => grants,

    /** Runs one query. `work` is told how long the query waited. */
    query(caller, work) {
      const askedAt = performance.now();
      return driver.withSlot({ queue, ...caller }, async () => {
        grants++;
        mostAtOnce = Math.max(mostAtOnce, ++holding);
        try {
          await work(performance.now() - askedAt);
        } finally {
          holding--;
        }
      });
    },

    /** Gives the CPU use and the store's costs for as long as `work` takes. */
    async measure(work) {
      driver.resetMeter?.();
      const grantsBefore = grants;
      const readCpu = watchCpu(driver.pids);
      await work();
      const cpu = readCpu();
      const queries = grants - grantsBefore;
      const reading = await driver.readMeter?.();
      return { cpu, perQuery: reading && queries > 0 ? perQuery(reading, queries) : undefined };
    },

    /** The most queries that held a slot at once. It fails if they were too many. */
    checkLimit() {
      if (mostAtOnce <= queue.limit) return mostAtOnce;
      throw new Error(`${mostAtOnce} queries ran at once, past the limit of ${queue.limit}`);
    },
  };
}

function perQuery({ largestGateBytes, ...totals }, queries) {
  const shares = Object.entries(totals).map(([name, total]) => [name, total / queries]);
  return { ...Object.fromEntries(shares), largestGateBytes };
}

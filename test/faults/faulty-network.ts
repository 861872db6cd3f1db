import { setTimeout as delay } from 'node:timers/promises';
import { seededRandom } from '../simulation/seeded-random.ts';
import { startCluster } from './cluster.ts';
import { QueryLoad, queues } from './query-load.ts';
import { RecordLoad } from './record-load.ts';

const users = ['ann', 'bob', 'cat', 'dan'];
const megabytes = (bytes) => Math.round(bytes / 1e5) / 10;

/**
 * Runs real servers under load while their network fails and they are killed, then checks all that
 * they acknowledged. The report's `violations` must be empty. Timing is real, so a seed does not
 * replay a run.
 */
export async function runFaultyNetwork({ seconds, faultRate, killEverySeconds, seed }) {
  const violations = [];
  const run = {
    random: seededRandom(seed),
    check: (holds, fault) => holds || violations.push(fault),
  };
  const [queries, records] = [new QueryLoad(run), new RecordLoad(run)];
  const cluster = await startCluster({
    ...run,
    config: { queues },
    onTableReply: queries.onTableReply,
  });
  run.cluster = cluster;
  try {
    const memory = [];
    let kills = 0;

    const endsAt = performance.now() + seconds * 1000;
    async function repeat(pauseSeconds, work) {
      while (performance.now() + pauseSeconds * 1000 < endsAt) {
        await delay(pauseSeconds * 1000);
        await work();
      }
    }
    const callers = (queue, count) =>
      Array.from({ length: count }, (_, index) =>
        repeat(0, () => queries.runQuery(users[index % users.length], queue)),
      );

    cluster.setFaultRate(faultRate);
    await Promise.all([
      ...callers('plain', 12),
      ...callers('capped', 6),
      repeat(2, () => records.sendProfile()),
      repeat(5, () => records.changeConfig()),
      repeat(10, cluster.cleanUp),
      repeat(killEverySeconds, () => cluster.killServer().then(() => kills++)),
      repeat(seconds / 11, async () => memory.push(await cluster.memory())),
    ]);
    cluster.setFaultRate(0);
    const traffic = Object.entries(cluster.proxies).map(([name, { counts }]) => [
      name,
      { ...counts },
    ]);

    await Promise.all([queries.audit(), records.audit()]);
    return {
      violations,
      ...queries.counts,
      staleEntries: queries.staleEntries.size,
      ...records.counts,
      kills,
      ...Object.fromEntries(traffic),
      heapMb: memory.map(({ heapUsed }) => megabytes(heapUsed)),
      residentMb: memory.map(({ rss }) => megabytes(rss)),
    };
  } finally {
    await cluster.stop();
  }
}

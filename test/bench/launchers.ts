import { standInLauncher } from '../launchers/stand-in.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { atOnce } from '../support/repeat.ts';
import { scratchFolder, stopAll, watchCpu } from './processes.ts';
import { percentile, startRig } from './rig.ts';

/**
 * Tenants that each ask for an engine at once, until they are connected. The engine is a Node
 * process that is ready 0.3 s after it listens, and all of them start on this machine's cores.
 */
export async function benchLaunchers({ hopMs, crowds }) {
  const folder = scratchFolder();
  const rig = await startRig({ hopMs, launchers: { SPARK_SQL: standInLauncher(folder.path) } });
  try {
    const figures = {};
    for (const tenants of crowds) {
      const cpu = watchCpu({ server: [rig.server.pid] });
      const startedAt = performance.now();
      const waitsMs = await atOnce(tenants, async (tenant) => {
        await poolCalls(rig.as(`tenant-${tenant}-of-${tenants}`)).connect();
        return performance.now() - startedAt;
      });
      figures[`${tenants} at once`] = {
        medianWaitMs: percentile(waitsMs, 0.5),
        longestWaitMs: percentile(waitsMs, 1),
        ...cpu(),
      };
    }
    return figures;
  } finally {
    stopAll(folder, rig);
  }
}

import { counter } from './counter.ts';
import { curator } from './curator.ts';
import { redis } from './redis.ts';
import { longPolls, sluiceSystem, throughSdk } from './sluice.ts';

/**
 * What the workloads run on. A system's `start({ hopMs, queues })` gives a driver, which has:
 *
 * - `withSlot({ queue, user, isUrgent, signal }, work)`: waits for a slot, works, and gives it back
 * - `pids`: its processes, by role
 * - `readMeter()`, if its store is DynamoDB
 * - `stop()`
 *
 * `toInstall()` names the Debian packages that a system lacks.
 */
export const systems = {
  http: sluiceSystem('server.ts', longPolls),
  sdk: sluiceSystem('server.ts', throughSdk),
  isolated: sluiceSystem('systems/isolated-server.ts', longPolls),
  'isolated-sdk': sluiceSystem('systems/isolated-server.ts', throughSdk),
  curator,
  redis,
  counter,
};

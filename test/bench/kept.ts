import { setTimeout as delay } from 'node:timers/promises';
import { canRun, runOnce } from './admission.ts';
import { attempt } from './attempt.ts';
import { closedLoop } from './closed-loop.ts';
import { keptBills } from './kept-bill.ts';
import { percentile } from './rig.ts';
import { kept } from './systems/kept.ts';
import { systems } from './systems/systems.ts';
import { warmUp } from './workloads.ts';

const hopMs = 6;
/** Gateways that start cold take up to 3 s to settle on their shares. */
const saturated = { callers: 60, holdMs: () => 200, warmUpMs: 4000 };
const short = (callers) => ({ callers, holdMs: () => 5, countedMs: 4000 });
const onFour = (index) => ({ gateway: index % 4 });
const looping = (limit, options) => ({ limit, run: (trial) => closedLoop(trial, options) });

/** What the peers run too. The last leaves them a line that they are slow to clear. */
const common = {
  busy: looping(100, short(20)),
  saturated: looping(20, saturated),
  short: looping(100, short(300)),
};

const keptOnly = {
  'saturated-4': looping(20, { ...saturated, identify: onFour }),
  'short-4': looping(100, { ...short(300), identify: onFour }),
  'beside-plain': looping(20, {
    ...saturated,
    identify: (index) => (index === 0 ? { isPlain: true } : onFour(index)),
  }),
  overload: { limit: 20, run: overload },
};

/** Kept slots beside Redis and Curator, as figures by workload and system, and their bills. */
export async function benchKept(choice) {
  const figures = {};
  const peers = ['redis', 'curator'].filter(
    (name) => choice.systems.includes(name) && canRun(name),
  );
  for (const name of ['kept', ...peers]) {
    const workloads = Object.entries(name === 'kept' ? { ...common, ...keptOnly } : common);
    const queues = [['warmUp', warmUp], ...workloads].map(([name, { limit }]) => ({ name, limit }));
    const driver = await (systems[name] ?? kept).start({ hopMs, queues });
    await runOnce(driver, 'warmUp', warmUp);
    for (const [workload, how] of workloads) {
      const result = await attempt(`${workload} on ${name}`, () => runOnce(driver, workload, how));
      figures[workload] ??= {};
      figures[workload][name] = result.error ? result : { ...result.figures, ...result.cpu };
    }
    await driver.stop();
  }
  return { ...figures, bills: await keptBills() };
}

/** For 4 s, ten times what the queue can serve, with a timeout of 2 s. Then half of what it can. */
async function overload(trial) {
  const holdMs = 50;
  const idealPerSecond = (trial.limit * 1000) / holdMs;
  const grants = [];
  async function offer(perSecond, forMs) {
    const [from, before] = [performance.now(), grants.length];
    for (let sent = 0; performance.now() < from + forMs; await delay(2)) {
      for (; sent < ((performance.now() - from) * perSecond) / 1000; sent++) {
        const work = (waitMs) => grants.push(waitMs) && delay(holdMs);
        trial.query({ gateway: sent % 4, queueTimeoutSeconds: 2 }, work).catch(() => {});
      }
    }
    return grants.slice(before);
  }

  await offer(idealPerSecond / 2, 2000);
  let figures;
  const usage = await trial.measure(async () => {
    const flood = await offer(10 * idealPerSecond, 4000);
    await offer(idealPerSecond / 2, 4000);
    const after = await offer(idealPerSecond / 2, 2000);
    figures = {
      ofIdealPercent: (100 * flood.length) / (4 * idealPerSecond),
      medianWaitAfterMs: percentile(after, 0.5),
      p99WaitAfterMs: percentile(after, 0.99),
    };
  });
  return { figures, ...usage };
}

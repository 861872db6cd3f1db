import { attempt } from './attempt.ts';
import { systems } from './systems/systems.ts';
import { startTrial } from './trial.ts';
import { warmUp, workloads } from './workloads.ts';

const queueOf = (name, { limit, hasPolicy }) => ({ name, limit, hasPolicy });
const queues = Object.entries({ warmUp, ...workloads }).map((entry) => queueOf(...entry));

/** The runs that fit in a few minutes. They include all that the targets need. */
function isUsual({ hopMs, system, workload }) {
  if (system === 'isolated-sdk') return hopMs === 6 && workload === 'saturated';
  if (['idle', 'burst', 'saturated'].includes(workload)) return true;
  return hopMs === 6 && (workload !== 'deep-3000' || ['http', 'sdk'].includes(system));
}

/** Every chosen workload on every chosen system, as figures by workload, hop and system. */
export async function benchAdmission(choice) {
  const figures = Object.fromEntries(choice.workloads.map((workload) => [workload, {}]));
  for (const run of await runWorkloads(choice)) {
    const { workload, hopMs, system, result } = run;
    figures[workload][`${hopMs} ms`] ??= {};
    figures[workload][`${hopMs} ms`][system] = { ...result.figures, ...result.cpu };
  }
  return figures;
}

/**
 * Gives `{ hopMs, system, workload, result }` for each run. `choice.runs` keeps the results, so that
 * suites which need the same run share it.
 */
export async function runWorkloads({ hops, runs, everyRun, ...choice }) {
  const chosen = [];
  for (const system of choice.systems.filter(canRun)) {
    for (const hopMs of hops) {
      const planned = choice.workloads
        .filter((workload) => systems[system].hasPolicy || !workloads[workload].hasPolicy)
        .map((workload) => ({
          hopMs,
          system,
          workload,
          name: `${workload} on ${system}, ${hopMs} ms`,
        }))
        .filter((run) => everyRun || isUsual(run));
      await runInTurn(
        planned.filter(({ name }) => !runs.has(name)),
        runs,
      );
      chosen.push(...planned.map((run) => ({ ...run, result: runs.get(run.name) })));
    }
  }
  return chosen;
}

export function canRun(system) {
  const packages = systems[system].toInstall?.();
  if (packages) console.error(`Skipping ${system}. On Debian: apt-get install ${packages}`);
  return !packages;
}

async function runInTurn(planned, results) {
  let driver;
  for (const { hopMs, system, workload, name } of planned) {
    const result = await attempt(name, async () => {
      if (!driver) {
        driver = await systems[system].start({ hopMs, queues });
        await runOnce(driver, 'warmUp', warmUp);
      }
      return runOnce(driver, workload, workloads[workload]);
    });
    results.set(name, result.error ? { figures: result } : result);
    if (result.error || workloads[workload].leavesLine) {
      driver?.stop();
      driver = undefined;
    }
  }
  driver?.stop();
}

export async function runOnce(driver, name, workload) {
  const trial = startTrial(driver, queueOf(name, workload));
  const result = await workload.run(trial);
  return { ...result, figures: { ...result?.figures, mostAtOnce: trial.checkLimit() } };
}

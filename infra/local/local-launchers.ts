import { setTimeout as delay } from 'node:timers/promises';
import { engineWorkerHandler } from '../../functions/engine-worker/handler.ts';
import type { ConfigSource } from '../../shared/config/config-source.ts';
import { parse } from '../../shared/core/parse.ts';
import {
  CommandLauncher,
  type CommandLaunchers,
  commandLaunchersSchema,
} from '../../shared/launchers/local/command-launcher.ts';
import { createWorker } from '../../shared/launchers/worker/worker.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import { createPools } from '../../shared/pools/pools.ts';
import type { EngineTask, WorkerTask } from '../../shared/pools/slots/workers.ts';
import { lambdaContext } from './api-event.ts';

const lookAgainMs = { least: 25, most: 1000 };

/** Pools whose worker runs in this process. Here waiting costs nothing, so it follows each launch. */
export function localLaunchers(platform: Platform, config: ConfigSource, given: CommandLaunchers) {
  const launchers = new Map(
    Object.entries(parse(commandLaunchersSchema, given)).map(([engineType, definition]) => {
      const onExit = (engineId: string) => void run({ engineId, engineType });
      return [
        engineType,
        { launcher: new CommandLauncher(definition, onExit), warm: definition.warm },
      ];
    }),
  );
  const ask = async (task: EngineTask) => void follow(task);
  const pools = createPools(platform, config, { engineTypes: [...launchers.keys()], ask });
  const handler = engineWorkerHandler(platform, createWorker(pools, launchers));
  const running = new Set<Promise<unknown>>();
  const followed = new Set<string>();
  let isStopping = false;

  /** The handler logs a failure, and the next waiter or cleanup asks again. */
  function run(task: WorkerTask): Promise<boolean> {
    const done = handler(task, lambdaContext('engine-worker', 900_000)).catch(() => false);
    running.add(done);
    return done.finally(() => running.delete(done));
  }

  async function follow(task: EngineTask): Promise<void> {
    const key = `${task.engineId} ${task.handle ?? ''}`;
    if (followed.has(key)) return;
    followed.add(key);
    const since = performance.now();
    while (!isStopping && (await run(task))) {
      const patientMs = Math.max(lookAgainMs.least, (performance.now() - since) / 20);
      await delay(Math.min(patientMs, lookAgainMs.most));
    }
    followed.delete(key);
  }

  const tasksDone = async () => {
    while (running.size > 0) await Promise.all(running);
  };

  return {
    pools,
    async sweep() {
      await run({ sweep: true });
      return {};
    },
    /** Ends the engines of the last run before a session can be sent to one, and starts warm ones. */
    async start() {
      await run({ sweep: true });
      await Promise.all(running);
    },
    async stop() {
      isStopping = true;
      await Promise.all([...launchers.values()].map(({ launcher }) => launcher.close()));
      await tasksDone();
    },
  };
}

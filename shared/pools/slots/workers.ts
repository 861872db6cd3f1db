import type { PoolContext } from './pool-context.ts';
import type { Found } from './rules/slot.ts';

/** Asks a worker to bring one engine into line with its slot. */
export interface EngineTask {
  engineId: string;
  engineType: string;
  /** Lets it stop an engine that has left its slot. */
  handle?: string;
}

/** Cleanup asks about all engines at once. */
export type WorkerTask = EngineTask | { sweep: true };

/** How the pools reach the deployment's launchers. */
export interface Workers {
  /** The engine types that have a launcher. */
  engineTypes: string[];
  /** Returns before the work is done. A task may be lost, or run twice. */
  ask(task: EngineTask): Promise<void>;
}

/** No worker waits for an engine. Those who do wait ask one to look, this often between them. */
const lookEveryMs = 2000;

export async function askAboutLaunch(context: PoolContext, found: Found): Promise<void> {
  const { isManaged, isClaimed, workerAskedAt = 0 } = found.engine;
  const now = context.clock.now();
  if (!isManaged || !isClaimed || now < workerAskedAt + lookEveryMs) return;
  if (await context.store.markAsked(found.engine, now)) await askWorker(context, found);
}

/** A failure fails no call, since the next waiter or cleanup asks again. */
export async function askWorker({ workers, log }: PoolContext, { slot, engine }: Found) {
  const task = { engineId: engine.id, engineType: slot.engineType, handle: engine.handle };
  await workers?.ask(task).catch((error) => log.warn('no worker took a task', { ...task, error }));
}

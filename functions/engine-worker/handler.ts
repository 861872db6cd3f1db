import middy from '@middy/core';
import type { Worker } from '../../shared/launchers/worker/worker.ts';
import type { Platform } from '../../shared/platform/platform.ts';
import type { WorkerTask } from '../../shared/pools/slots/workers.ts';

/** It answers true while the engine of its task is launching. */
export const engineWorkerHandler = ({ log }: Platform, worker: Worker) =>
  middy<WorkerTask, boolean>()
    .onError(({ event, error }) => log.error('launcher failed', { ...event, error }))
    .handler((task) => ('sweep' in task ? worker.sweep().then(() => false) : worker.tend(task)));

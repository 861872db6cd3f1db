import type { WorkerTask } from '../../pools/slots/workers.ts';
import { engineTypesVariable, workerVariable } from './names.ts';

/**
 * The way to the deployed worker, if there is one. Lambda's client lies in a file beside the bundle,
 * and is read at the first task, so a deployment without launchers starts as quickly as without it.
 */
export function lambdaWorkers() {
  const name = process.env[workerVariable];
  if (!name) return undefined;
  return {
    engineTypes: process.env[engineTypesVariable]?.split(',') ?? [],
    async ask(task: WorkerTask): Promise<void> {
      const { invokeLater }: typeof import('../../aws/invoke.ts') = require('./invoke.cjs');
      await invokeLater(name, task);
    },
  };
}

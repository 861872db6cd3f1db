import type { WorkerTask } from '../../pools/slots/workers.ts';
import { engineTypesVariable, workerVariable } from './names.ts';

/** The way to the deployed worker, if there is one. Its client is loaded only when it is first asked. */
export function lambdaWorkers() {
  const name = process.env[workerVariable];
  if (!name) return undefined;
  return {
    engineTypes: process.env[engineTypesVariable]?.split(',') ?? [],
    async ask(task: WorkerTask): Promise<void> {
      const { invokeLater } = await import('../../aws/invoke.ts');
      await invokeLater(name, task);
    },
  };
}

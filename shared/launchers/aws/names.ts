/* The names that the stack and the functions must agree on. */

/** The worker's variable that holds the launchers' definitions, as JSON. */
export const launchersVariable = 'SLUICE_LAUNCHERS';

/** In the functions that ask the worker: its name, and the engine types that have a launcher. */
export const workerVariable = 'SLUICE_ENGINE_WORKER';
export const engineTypesVariable = 'SLUICE_LAUNCHED_TYPES';

/** The deployment that owns a task or a job run, by its table's name. The worker may stop no other. */
export const ownerTag = 'sluice:owner';
export const engineTag = 'sluice:engine';

/** The functions that begin launches and end engines. */
export const workerCallers = ['pool-acquire', 'engines', 'lease-cleanup'] as const;

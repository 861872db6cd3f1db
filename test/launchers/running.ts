import { listProcesses } from '../../clients/cli/process/process-list.ts';

/** The processes that are left of these engines, each of which leads a process group. */
export const leftOf = (...pids) =>
  listProcesses().filter(({ group }) => pids.map(Number).includes(group));

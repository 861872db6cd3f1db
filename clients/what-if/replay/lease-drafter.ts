import { draftLease } from '../../../shared/admission/leases/draft-lease.ts';
import { type Config, queueSettings } from '../../../shared/config/config.ts';
import { Problem } from '../../../shared/core/problem.ts';
import type { LeaseRecord } from '../../../shared/jobs/job.ts';
import type { QueryLog } from '../log/query-log.ts';

/** The groups that users have, beside any that the log gives them. */
export type GroupsByUser = Map<string, string[]>;

/** Makes the lease that the service would draft for each query of a log, unless it is too wide. */
export function leaseDrafter(log: QueryLog, config: Config, groupsByUser?: GroupsByUser) {
  // A query that keeps its logged queue asks for it by name, so here every queue allows that.
  const queues = Object.entries(config.queues).map(([name, q]) => [name, { ...q, direct: true }]);
  const allDirect = { ...config, queues: Object.fromEntries(queues) };
  for (const { queue } of log.traits) {
    if (queue === undefined || queueSettings(config, queue)) continue;
    const cause = `there is no queue "${queue}", and the log keeps some queries in it`;
    throw new Error(
      `${cause}. Add it under \`queues\`, or give a CSV a cost or expected_s column.`,
    );
  }

  return (index: number, rank: string): LeaseRecord | undefined => {
    const user = log.users[log.user.at(index)] as string;
    const traits = log.traitsOf(index);
    const {
      workloadClass = 'GENERAL',
      queryType,
      source,
      tag,
      tags,
      label,
      engine,
      queue,
    } = traits;
    const groups = (traits.groups ?? []).concat(groupsByUser?.get(user) ?? []);
    // One literal with every field: routing copies it, which is slow for an object built by spreading.
    const request = {
      user,
      groups,
      cost: ifKnown(log.cost.at(index)),
      expectedSeconds: ifKnown(log.expectedSeconds.at(index)),
      slots: log.slots.at(index),
      memoryBytes: log.memoryBytes.at(index),
      workloadClass,
      queryType,
      source,
      tag,
      tags,
      label,
      engine,
      queue,
      attempt: 0,
      ttlSeconds: 30,
      waitSeconds: 0,
    };
    try {
      return draftLease(allDirect, { user, groups }, request, {
        now: log.arrivedAt.at(index),
        rank,
      });
    } catch (error) {
      if (error instanceof Problem && error.code === 'invalid-request') return undefined;
      throw error;
    }
  };
}

const ifKnown = (amount: number) => (Number.isNaN(amount) ? undefined : amount);

import { draftLease } from '../../../shared/admission/leases/draft-lease.ts';
import { type Config, queueSettings } from '../../../shared/config/config.ts';
import type { LeaseRecord } from '../../../shared/jobs/job.ts';
import type { QueryLog } from '../log/query-log.ts';

/** The groups that users have, beside any that the log gives them. */
export type GroupsByUser = Map<string, string[]>;

/** Makes the lease that the service would draft for each query of a log. */
export function leaseDrafter(log: QueryLog, config: Config, groupsByUser?: GroupsByUser) {
  // A query that keeps its logged queue asks for it by name, so here every queue allows that.
  const queues = Object.entries(config.queues).map(([name, q]) => [name, { ...q, direct: true }]);
  const allDirect = { ...config, queues: Object.fromEntries(queues) };
  for (const { queue } of log.traits) {
    if (queue === undefined || queueSettings(config, queue)) continue;
    const cause = `there is no queue "${queue}", and the log has no cost to route its queries by`;
    throw new Error(`${cause}. Add it under \`queues\`, or give the log a cost column.`);
  }

  return (index: number, rank: string): LeaseRecord => {
    const user = log.users[log.user.at(index)] as string;
    const traits = log.traitsOf(index);
    const { workloadClass = 'GENERAL', queryType, tag, label, engine, queue } = traits;
    const groups = (traits.groups ?? []).concat(groupsByUser?.get(user) ?? []);
    const logged = log.cost.at(index);
    const fallback = queue === undefined ? 0 : undefined;
    const cost = Number.isNaN(logged) ? fallback : logged;
    // One literal with every field: routing copies it, which is slow for an object built by spreading.
    const request = {
      user,
      groups,
      cost,
      workloadClass,
      queryType,
      tag,
      label,
      engine,
      queue,
      attempt: 0,
      ttlSeconds: 30,
      waitSeconds: 0,
    };
    return draftLease(allDirect, { user, groups }, request, { now: log.arrivedAt.at(index), rank });
  };
}

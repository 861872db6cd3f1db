import { capacitiesOver } from '../config/capacities.ts';
import type { Config } from '../config/config.ts';
import { Problem } from '../core/problem.ts';
import { grantTime, type Job, type LeaseRecord } from './job.ts';

/** The jobs that held slots which one attempt was waiting for, at some time during its wait. */
export interface SlotRivals {
  /** None was created after this time. Any may have been created long before the wait. */
  until: number;
  /** Set if they are all one user's. */
  user?: string;
  includes(job: Job): boolean;
}

/** Without a number, it is for the job's last attempt. */
export function slotRivals(
  waiter: Job,
  attempt: number | undefined,
  config: Config,
  now: number,
): SlotRivals {
  const own = waiter.attempts.findLast((each) => (attempt ?? each.attempt) === each.attempt)?.lease;
  if (!own) {
    const which = attempt === undefined ? 'its last attempt' : `attempt ${attempt}`;
    const detail = `whileWaiting: job ${waiter.jobId} asked for no slot in ${which}.`;
    throw new Problem('invalid-request', detail);
  }
  const until = grantTime(own) ?? own.ending?.at ?? now;
  const heldBy = own.hold?.by;
  const user = heldBy?.kind === 'user' ? waiter.user : undefined;
  // A record names only the outermost capacity, so one inside it is taken as it is configured now.
  const sharesLimit = ({ queue, capacity }: LeaseRecord) => {
    if (queue === own.queue) return true;
    if (capacity === undefined || capacity !== own.capacity) return false;
    if (heldBy?.kind !== 'capacity') return heldBy === undefined;
    return heldBy.name === capacity || capacitiesOver(config, queue).includes(heldBy.name);
  };
  const heldMeanwhile = (lease: LeaseRecord) =>
    Math.max(grantTime(lease) ?? Infinity, own.createdAt) <
    Math.min(lease.ending?.at ?? Infinity, until);
  return {
    until,
    user,
    includes: (job) =>
      (user === undefined || job.user === user) &&
      job.attempts.some(({ lease }) => lease && heldMeanwhile(lease) && sharesLimit(lease)),
  };
}

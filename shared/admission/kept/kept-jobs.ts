import type { KeptJob } from '../../api/sync-routes.ts';
import type { ConfigState } from '../../config/config-store.ts';
import { type Caller, principalOf } from '../../core/caller.ts';
import { attemptState, type LeaseRecord } from '../../jobs/job.ts';
import { leaseAttribute } from '../../jobs/job-item.ts';
import { JobStore } from '../../jobs/job-store.ts';
import { condition, expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import { policyOfQueue, queueNamed } from '../gate/gate-policy.ts';
import { routedLease } from '../leases/draft-lease.ts';
import { storedEnding } from '../records/stored-ending.ts';
import { rankAt } from '../tickets/ticket.ts';
import { classPrefix, slotKey } from './slot-key.ts';

/** The gateway that a call is from. */
export interface Sender {
  caller: Caller;
  gateway: string;
  holder: string;
}

const at = leaseAttribute(0);

/**
 * The job records of queries on kept slots. A gateway sends all that it knows of a query each time,
 * and a record only gains from that, so calls may be repeated or come in any order.
 */
export class KeptJobs {
  readonly #jobs: JobStore;

  constructor(platform: Platform) {
    this.#jobs = new JobStore(platform);
  }

  async store(sender: Sender, state: ConfigState, job: KeptJob): Promise<void> {
    const { jobId, createdAt, request } = job;
    const { user } = principalOf(sender.caller, request);
    const lease = leaseOf(sender, state, job, user);
    const expect = attemptState({ attempt: 0, lease });
    const { sql, externalId, metadata } = request;
    if (!job.isStored) {
      const header = { jobId, user, createdAt, sql, externalId, metadata, queue: lease.queue };
      const isNew = expr`attribute_not_exists(${at})`;
      if (await this.#jobs.upsert(header, { set: [expr`${at} = ${lease}`], expect }, [isNew]))
        return;
      if (externalId !== undefined) await this.#jobs.upsert(header, {});
    }
    const news = [
      [expr`${at}.#grantedAt`, lease.grantedAt],
      [expr`${at}.#slotKey`, lease.slotKey],
      [expr`${at}.#ending`, lease.ending],
    ] as const;
    const set = news.flatMap(([path, value]) =>
      value === undefined ? [] : expr`${path} = if_not_exists(${path}, ${value})`,
    );
    if (lease.hold && hasWaitEnded(job)) set.push(expr`${at}.#hold = ${lease.hold}`);
    const isOurs = expr`${at}.#gateway = ${sender.gateway}`;
    const changes = { set, expect: lease.ending && expect };
    if (set.length > 0)
      await this.#jobs.change(jobId, changes, condition('record.kept', { isOurs }));
  }
}

const hasWaitEnded = ({ grantedAt, ending }: KeptJob) => (grantedAt ?? ending) !== undefined;

function leaseOf(sender: Sender, state: ConfigState, job: KeptJob, user: string): LeaseRecord {
  const { gateway, holder } = sender;
  const { createdAt, grantedAt, heldBy, slot, ending } = job;
  // It took one slot, whatever the queue's memory for each slot has become since.
  const { memoryBytes, ...fields } = job.request;
  const request = { ...fields, slots: 1, holder: fields.holder ?? holder };
  const queue = queueNamed(policyOfQueue(state, job.queue), job.queue);
  const prefix = queue && classPrefix(gateway, queue.hasUserLanes ? user : undefined, queue.tag);
  const queued = grantedAt !== createdAt;
  return {
    ...routedLease(state.config, request, job, { now: createdAt, rank: rankAt(createdAt) }),
    memoryBytes,
    gateway,
    logged: true,
    slotKey: prefix && slot !== undefined ? slotKey(prefix, slot) : undefined,
    queued,
    grantedAt: queued ? grantedAt : undefined,
    hold:
      queued && heldBy
        ? { by: heldBy, limitsChanged: hasWaitEnded(job) ? false : undefined }
        : undefined,
    ending: ending && storedEnding(ending),
  };
}

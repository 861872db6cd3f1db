import { Problem } from '../../core/problem.ts';
import type { Metrics } from '../../core/telemetry.ts';
import {
  attemptState,
  type Job,
  type JobHeader,
  type LeaseEnding,
  type LeaseRecord,
  stateAfter,
} from '../../jobs/job.ts';
import { leaseAttribute } from '../../jobs/job-item.ts';
import { type JobChanges, JobStore } from '../../jobs/job-store.ts';
import { formatLeaseId, gateNameOf, type LeaseRef, leaseRefOf } from '../../jobs/lease-id.ts';
import { storableText } from '../../masking/storable-text.ts';
import { all, type Expression, expr } from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import { entryKey, jobTagOf } from '../gate/entry-key.ts';

/** A lease's record, with the names that it goes by. */
export interface Recorded {
  ref: LeaseRef;
  key: string;
  user: string;
  lease: LeaseRecord;
}

/** The record after a change, or `undefined` if the change did not apply. */
type Changed = Promise<Recorded | undefined>;

const maxErrorLength = 2000;

/** Admission's part of the job records. */
export class LeaseRecords {
  readonly #jobs: JobStore;
  readonly #metrics: Metrics;

  constructor(platform: Platform) {
    this.#jobs = new JobStore(platform);
    this.#metrics = platform.metrics;
  }

  async get(ref: LeaseRef): Promise<Recorded | undefined> {
    return matching(ref, await this.#jobs.get(ref.jobId));
  }

  async ofAttempt(jobId: string, attempt: number): Promise<Recorded | undefined> {
    const job = await this.#jobs.get(jobId);
    return job && leaseOf(job, attempt);
  }

  /** In the order asked for. */
  async getMany(refs: LeaseRef[]): Promise<(Recorded | undefined)[]> {
    const jobs = await this.#jobs.getMany(refs.map(({ jobId }) => jobId));
    return refs.map((ref) => matching(ref, jobs.get(ref.jobId)));
  }

  /** The record behind an entry, which knows only its key. */
  async ofEntry(gate: string, key: string): Promise<Recorded | undefined> {
    return withKey(gate, key, await this.#jobs.withTag(jobTagOf(key)));
  }

  /** The records behind tickets, in the same order. */
  async ofTickets(gate: string, tickets: { key: string; jobId: string }[]) {
    const jobs = await this.#jobs.getMany(tickets.map(({ jobId }) => jobId));
    return tickets.map(({ key, jobId }) => withKey(gate, key, [jobs.get(jobId)]));
  }

  /** For cleanup: pages of the leases that have not ended, among those older than a time. */
  async *open(createdBefore: number): AsyncGenerator<Recorded[]> {
    for await (const jobs of this.#jobs.openJobs(createdBefore)) {
      yield jobs
        .flatMap(leasesOf)
        .filter(({ lease }) => !lease.ending && lease.createdAt < createdBefore);
    }
  }

  /** Records a lease unless the attempt has one, and returns the one in force, if the job is ours. */
  async create(header: JobHeader, attempt: number, lease: LeaseRecord): Changed {
    const at = leaseAttribute(attempt);
    const job = await this.#jobs.upsert(
      { ...header, queue: lease.queue },
      {
        set: [expr`${at} = if_not_exists(${at}, ${lease})`],
        expect: attemptState({ attempt, lease }),
      },
    );
    return job && leaseOf(job, attempt);
  }

  /** Puts a new lease in place of one that was refused, so that a retry may succeed. */
  replace({ ref, lease: refused }: Recorded, lease: LeaseRecord): Changed {
    const at = leaseAttribute(ref.attempt);
    const isThatOrThis = expr`${at}.#rank IN (${refused.rank}, ${lease.rank})`;
    const expect = attemptState({ attempt: ref.attempt, lease });
    return this.#change(ref, { set: [expr`${at} = ${lease}`], expect }, isThatOrThis);
  }

  /** Notes that a lease waits, and in which lane. It fails once the lease was granted or has ended. */
  markQueued({ ref, lease }: Recorded, inUserLane: boolean): Changed {
    const at = leaseAttribute(ref.attempt);
    const set = [expr`${at}.#queued = ${true}`, expr`${at}.#inUserLane = ${inUserLane}`];
    const notGranted = expr`attribute_not_exists(${at}.#grantedAt)`;
    return this.#change(ref, { set }, all(isOpen(ref, lease), notGranted));
  }

  /** Notes the grant of a lease that waited. It fails if the lease has ended: then report no grant. */
  async markGranted({ ref, lease }: Recorded, now: number): Changed {
    const grantedAt = expr`${leaseAttribute(ref.attempt)}.#grantedAt`;
    const set = [expr`${grantedAt} = if_not_exists(${grantedAt}, ${now})`];
    const changed = await this.#change(ref, { set }, isOpen(ref, lease));
    if (changed?.lease.grantedAt === now) {
      this.#metrics.record('WaitTime', now - lease.createdAt, lease.queue);
    }
    return changed;
  }

  markWouldWait({ ref, lease }: Recorded, reason: string): Changed {
    const set = [expr`${leaseAttribute(ref.attempt)}.#wouldWaitFor = ${reason}`];
    return this.#change(ref, { set }, isOpen(ref, lease));
  }

  /**
   * Ends a lease, unless it has ended already: the first ending stands. `grantedAt` is for a grant
   * that the record has not heard of. It fails only if the id names no lease of this user's, or
   * if the record is full, which must never keep a slot from being freed.
   */
  async end(
    ref: LeaseRef,
    user: string | undefined,
    ending: LeaseEnding,
    grantedAt?: number,
  ): Changed {
    const at = leaseAttribute(ref.attempt);
    const stored = { ...ending, error: ending.error && storableText(ending.error, maxErrorLength) };
    const set = [expr`${at}.#ending = if_not_exists(${at}.#ending, ${stored})`];
    if (ending.code === 'queue-timeout' || ending.code === 'queue-full') {
      set.push(expr`${at}.#queued = ${true}`);
    }
    if (grantedAt !== undefined) {
      set.push(expr`${at}.#grantedAt = if_not_exists(${at}.#grantedAt, ${grantedAt})`);
    }
    const expect = ending.outcome ?? stateAfter[ending.code];
    const changed = await this.#change(ref, { set, expect }, isNamedBy(ref, user)).catch(
      unlessFull,
    );
    if (changed instanceof Problem) {
      const withoutError = { ...ending, error: undefined };
      return ending.error ? this.end(ref, user, withoutError, grantedAt) : undefined;
    }
    if (changed?.lease.ending?.at === ending.at) this.#count(changed.lease);
    return changed;
  }

  #count({ ending, queue }: LeaseRecord): void {
    if (ending?.code === 'queue-timeout') this.#metrics.record('QueueTimeouts', 1, queue);
    if (ending?.code === 'lease-expired') this.#metrics.record('Expiries', 1, queue);
  }

  async #change(ref: LeaseRef, changes: JobChanges, when: Expression): Changed {
    const job = await this.#jobs.change(ref.jobId, changes, when);
    return job && leaseOf(job, ref.attempt);
  }
}

export function byGate<Lease extends Recorded>(leases: Lease[]): Map<string, Lease[]> {
  const groups = new Map<string, Lease[]>();
  for (const lease of leases) {
    const name = gateNameOf(lease.ref);
    const group = groups.get(name) ?? [];
    groups.set(name, group);
    group.push(lease);
  }
  return groups;
}

/** Gives as a value the refusal of a write to a record that has no room for it. */
export function unlessFull(error: unknown): Problem {
  if (error instanceof Problem && error.code === 'too-large') return error;
  throw error;
}

/** The rank tells this lease from one that has taken its place after a refusal. */
function isOpen(ref: LeaseRef, lease: LeaseRecord): Expression {
  const at = leaseAttribute(ref.attempt);
  return expr`${at}.#rank = ${lease.rank} AND attribute_not_exists(${at}.#ending)`;
}

/** A caller can write any id with its own digest in it, so the record has to agree with all of it. */
function isNamedBy({ attempt, queue, capacity }: LeaseRef, user: string | undefined): Expression {
  const at = leaseAttribute(attempt);
  return all(
    expr`${at}.#queue = ${queue}`,
    capacity === undefined
      ? expr`attribute_not_exists(${at}.#capacity)`
      : expr`${at}.#capacity = ${capacity}`,
    ...(user === undefined ? [] : [expr`#user = ${user}`]),
  );
}

function leaseOf(job: Job, attempt: number): Recorded | undefined {
  const lease = job.attempts.find((candidate) => candidate.attempt === attempt)?.lease;
  if (!lease) return undefined;
  const ref = leaseRefOf(job, attempt, lease);
  return { ref, key: entryKey(ref), user: job.user, lease };
}

function leasesOf(job: Job | undefined): Recorded[] {
  return job?.attempts.flatMap(({ attempt }) => leaseOf(job, attempt) ?? []) ?? [];
}

function matching(ref: LeaseRef, job: Job | undefined): Recorded | undefined {
  const found = job && leaseOf(job, ref.attempt);
  return found && formatLeaseId(found.ref) === formatLeaseId(ref) ? found : undefined;
}

function withKey(gate: string, key: string, jobs: (Job | undefined)[]): Recorded | undefined {
  return jobs
    .flatMap(leasesOf)
    .find((found) => found.key === key && gateNameOf(found.ref) === gate);
}

import { cutMark } from '../../core/cut-text.ts';
import { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import type { Metrics } from '../../core/telemetry.ts';
import {
  attemptState,
  type Hold,
  type Job,
  type JobHeader,
  type LeaseEnding,
  type LeaseRecord,
  stateAfter,
} from '../../jobs/job.ts';
import { leaseAttribute, retentionMs } from '../../jobs/job-item.ts';
import { type JobChanges, JobStore } from '../../jobs/job-store.ts';
import { isLate, noteLateLease } from '../../jobs/late-leases.ts';
import { formatLeaseId, gateNameOf, type LeaseRef, leaseRefOf } from '../../jobs/lease-id.ts';
import {
  attribute,
  type Condition,
  condition,
  type Expression,
  expr,
  isAsSeen,
} from '../../platform/expression.ts';
import type { Platform } from '../../platform/platform.ts';
import { entryKey, jobTagOf } from '../gate/entry-key.ts';
import { storedEnding } from './stored-ending.ts';

/** A lease's record, with the names that it goes by. */
export interface Recorded {
  ref: LeaseRef;
  key: string;
  user: string;
  lease: LeaseRecord;
  /** When the table may delete its job. */
  keptUntil: number;
  /** Whether it came some time after its job did, as a retry does. */
  isLate: boolean;
}

/** The record after a change, or `undefined` if the change did not apply. */
type Changed = Promise<Recorded | undefined>;

type News = Pick<LeaseRecord, 'grantedAt' | 'hold'>;

/** Admission's part of the job records. */
export class LeaseRecords {
  readonly #platform: Platform;
  readonly #jobs: JobStore;
  readonly #metrics: Metrics;
  readonly #retentionMs: number;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#jobs = new JobStore(platform);
    this.#metrics = platform.metrics;
    this.#retentionMs = retentionMs(platform.settings);
  }

  async get(ref: LeaseRef): Promise<Recorded | undefined> {
    return matching(ref, await this.#jobs.get(ref.jobId));
  }

  async ofAttempt(jobId: string, attempt: number): Promise<Recorded | undefined> {
    const job = await this.#jobs.get(jobId);
    return job && leaseOf(job, attempt);
  }

  /** The first attempts of those jobs that exist. */
  async ofJobs(jobIds: string[]): Promise<Recorded[]> {
    return [...(await this.#jobs.getMany(jobIds)).values()].flatMap((job) => leaseOf(job, 0) ?? []);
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

  /** Records a lease unless the attempt has one, and returns the one in force. */
  async create(header: JobHeader, attempt: number, lease: LeaseRecord): Promise<Recorded> {
    const at = leaseAttribute(attempt);
    const oldestKept = Math.floor(lease.createdAt - this.#retentionMs);
    const job = await this.#jobs.upsert(
      { ...header, queue: lease.queue },
      {
        set: [expr`${at} = if_not_exists(${at}, ${lease})`],
        expect: attemptState({ attempt, lease }),
      },
      [expr`(attribute_exists(${at}) OR NOT #createdAt < ${oldestKept})`],
    );
    const recorded = job && leaseOf(job, attempt);
    if (recorded) return this.#noted(recorded);
    const isOwn = (await this.#jobs.get(header.jobId))?.user === header.user;
    const cause = isOwn
      ? 'This job is past its retention'
      : 'Another user has a job with this jobId';
    throw new Problem('job-conflict', `${cause}. Choose another id.`);
  }

  /** Puts off the deletion of jobs whose retention would end before their lease's next renewal. */
  async keepWhileOpen(leases: Recorded[], now: number): Promise<void> {
    const due = leases.filter(
      ({ lease, keptUntil }) => !lease.ending && keptUntil < now + lease.ttlMs + 60_000,
    );
    await settle(
      due.map(({ ref, lease }) => this.#jobs.keepUntil(ref.jobId, now + lease.ttlMs + 3_600_000)),
    );
  }

  /** Puts a new lease in place of one that was refused, so that a retry may succeed. */
  async replace({ ref, lease: refused }: Recorded, lease: LeaseRecord): Changed {
    const at = leaseAttribute(ref.attempt);
    const isThatOrThis = expr`${at}.#rank IN (${refused.rank}, ${lease.rank})`;
    const expect = attemptState({ attempt: ref.attempt, lease });
    const replaced = await this.#change(
      ref,
      { set: [expr`${at} = ${lease}`], expect },
      condition('record.replace', { isThatOrThis }),
    );
    return replaced && this.#noted(replaced);
  }

  async #noted(recorded: Recorded): Promise<Recorded> {
    const { jobId, attempt } = recorded.ref;
    const { createdAt } = recorded.lease;
    if (recorded.isLate) await noteLateLease(this.#platform, { jobId, attempt, createdAt });
    return recorded;
  }

  /** Notes that a lease waits, and in which lane. It fails once the lease was granted or has ended. */
  noteQueued({ ref, lease }: Recorded, inUserLane: boolean, hold?: Hold): Changed {
    const at = leaseAttribute(ref.attempt);
    const set = [expr`${at}.#queued = ${true}`, expr`${at}.#inUserLane = ${inUserLane}`];
    if (hold) set.push(expr`${at}.#hold = ${hold}`);
    const notGranted = expr`attribute_not_exists(${at}.#grantedAt)`;
    return this.#change(
      ref,
      { set },
      condition('record.noteQueued', { isOpen: isOpen(ref, lease), notGranted }),
    );
  }

  /** Notes the grant of a lease that waited. It fails if the lease has ended: then report no grant. */
  async noteGranted({ ref, lease }: Recorded, now: number, hold: Hold | undefined): Changed {
    const at = leaseAttribute(ref.attempt);
    const set = [expr`${at}.#grantedAt = if_not_exists(${at}.#grantedAt, ${now})`];
    if (hold) set.push(expr`${at}.#hold = ${hold}`);
    const changed = await this.#change(
      ref,
      { set, remove: !hold && lease.hold ? [expr`${at}.#hold`] : [] },
      condition('record.noteGranted', { isOpen: isOpen(ref, lease) }),
    );
    if (changed?.lease.grantedAt === now) {
      this.#metrics.record('WaitTime', now - lease.createdAt, lease.queue);
    }
    return changed;
  }

  noteWouldWait({ ref, lease }: Recorded, reason: string): Changed {
    const set = [expr`${leaseAttribute(ref.attempt)}.#wouldWaitFor = ${reason}`];
    return this.#change(
      ref,
      { set },
      condition('record.noteWouldWait', { isOpen: isOpen(ref, lease) }),
    );
  }

  /**
   * Ends a lease, unless it has ended already: the first ending stands. `news` is what the record
   * may not have heard of. It fails only if the id names no lease of this user's.
   */
  end(ref: LeaseRef, user: string | undefined, ending: LeaseEnding, news: News = {}): Changed {
    return this.#end(ref, ending, condition('record.end', { isNamed: isNamedBy(ref, user) }), news);
  }

  /** Ends a lease that waits. It fails once the lease was granted or has ended. */
  endUngranted({ ref, lease }: Recorded, ending: LeaseEnding): Changed {
    const at = leaseAttribute(ref.attempt);
    const notGranted = expr`${at}.#queued = ${true} AND attribute_not_exists(${at}.#grantedAt)`;
    const when = condition('record.endUngranted', { isOpen: isOpen(ref, lease), notGranted });
    return this.#end(ref, ending, when, {});
  }

  /** A record that has no room for the error takes only the mark of a cut, or else nothing. */
  async #end(ref: LeaseRef, ending: LeaseEnding, when: Condition, news: News): Changed {
    const { grantedAt, hold } = news;
    const at = leaseAttribute(ref.attempt);
    const set = [expr`${at}.#ending = if_not_exists(${at}.#ending, ${storedEnding(ending)})`];
    if (ending.code === 'queue-timeout' || ending.code === 'queue-full') {
      set.push(expr`${at}.#queued = ${true}`);
    }
    if (grantedAt !== undefined) {
      set.push(expr`${at}.#grantedAt = if_not_exists(${at}.#grantedAt, ${grantedAt})`);
    }
    if (hold) set.push(expr`${at}.#hold = ${hold}`);
    const changes = { set, expect: ending.outcome ?? stateAfter[ending.code] };
    const changed = await (ending.error
      ? this.#tryChange(ref, changes, when)
      : this.#change(ref, changes, when));
    if (changed === 'full') {
      const error = ending.error === cutMark ? undefined : cutMark;
      return this.#end(ref, { ...ending, error }, when, news);
    }
    if (changed?.lease.ending?.at === ending.at) this.#count(changed.lease);
    return changed;
  }

  #count({ ending, queue }: LeaseRecord): void {
    if (ending?.code === 'queue-timeout') this.#metrics.record('QueueTimeouts', 1, queue);
    if (ending?.code === 'lease-expired') this.#metrics.record('Expiries', 1, queue);
  }

  /** A full record must never keep a lease from being granted or ended, so room is made in it. */
  async #change(ref: LeaseRef, changes: JobChanges, when: Condition): Changed {
    for (;;) {
      const changed = await this.#tryChange(ref, changes, when);
      if (changed !== 'full') return changed;
      if (!(await this.#jobs.cutLongestText(ref.jobId))) return undefined;
    }
  }

  #tryChange(ref: LeaseRef, changes: JobChanges, when: Condition) {
    return this.#jobs.change(ref.jobId, { ...changes, attempt: ref.attempt }, when).then(
      (job) => job && leaseOf(job, ref.attempt),
      (error) => {
        if (error instanceof Problem && error.code === 'too-large') return 'full' as const;
        throw error;
      },
    );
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

/** The rank tells this lease from one that has taken its place after a refusal. */
function isOpen(ref: LeaseRef, lease: LeaseRecord): Expression {
  const at = leaseAttribute(ref.attempt);
  return expr`${at}.#rank = ${lease.rank} AND attribute_not_exists(${at}.#ending)`;
}

/** A caller can write any id with its own digest in it, so the record has to agree with all of it. */
function isNamedBy({ attempt, queue, capacity, slots }: LeaseRef, user: string | undefined) {
  const named = Object.entries({ queue, capacity, slots }).map(([name, value]) =>
    isAsSeen(expr`${leaseAttribute(attempt)}.${attribute(name)}`, value),
  );
  return user === undefined ? named : [...named, expr`#user = ${user}`];
}

function leaseOf(job: Job, attempt: number): Recorded | undefined {
  const lease = job.attempts.find((candidate) => candidate.attempt === attempt)?.lease;
  if (!lease) return undefined;
  const ref = leaseRefOf(job, attempt, lease);
  return {
    ref,
    key: entryKey(ref),
    user: job.user,
    lease,
    keptUntil: job.keptUntil,
    isLate: isLate(job, lease),
  };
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

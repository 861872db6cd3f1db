import { type Caller, mayActFor, principalOf } from '../core/caller.ts';
import type { Clock } from '../core/clock.ts';
import { Problem } from '../core/problem.ts';
import { all, attribute, expr } from '../platform/expression.ts';
import type { Platform } from '../platform/platform.ts';
import { isOpen, type Job, queueOf, type RunEnding, type RunRecord } from './job.ts';
import { JobHistory, noSuchJob } from './job-history.ts';
import { leaseAttribute, runAttribute } from './job-item.ts';
import { JobStore } from './job-store.ts';

export interface AttemptId {
  jobId: string;
  attempt: number;
}

/** An attempt that a caller may report on. `job` is absent until the first report creates it. */
export interface Reporter extends AttemptId {
  owner: string;
  job: Job | undefined;
}

/** What a report says of its attempt, besides that the engine is alive. */
export interface Report extends Partial<Pick<RunRecord, 'startedAt' | 'waitMs' | 'queue'>> {
  sql?: string;
  ending?: Required<Pick<RunEnding, 'rank'>> & RunEnding;
}

export const abandonedAfterMs = 30 * 60_000;
/** Every executor reports every few seconds, and a write is charged by the whole record. */
const touchEveryMs = 60_000;

/** Keeps each attempt's record in step with what its engine reports. */
export class JobRuns {
  readonly #store: JobStore;
  readonly #history: JobHistory;
  readonly #clock: Clock;

  constructor(platform: Platform) {
    this.#store = new JobStore(platform);
    this.#history = new JobHistory(platform);
    this.#clock = platform.clock;
  }

  /** Checks that the caller may report on the attempt, and changes nothing. */
  async authorize(caller: Caller, id: AttemptId, user: string | undefined): Promise<Reporter> {
    const named = principalOf(caller, { user }).user;
    const job = await this.#store.get(id.jobId);
    if (job && !mayActFor(caller, job.user)) throw noSuchJob(id.jobId);
    if (job && user !== undefined && user !== job.user) throw anotherUsers(id.jobId);
    if (job && !this.#history.isKept(job)) {
      throw new Problem('job-conflict', `Job ${id.jobId} is past its retention. Use a new id.`);
    }
    return { jobId: id.jobId, attempt: id.attempt, owner: job?.user ?? named, job };
  }

  /** Makes sure that the job and its run exist, and that the run counts as alive. */
  async open({ jobId, attempt, owner, job }: Reporter, report: Report): Promise<Job> {
    const now = this.#clock.now();
    const run = job && runOf(job, attempt);
    const path = runAttribute(attempt);
    const { sql, startedAt = now, waitMs, queue } = report;
    if (!job || !run || (sql && job.sql === undefined) || (queue && !queueOf(job))) {
      const first: RunRecord = { startedAt, waitMs, queue, lastSeenAt: now };
      const submittedAt = Math.min(startedAt, now);
      const opened = await this.#store.upsert(
        { jobId, user: owner, createdAt: now, submittedAt, sql, queue },
        {
          set: [expr`${path} = if_not_exists(${path}, ${first})`],
          expect: job ? undefined : 'running',
        },
      );
      if (!opened) throw anotherUsers(jobId);
      if (!run) return opened;
    }
    if (run.ending?.rank !== undefined || now - run.lastSeenAt < touchEveryMs) return job;
    // An engine that reports again was not abandoned after all.
    const changes = { set: [expr`${path}.#lastSeenAt = ${now}`], remove: [expr`${path}.#ending`] };
    const unended = expr`attribute_exists(${path}) AND attribute_not_exists(${path}.#ending.#rank)`;
    return (await this.#store.change(jobId, changes, unended)) ?? job;
  }

  /** Records how the attempt ended. Of several reports, that of the highest rank counts. */
  async end(
    { jobId, attempt }: AttemptId,
    { ending, startedAt, waitMs, queue }: Report,
  ): Promise<void> {
    if (!ending) return;
    const path = runAttribute(attempt);
    const rank = expr`${path}.#ending.#rank`;
    const set = [expr`${path}.#ending = ${ending}`];
    for (const [name, value] of Object.entries({ startedAt, waitMs, queue })) {
      if (value !== undefined) set.push(expr`${path}.${attribute(name)} = ${value}`);
    }
    const outranks = expr`(attribute_not_exists(${rank}) OR ${rank} <= ${ending.rank})`;
    await this.#store.change(jobId, { set }, all(expr`attribute_exists(${path})`, outranks));
  }

  /** For cleanup: fails the attempts that have no lease, and whose engine has fallen silent. */
  async endAbandoned(): Promise<{ abandonedRuns: number }> {
    const silentSince = this.#clock.now() - abandonedAfterMs;
    let abandonedRuns = 0;
    for await (const jobs of this.#store.openJobs(silentSince)) {
      for (const { jobId, attempts } of jobs) {
        for (const { attempt, lease, run } of attempts.filter(isOpen)) {
          if (lease || !run || run.lastSeenAt > silentSince) continue;
          if (await this.#abandon({ jobId, attempt }, run)) abandonedRuns++;
        }
      }
    }
    return { abandonedRuns };
  }

  #abandon({ jobId, attempt }: AttemptId, { lastSeenAt }: RunRecord): Promise<Job | undefined> {
    const path = runAttribute(attempt);
    const error = 'The engine stopped reporting, and never said how the attempt ended.';
    const ending: RunEnding = { at: lastSeenAt, outcome: 'failed', error };
    const isStillSilent = all(
      expr`${path}.#lastSeenAt = ${lastSeenAt}`,
      expr`attribute_not_exists(${path}.#ending)`,
      expr`attribute_not_exists(${leaseAttribute(attempt)})`,
    );
    const changes = { set: [expr`${path}.#ending = ${ending}`], expect: 'failed' as const };
    return this.#store.change(jobId, changes, isStillSilent);
  }
}

function runOf(job: Job, attempt: number): RunRecord | undefined {
  return job.attempts.find((each) => each.attempt === attempt)?.run;
}

function anotherUsers(jobId: string): Problem {
  return new Problem('job-conflict', `Job ${jobId} belongs to another user. Use a new id.`);
}

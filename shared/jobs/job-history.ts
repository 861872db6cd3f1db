import type { JobView } from '../api/job-routes.ts';
import { type Caller, mayActFor } from '../core/caller.ts';
import type { Clock } from '../core/clock.ts';
import { Problem } from '../core/problem.ts';
import type { Platform } from '../platform/platform.ts';
import type { Job } from './job.ts';
import { retentionMs } from './job-item.ts';
import { JobStore } from './job-store.ts';
import { jobView } from './job-view.ts';

/** Jobs as callers see them: their own, and none past retention, deleted yet or not. */
export class JobHistory {
  readonly #clock: Clock;
  readonly #store: JobStore;
  readonly #retentionMs: number;

  constructor(platform: Platform) {
    this.#clock = platform.clock;
    this.#store = new JobStore(platform);
    this.#retentionMs = retentionMs(platform.settings);
  }

  async get(caller: Caller, jobId: string): Promise<JobView> {
    return jobView(await this.find(caller, jobId), this.#clock.now());
  }

  /** Another user's job is refused in the same words as one that does not exist. */
  async find(caller: Caller, jobId: string): Promise<Job> {
    const job = await this.#store.get(jobId);
    if (job && this.isKept(job) && mayActFor(caller, job.user)) return job;
    throw noSuchJob(jobId);
  }

  isKept(job: Job): boolean {
    return job.createdAt >= this.#clock.now() - this.#retentionMs;
  }
}

export function noSuchJob(jobId: string): Problem {
  return new Problem('not-found', `You have no job ${jobId}. It may be past its retention.`);
}

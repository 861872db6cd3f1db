import { settle } from '../core/settle.ts';
import { all, attribute, type Changes, type Expression, expr } from '../platform/expression.ts';
import type { Platform } from '../platform/platform.ts';
import type { Settings } from '../platform/settings.ts';
import { pages, type Table } from '../platform/table.ts';
import { Fingerprints, maxFingerprints } from './credential-fingerprints.ts';
import { maskCredentials } from './credentials.ts';
import type { Job, JobHeader, JobState } from './job.ts';
import {
  deleteAt,
  indexedState,
  indexPartition,
  indexShards,
  type JobItem,
  jobFormat,
  jobKey,
  jobPartition,
  leaseAttribute,
  listedAt,
  shardOf,
  toJob,
} from './job-item.ts';

/** Changes to a job's attempts, with the state that they are expected to leave the job in. */
export interface JobChanges extends Pick<Changes, 'set' | 'remove'> {
  /** A right guess saves a second write. Leave it out if the changes cannot end or open anything. */
  expect?: JobState;
}

const maxSqlLength = 32_000;

export class JobStore {
  readonly #table: Table;
  readonly #settings: Settings;

  constructor({ table, settings }: Platform) {
    this.#table = table;
    this.#settings = settings;
  }

  async get(jobId: string): Promise<Job | undefined> {
    const item = await this.#table.get<JobItem>(jobKey(jobId));
    return item && toJob(item);
  }

  /** The jobs that exist, by id. */
  async getMany(jobIds: string[]): Promise<Map<string, Job>> {
    const items = await this.#table.getMany<JobItem>(jobIds.map(jobKey));
    return new Map(items.map((item) => [item.sk, toJob(item)]));
  }

  /** The jobs whose id has this tag: nearly always one. */
  async withTag(tag: string): Promise<Job[]> {
    const { items } = await this.#table.query<JobItem>({ partition: jobPartition(tag) });
    return items.map(toJob);
  }

  /** For cleanup: pages of the jobs that the index lists as open, if created before a time. */
  async *openJobs(createdBefore: number): AsyncGenerator<Job[]> {
    const range = { from: listedAt(0, ''), to: listedAt(createdBefore, '') };
    for (let shard = 0; shard < indexShards; shard++) {
      const partition = indexPartition('open', shard);
      const query = { index: 'byState', partition, range, limit: 500 } as const;
      for await (const keys of pages(this.#table, query)) {
        yield (await this.#table.getMany<JobItem>(keys)).map(toJob);
      }
    }
  }

  /** Creates the job if it is new, and changes it. `undefined` means that it is another user's. */
  async upsert(
    header: JobHeader & { queue?: string },
    changes: JobChanges,
  ): Promise<Job | undefined> {
    const { jobId, user, createdAt, queue } = header;
    const fingerprints = new Fingerprints(jobId);
    const texts = {
      sql: header.sql,
      externalId: header.externalId,
      metadata: header.metadata && structuredClone(header.metadata),
    };
    const { sql, externalId, metadata } = maskCredentials(texts, fingerprints).value;
    const shard = shardOf(jobId);
    const firstValues = {
      format: jobFormat,
      user,
      createdAt,
      sql: sql?.slice(0, maxSqlLength).toWellFormed(),
      externalId,
      metadata: metadata && JSON.stringify(metadata),
      fingerprints: fingerprints.added.length > 0 ? fingerprints.added : undefined,
      deleteAt: deleteAt(header, this.#settings),
      listedAt: listedAt(createdAt, jobId),
      byTime: indexPartition('', shard),
      byUser: indexPartition(user, shard),
      byQueue: queue && indexPartition(queue, shard),
      byExternalId: externalId && indexPartition(externalId, shard),
    };
    const set = Object.entries(firstValues)
      .filter(([, value]) => value !== undefined && value !== '')
      .map(
        ([name, value]) => expr`${attribute(name)} = if_not_exists(${attribute(name)}, ${value})`,
      );
    const isNewOrOurs = expr`attribute_not_exists(#pk) OR #user = ${user}`;
    set.push(...(changes.set ?? []));
    const job = await this.change(jobId, { ...changes, set }, isNewOrOurs);
    if (job) await this.addFingerprints(job, fingerprints);
    return job;
  }

  /** It writes only if a request has brought a secret that the job does not know. */
  async addFingerprints({ jobId, fingerprints }: Job, { added }: Fingerprints): Promise<void> {
    const unknown = added.filter((each) => !fingerprints?.includes(each));
    if (unknown.length === 0) return;
    await this.change(
      jobId,
      { set: [expr`#fingerprints = list_append(if_not_exists(#fingerprints, ${[]}), ${unknown})`] },
      all(
        expr`attribute_exists(#pk)`,
        expr`(attribute_not_exists(#fingerprints) OR size(#fingerprints) < ${maxFingerprints})`,
      ),
    );
  }

  /** Changes a job. `undefined` means that the condition failed, as it must if there is no job. */
  async change(jobId: string, changes: JobChanges, when: Expression): Promise<Job | undefined> {
    const filing = changes.expect && fileUnder(jobId, expectedFiling[changes.expect]);
    const item = await this.#table.update<JobItem>(
      jobKey(jobId),
      {
        set: [...(changes.set ?? []), ...(filing?.set ?? [])],
        remove: [...(changes.remove ?? []), ...(filing?.remove ?? [])],
        add: [expr`#version ${1}`],
      },
      when,
    );
    if (!item) return undefined;
    const job = toJob(item);
    await settle([this.#refile(item, job), this.#maskStoredErrors(item, job)]);
    return job;
  }

  /** Mends the state index after a wrong guess, unless a later write has taken that duty over. */
  async #refile(item: JobItem, job: Job): Promise<void> {
    const state = indexedState(job);
    if (item.byState === statePartition(job.jobId, state)) return;
    await this.#table.update(item, fileUnder(job.jobId, state), expr`#version = ${item.version}`);
  }

  /** Writes over a secret in a lease's error, once the record shows it to be one. */
  async #maskStoredErrors(item: JobItem, { attempts }: Job): Promise<void> {
    for (const { attempt, lease } of attempts) {
      const [stored, masked] = [item[`lease${attempt}`]?.ending?.error, lease?.ending?.error];
      if (stored === masked) continue;
      const error = expr`${leaseAttribute(attempt)}.#ending.#error`;
      await this.#table.update(
        item,
        { set: [expr`${error} = ${masked}`] },
        expr`${error} = ${stored}`,
      );
    }
  }
}

const expectedFiling: Record<JobState, string | undefined> = {
  queued: 'open',
  running: 'open',
  completed: undefined,
  failed: 'failed',
  canceled: 'canceled',
  rejected: 'rejected',
};

function statePartition(jobId: string, state: string | undefined): string | undefined {
  return state && indexPartition(state, shardOf(jobId));
}

function fileUnder(jobId: string, state: string | undefined): Changes {
  const partition = statePartition(jobId, state);
  return partition ? { set: [expr`#byState = ${partition}`] } : { remove: [expr`#byState`] };
}

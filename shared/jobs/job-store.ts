import { cutMark, cutText } from '../core/cut-text.ts';
import { fingerprintsOf } from '../masking/fingerprints.ts';
import { maskCredentials } from '../masking/mask-credentials.ts';
import {
  attribute,
  type Changes,
  condition,
  type Expression,
  expr,
} from '../platform/expression.ts';
import type { Platform } from '../platform/platform.ts';
import type { Settings } from '../platform/settings.ts';
import { type OnNewer, passOverNewer } from '../platform/stored-format.ts';
import { pages, type Table } from '../platform/table.ts';
import { type Job, type JobHeader, type JobState, maxSqlLength } from './job.ts';
import {
  deleteAt,
  filingOf,
  indexedState,
  indexPartition,
  indexShards,
  type JobItem,
  jobFormat,
  jobKey,
  jobPartition,
  leaseAttribute,
  listedAt,
  runAttribute,
  shardOf,
  toJob,
} from './job-item.ts';

/** Changes to a job's attempts, with the state that they are expected to leave the job in. */
export interface JobChanges extends Pick<Changes, 'set' | 'remove' | 'add'> {
  /** A right guess saves a second write. Leave it out if the changes cannot end or open anything. */
  expect?: JobState;
  /** The attempt that they change, which is guessed to be the last. */
  attempt?: number;
}

/** Longer than any name or id in a record, so that only free text is ever cut. */
const cutLength = 128;

export class JobStore {
  readonly #table: Table;
  readonly #settings: Settings;
  readonly #passOver: OnNewer;

  constructor({ table, settings, log }: Platform) {
    this.#table = table;
    this.#settings = settings;
    this.#passOver = passOverNewer(log);
  }

  async get(jobId: string): Promise<Job | undefined> {
    const item = await this.#table.get<JobItem>(jobKey(jobId));
    return item && toJob(item);
  }

  /** The jobs that exist, by id. */
  async getMany(jobIds: string[], onNewer?: OnNewer): Promise<Map<string, Job>> {
    const items = await this.#table.getMany<JobItem>(jobIds.map(jobKey), onNewer);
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
        yield (await this.#table.getMany<JobItem>(keys, this.#passOver)).map(toJob);
      }
    }
  }

  /** Creates the job if it is new, and changes it. `undefined` means that it is another user's, or fails a clause. */
  async upsert(
    header: JobHeader & { queue?: string; submittedAt?: number },
    changes: JobChanges,
    mayChange: Expression[] = [],
  ): Promise<Job | undefined> {
    const { jobId, user, createdAt, submittedAt = createdAt, queue } = header;
    const texts = {
      sql: header.sql,
      externalId: header.externalId,
      metadata: header.metadata && structuredClone(header.metadata),
    };
    const masked = maskCredentials(texts);
    const { sql, externalId, metadata } = masked.value;
    const fingerprints = fingerprintsOf(jobId, masked.secrets);
    const shard = shardOf(jobId);
    const firstValues = {
      format: jobFormat,
      user,
      createdAt,
      sql: sql && cutText(sql, maxSqlLength),
      externalId,
      metadata: metadata && JSON.stringify(metadata),
      fingerprints: fingerprints.length > 0 ? fingerprints : undefined,
      deleteAt: deleteAt(header, this.#settings),
      listedAt: listedAt(submittedAt, jobId),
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
    const isNewOrOurs = expr`(attribute_not_exists(#pk) OR #user = ${user})`;
    set.push(...(changes.set ?? []));
    const add = fingerprints.length > 0 ? [expr`#sqlFingerprints ${new Set(fingerprints)}`] : [];
    return this.change(
      jobId,
      { ...changes, set, add },
      condition('record.upsert', { isNewOrOurs, mayChange }),
    );
  }

  /** Changes a job. `undefined` means that the condition failed, as it must if there is no job. */
  async change(jobId: string, changes: JobChanges, when: Expression): Promise<Job | undefined> {
    const filing = changes.expect && fileUnder(jobId, filingOf(changes.expect, changes.attempt));
    const item = await this.#table.update<JobItem>(
      jobKey(jobId),
      {
        set: [...(changes.set ?? []), ...(filing?.set ?? [])],
        remove: [...(changes.remove ?? []), ...(filing?.remove ?? [])],
        add: [expr`#version ${1}`, ...(changes.add ?? [])],
      },
      when,
    );
    if (!item) return undefined;
    const job = toJob(item);
    await this.#refile(item, job);
    return job;
  }

  async setExternalId({ jobId, externalId: stored }: Job, given: string): Promise<void> {
    const externalId = maskCredentials(given).value;
    if (externalId === stored) return;
    const partition = indexPartition(externalId, shardOf(jobId));
    const set = [expr`#externalId = ${externalId}`, expr`#byExternalId = ${partition}`];
    await this.change(jobId, { set }, expr`attribute_exists(#pk)`);
  }

  async keepUntil(jobId: string, time: number): Promise<void> {
    const seconds = Math.ceil(time / 1000);
    const when = condition('record.keep', { onlyRaises: expr`#deleteAt < ${seconds}` });
    await this.#table.update(jobKey(jobId), { set: [expr`#deleteAt = ${seconds}`] }, when);
  }

  /** Makes room in a full record, and says whether there was a text to cut. */
  async cutLongestText(jobId: string): Promise<boolean> {
    const attempts = (await this.get(jobId))?.attempts ?? [];
    const texts = attempts.flatMap(({ attempt, lease, run }) => [
      { path: expr`${leaseAttribute(attempt)}.#ending.#error`, text: lease?.ending?.error ?? '' },
      { path: expr`${runAttribute(attempt)}.#ending.#error`, text: run?.ending?.error ?? '' },
      ...Object.entries(lease ?? {}).flatMap(([name, text]) =>
        typeof text === 'string'
          ? { path: expr`${leaseAttribute(attempt)}.${attribute(name)}`, text }
          : [],
      ),
    ]);
    const [longest] = texts.sort((a, b) => b.text.length - a.text.length);
    if (!longest || longest.text.length <= cutLength + cutMark.length) return false;
    const { path, text } = longest;
    const set = [expr`${path} = ${cutText(text, cutLength)}`];
    await this.#table.update(jobKey(jobId), { set }, expr`${path} = ${text}`);
    return true;
  }

  /** Mends the state index after a wrong guess, unless a later write has taken that duty over. */
  async #refile(item: JobItem, job: Job): Promise<void> {
    const state = indexedState(job);
    if (item.byState === statePartition(job.jobId, state)) return;
    await this.#table.update(item, fileUnder(job.jobId, state), expr`#version = ${item.version}`);
  }
}

function statePartition(jobId: string, state: string | undefined): string | undefined {
  return state && indexPartition(state, shardOf(jobId));
}

function fileUnder(jobId: string, state: string | undefined): Changes {
  const partition = statePartition(jobId, state);
  return partition ? { set: [expr`#byState = ${partition}`] } : { remove: [expr`#byState`] };
}

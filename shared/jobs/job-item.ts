import { readCut } from '../core/cut-text.ts';
import { digest } from '../core/digest.ts';
import { attribute, type Expression } from '../platform/expression.ts';
import type { Settings } from '../platform/settings.ts';
import type { Key, StoredItem } from '../platform/table.ts';
import {
  isOpen,
  type Job,
  type JobHeader,
  type JobState,
  jobState,
  type LeaseRecord,
  maxSqlLength,
  type RunRecord,
} from './job.ts';

/**
 * A job as it is stored: one item, with two attributes for each attempt. They are at the top level
 * because one update cannot both create a map and set a key of it.
 */
export interface JobItem extends StoredItem {
  user: string;
  createdAt: number;
  listedAt: string;
  sql?: string;
  externalId?: string;
  /** As JSON. */
  metadata?: string;
  /** Of the secrets in its first SQL, its parts and its logs. */
  fingerprints?: string[];
  /** Of those in any attempt's SQL. It is a set, so that a write can add to it without a read. */
  sqlFingerprints?: Set<string>;
  /** Rises with each write. */
  version: number;
  byState?: string;
  [lease: `lease${number}`]: LeaseRecord | undefined;
  [run: `run${number}`]: RunRecord | undefined;
}

export const jobFormat = 1;

export const leaseAttribute = (attempt: number): Expression => attribute(`lease${attempt}`);
export const runAttribute = (attempt: number): Expression => attribute(`run${attempt}`);

/** A gate has no room for job ids, but it has for this, and one query leads from it to the job. */
export const jobTag = (jobId: string): string => digest(jobId, jobTagLength);
export const jobTagLength = 8;

export const jobPartition = (tag: string): string => `job#${tag}`;
export const jobKey = (jobId: string): Key => ({ pk: jobPartition(jobTag(jobId)), sk: jobId });

/**
 * The partition of what belongs to a job: its parts, logs and bundles. It names the creation time,
 * so that a job which reuses an expired job's id inherits nothing.
 */
export function belongingsOf({ jobId, createdAt }: JobHeader): string {
  return `of#${jobId}#${createdAt}`;
}

/** The common fields of an item that belongs to a job, and is deleted with it. */
export function belongingItem(
  job: JobHeader,
  sk: string,
  format: number,
  settings: Settings,
): StoredItem {
  return { pk: belongingsOf(job), sk, format, deleteAt: deleteAt(job, settings) };
}

/** How long after its creation a job is kept. */
export function retentionMs({ retentionDays }: Settings): number {
  return retentionDays * 86_400_000;
}

export function deleteAt({ createdAt }: Pick<JobHeader, 'createdAt'>, settings: Settings): number {
  return Math.ceil((createdAt + retentionMs(settings)) / 1000);
}

export function toJob(item: JobItem): Job {
  const numbers = Object.keys(item).flatMap((name) => /^(?:lease|run)(\d+)$/.exec(name)?.[1] ?? []);
  const sql = readCut(item.sql, maxSqlLength);
  return {
    jobId: item.sk,
    user: item.user,
    createdAt: item.createdAt,
    submittedAt: Number.parseInt(item.listedAt, 10),
    keptUntil: (item.deleteAt ?? Infinity) * 1000,
    sql: sql.text,
    isSqlCut: sql.isCut,
    externalId: item.externalId,
    fingerprints: [...new Set([...(item.fingerprints ?? []), ...(item.sqlFingerprints ?? [])])],
    metadata: item.metadata === undefined ? undefined : JSON.parse(item.metadata),
    attempts: [...new Set(numbers.map(Number))]
      .sort((a, b) => a - b)
      .map((attempt) => ({
        attempt,
        lease: item[`lease${attempt}`],
        run: item[`run${attempt}`],
      })),
  };
}

/** Each listing is spread over this many partitions of its index, so that none of them is hot. */
export const indexShards = 8;

/** The partition of an index that holds one shard of the jobs with a user, a queue and so on. */
export function indexPartition(value: string, shard: number): string {
  return `${shard}#${digest(value, 22)}`;
}

export function shardOf(jobId: string): number {
  return Buffer.from(jobTag(jobId), 'base64url').readUInt8() % indexShards;
}

/** The sort key of every index. */
export function listedAt(createdAt: number, jobId: string): string {
  return `${String(createdAt).padStart(14, '0')}#${jobId}`;
}

/** What jobs are filed under by state. Most complete at their first attempt, and those are left out. */
export const indexedStates = ['open', 'failed', 'canceled', 'rejected', 'retried'] as const;

export function indexedState(job: Job) {
  const state = job.attempts.some(isOpen) ? 'running' : jobState(job);
  return filingOf(state, job.attempts.at(-1)?.attempt);
}

/** For a job whose last attempt has this state and this number. */
export function filingOf(state: JobState, attempt = 0): (typeof indexedStates)[number] | undefined {
  if (state === 'queued' || state === 'running') return 'open';
  if (state !== 'completed') return state;
  return attempt > 0 ? 'retried' : undefined;
}

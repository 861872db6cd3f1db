import type { AttemptView, JobSummary, JobView } from '../api/job-routes.ts';
import { readCut } from '../core/cut-text.ts';
import { secretFinder } from '../masking/fingerprints.ts';
import { maskCredentials } from '../masking/mask-credentials.ts';
import {
  type Attempt,
  attemptState,
  grantTime,
  type Job,
  jobState,
  type LeaseRecord,
  maxLeaseErrorLength,
  maxRunErrorLength,
  queueOf,
  queueOfAttempt,
} from './job.ts';
import { formatLeaseId, leaseRefOf } from './lease-id.ts';

const maxSqlInList = 500;

export function jobView(job: Job, now: number): JobView {
  return {
    ...jobSummary(job, now),
    sql: job.sql,
    sqlCut: job.isSqlCut,
    metadata: job.metadata,
    attempts: job.attempts.map((attempt) => attemptView(job, attempt, now)),
  };
}

export function jobSummary(job: Job, now: number): JobSummary {
  const times = job.attempts.map((attempt) => attemptTimes(attempt, now));
  return {
    jobId: job.jobId,
    user: job.user,
    state: jobState(job),
    queue: queueOf(job),
    ...routedBy(job.attempts.find(({ lease }) => lease)?.lease),
    externalId: job.externalId,
    sql: job.sql?.slice(0, maxSqlInList).toWellFormed(),
    sqlCut: (job.sql?.length ?? 0) > maxSqlInList || job.isSqlCut,
    createdAt: iso(job.submittedAt),
    endedAt: isoIfAny(times.at(-1)?.endedAt),
    waitMs: times.reduce((sum, { waitMs = 0 }) => sum + waitMs, 0),
    runMs: times.reduce((sum, { runMs = 0 }) => sum + runMs, 0),
    attemptCount: job.attempts.length,
    failedAttempts: job.attempts.filter((attempt) => attemptState(attempt) === 'failed').length,
  };
}

interface AttemptTimes {
  createdAt: number;
  startedAt?: number;
  endedAt?: number;
  waitMs?: number;
  runMs?: number;
}

/** A lease's times count before the engine's, since they all come from Sluice's own clocks. */
export function attemptTimes({ lease, run }: Attempt, now: number): AttemptTimes {
  const createdAt = lease?.createdAt ?? run?.startedAt ?? now;
  const startedAt = lease ? grantTime(lease) : createdAt + (run?.waitMs ?? 0);
  const endedAt = (lease ?? run)?.ending?.at;
  return {
    createdAt,
    startedAt,
    endedAt,
    waitMs: lease ? Math.max(0, (startedAt ?? endedAt ?? now) - createdAt) : run?.waitMs,
    runMs: startedAt === undefined ? undefined : Math.max(0, (endedAt ?? now) - startedAt),
  };
}

/** A release stores its error without reading the job, so it may hold one of the job's secrets. */
export function attemptError(job: Job, { lease, run }: Attempt): string | undefined {
  const error = lease?.ending?.error ?? run?.ending?.error;
  return error && job.fingerprints?.length
    ? maskCredentials(error, secretFinder(job)).value
    : error;
}

function attemptView(job: Job, attempt: Attempt, now: number): AttemptView {
  const { lease, run } = attempt;
  const times = attemptTimes(attempt, now);
  const maxLength = lease?.ending?.error ? maxLeaseErrorLength : maxRunErrorLength;
  const error = readCut(attemptError(job, attempt), maxLength);
  const isAbandoned = run?.ending !== undefined && run.ending.rank === undefined;
  return {
    attempt: attempt.attempt,
    state: attemptState(attempt),
    ...times,
    createdAt: iso(times.createdAt),
    startedAt: isoIfAny(times.startedAt),
    endedAt: isoIfAny(times.endedAt),
    endCode: lease?.ending?.code ?? (!lease && isAbandoned ? 'abandoned' : undefined),
    error: error.text || undefined,
    errorCut: error.isCut,
    leaseId: lease?.queue ? formatLeaseId(leaseRefOf(job, attempt.attempt, lease)) : undefined,
    queue: queueOfAttempt(attempt),
    capacity: lease?.capacity,
    ...routedBy(lease),
    priority: lease?.priority,
    memoryLimitBytes: lease?.memoryLimitBytes,
    heldBy: lease?.hold?.by,
    limitsChanged: lease?.hold?.limitsChanged,
    wouldWaitFor: lease?.wouldWaitFor,
    holder: lease?.holder,
    reported: run !== undefined,
  };
}

export function routedBy(lease: LeaseRecord | undefined) {
  if (!lease) return {};
  const { rule, direct, workloadClass, queryType, source, tag, tags, label, engine } = lease;
  const [cost, expectedSeconds] = [lease.cost, lease.expectedSeconds].map((text) =>
    text === undefined ? undefined : Number(text),
  );
  return {
    rule,
    direct,
    slots: lease.slots,
    memoryBytes: lease.memoryBytes,
    cost,
    expectedSeconds,
    workloadClass,
    queryType,
    source,
    tag,
    tags,
    label,
    engine,
  };
}

const iso = (time: number) => new Date(time).toISOString();
const isoIfAny = (time: number | undefined) => (time === undefined ? undefined : iso(time));

import type { AttemptView, JobView } from '../api/job-routes.ts';
import type { JobState } from '../jobs/job.ts';
import { type Profile, stages } from '../profiles/dremio/profile.ts';
import type { JsonObject } from '../profiles/json/exact-json.ts';
import { objectOf, objectsOf, textOf, timeOf } from '../profiles/json/fields.ts';
import type { Totals } from './totals.ts';

export interface Submission {
  first?: string;
  last?: string;
  email?: string;
}

/** All of it is redacted already. */
interface HeaderFacts {
  job: JobView;
  /** Of the last attempt. Empty if it has none. */
  profile: Profile;
  totals?: Totals;
  submission: Submission;
  deployment: string;
  bundleId: string;
  createdAt: number;
}

/** Dremio's `JobState`. It too calls a job canceled that a queue turned away. */
const jobStates: Record<JobState, number> = {
  running: 2,
  completed: 3,
  canceled: 4,
  rejected: 4,
  failed: 5,
  queued: 11,
};

/** Dremio's `RequestType.RUN_SQL` and `QueryType.UNKNOWN`. */
const runSql = 7;
const unknownQueryType = 11;

/** `header.json`, with the fields of Dremio's in the same order. What Sluice cannot know is empty. */
export function header(facts: HeaderFacts): JsonObject {
  const { job, profile, submission } = facts;
  const dremioVersion = textOf(profile.dremioVersion) ?? '';
  const attempt = job.attempts.at(-1);
  return {
    clusterInfo: {
      identity: { identity: facts.deployment, created: 0, version: versionParts(dremioVersion) },
      version: { version: dremioVersion },
      source: [],
      node: nodes(profile),
      javaVmVersion: '',
      jreVersion: '',
      edition: '',
    },
    submission: {
      first: submission.first ?? '',
      last: submission.last ?? '',
      email: submission.email ?? '',
      date: facts.createdAt,
      submissionId: facts.bundleId,
    },
    job: attempt && jobAttempt(facts, attempt),
    dremioVersion,
  };
}

function jobAttempt({ job, profile, totals }: HeaderFacts, attempt: AttemptView): JsonObject {
  const scheduling = objectOf(profile.resourceSchedulingProfile);
  const [createdAt, startedAt, endedAt] = [
    attempt.createdAt,
    attempt.startedAt,
    attempt.endedAt,
  ].map((time) => (time === undefined ? undefined : Date.parse(time)));
  const sql = textOf(profile.query) ?? job.sql ?? '';
  const error = textOf(profile.error) ?? attempt.error ?? attempt.endCode;
  const state = jobStates[attempt.state];
  const isLeased = attempt.leaseId !== undefined;
  return {
    state,
    info: {
      jobId: { id: job.jobId },
      sql,
      requestType: runSql,
      user: textOf(profile.user) ?? job.user,
      startTime: timeOf(profile.start) ?? createdAt,
      finishTime: (timeOf(profile.start) && timeOf(profile.end)) ?? endedAt,
      datasetPath: ['tmp', 'UNTITLED'],
      datasetVersion: '',
      queryType: unknownQueryType,
      failureInfo: state === jobStates.failed ? error : undefined,
      cancellationInfo: state === jobStates.canceled ? { message: error } : undefined,
      description: sql,
      resourceSchedulingInfo: {
        queueName: isLeased ? attempt.queue : scheduling.queueName,
        queueId: isLeased ? attempt.queue : scheduling.queueId,
        resourceSchedulingStart: isLeased ? createdAt : scheduling.resourceSchedulingStart,
        resourceSchedulingEnd: isLeased ? (startedAt ?? endedAt) : scheduling.resourceSchedulingEnd,
        queryCost: attempt.cost ?? objectOf(scheduling.schedulingProperties).queryCost,
        engineName: attempt.engine ?? scheduling.engineName ?? '',
      },
      commandPoolWaitMillis: profile.commandPoolWaitMillis,
    },
    ...totals,
    attemptId: attemptId(job.jobId, attempt.attempt),
    endpoint: profile.foreman ?? {},
    accelerationDetails: '',
    stateList:
      profile.stateList ??
      [
        { state: stages.queued, startTime: isLeased ? createdAt : undefined },
        { state: stages.running, startTime: startedAt },
        { state: lastStage(attempt.state), startTime: endedAt },
      ].filter(({ startTime }) => startTime !== undefined),
  };
}

function lastStage(state: JobState): number {
  return state === 'completed' || state === 'failed' ? stages[state] : stages.canceled;
}

/** Dremio puts the attempt in the last byte of the job's UUID. */
function attemptId(jobId: string, attempt: number): string {
  if (!/^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i.test(jobId) || attempt === 0) return jobId;
  return jobId.slice(0, -2) + attempt.toString(16).padStart(2, '0');
}

function nodes(profile: Profile): JsonObject[] {
  const executors = objectsOf(profile.nodeProfile).map(({ endpoint }) => objectOf(endpoint));
  return [
    ...executors.map(({ address }) => ({ name: address, role: 'executor' })),
    { name: objectOf(profile.foreman).address, role: 'coordinator' },
  ].filter(({ name }) => name !== undefined);
}

function versionParts(version: string): JsonObject {
  const [, major = 0, minor = 0, patch = 0, qualifier = ''] =
    /^(\d+)\.(\d+)\.(\d+)-?(.*)/.exec(version) ?? [];
  return { major: +major, minor: +minor, patch: +patch, buildNumber: 0, qualifier };
}

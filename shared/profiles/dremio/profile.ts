import type { Outcome } from '../../jobs/job.ts';
import { digitsOf, type JsonObject } from '../json/exact-json.ts';
import { amountOf, objectOf, objectsOf, textOf } from '../json/fields.ts';

/**
 * Dremio's `QueryProfile`. Its major fragments are called phases here and its minor fragments
 * threads, as in Dremio's own console. Read it through `fields.ts`.
 */
export type Profile = JsonObject;

/** What one executor reports: `{queryId, endpoint, nodeStatus, fragments}`. */
export type ExecutorReport = JsonObject;

/** Dremio numbers the same states differently in each place. This is `profile.state`. */
export const queryStates = { running: 1, completed: 2, canceled: 3, failed: 4 } as const;

/** `state` of a thread. */
export const threadStates = { running: 2, completed: 3, canceled: 4, failed: 5 } as const;

/** `stateList[].state`. */
export const stages = {
  pending: 1,
  metadata: 2,
  planning: 3,
  queued: 4,
  engineStart: 5,
  executionPlanning: 6,
  starting: 7,
  running: 8,
  completed: 9,
  canceled: 10,
  failed: 11,
} as const;

export function outcomeOf({ state }: Profile): Outcome | undefined {
  return (['completed', 'canceled', 'failed'] as const).find((name) => queryStates[name] === state);
}

export function hasFinished({ state }: JsonObject): boolean {
  const { completed, canceled, failed } = threadStates;
  return state === completed || state === canceled || state === failed;
}

/** How long the attempt spent in one stage. The last stage that is listed has no end yet. */
export function timeInStage({ stateList }: Profile, stage: number): number {
  const entries = objectsOf(stateList);
  return entries.reduce((sum, { state, startTime }, index) => {
    const [start, end] = [amountOf(startTime), amountOf(entries[index + 1]?.startTime)];
    return state === stage && start > 0 ? sum + Math.max(0, end - start) : sum;
  }, 0);
}

/** The span of resource scheduling also holds the time that an engine takes to start. */
export function timeQueued(profile: Profile): number {
  const scheduling = objectOf(profile.resourceSchedulingProfile);
  const start = amountOf(scheduling.resourceSchedulingStart);
  const spanMs = start > 0 ? amountOf(scheduling.resourceSchedulingEnd) - start : 0;
  const staged = timeInStage(profile, stages.queued);
  return Math.max(staged, spanMs - timeInStage(profile, stages.engineStart));
}

export function queueNameOf({ resourceSchedulingProfile }: Profile): string | undefined {
  return textOf(objectOf(resourceSchedulingProfile).queueName);
}

/** A query's id, `{part1, part2}`, as the UUID that Dremio shows. */
export function uuidOf(id: unknown): string | undefined {
  const halves = [objectOf(id).part1, objectOf(id).part2].map((half) => digitsOf(half) ?? '');
  if (!halves.every((half) => /^-?\d{1,20}$/.test(half))) return undefined;
  return halves
    .map((half) => BigInt.asUintN(64, BigInt(half)).toString(16).padStart(16, '0'))
    .join('')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

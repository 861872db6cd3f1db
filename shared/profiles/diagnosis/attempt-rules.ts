import { duration } from '../../core/quantities.ts';
import { type Profile, stages, timeInStage } from '../dremio/profile.ts';
import { amountOf, objectOf, textOf } from '../json/fields.ts';
import { type Rule, rounded } from './rule.ts';

/** Time lost before the attempt began to run. */

const queueWait: Rule = ({ profile, facts, matters }) => {
  const waitMs = Math.max(facts.waitMs ?? 0, queuedMs(profile));
  if (!matters(waitMs)) return [];
  const queue = facts.queue ?? textOf(objectOf(profile.resourceSchedulingProfile).queueName);
  return [
    {
      kind: 'queue-wait',
      timeLostMs: waitMs,
      summary: `The query waited ${duration(waitMs)} for a slot in its queue.`,
      advice:
        'See who held the slots at the time. Raise the limit if the engine has room, cap each user, or route this work to another queue.',
      queue: queue?.slice(0, 256),
      evidence: rounded({ waitMs }),
    },
  ];
};

const engineStart: Rule = ({ profile, matters }) => {
  const waitMs = timeInStage(profile, stages.engineStart);
  if (!matters(waitMs)) return [];
  return [
    {
      kind: 'engine-start',
      timeLostMs: waitMs,
      summary: `The query waited ${duration(waitMs)} for an engine to start.`,
      advice: 'Keep an engine running in busy hours, or let idle engines live longer.',
      evidence: rounded({ waitMs }),
    },
  ];
};

const slowPlanning: Rule = ({ profile, matters }) => {
  const metadataMs = timeInStage(profile, stages.metadata);
  const staged =
    metadataMs +
    timeInStage(profile, stages.planning) +
    timeInStage(profile, stages.executionPlanning);
  const planningMs = staged || planningSpanMs(profile);
  if (!matters(planningMs)) return [];
  const isMetadata = metadataMs > planningMs / 2;
  return [
    {
      kind: 'slow-planning',
      timeLostMs: planningMs,
      summary: `Planning took ${duration(planningMs)}${isMetadata ? ', most of it to get metadata' : ''}.`,
      advice: isMetadata
        ? "Refresh the tables' metadata on a schedule, so that no query has to."
        : 'Look for the longest planning phase. Flatten nested views, shorten long IN lists, and drop reflections that are never chosen.',
      evidence: rounded({ planningMs, metadataMs }),
    },
  ];
};

const retries: Rule = ({ facts: { earlierAttempts = 0, earlierMs = 0 } }) => {
  if (earlierAttempts === 0) return [];
  const attempts =
    earlierAttempts === 1 ? 'An earlier attempt' : `${earlierAttempts} earlier attempts`;
  return [
    {
      kind: 'retries',
      timeLostMs: earlierMs,
      summary: `${attempts} took ${duration(earlierMs)}.`,
      advice:
        'Read why they ended. A change of schema calls for a metadata refresh, and a lack of memory for a queue with more.',
      evidence: rounded({ earlierAttempts, earlierMs }),
    },
  ];
};

export const attemptRules = [queueWait, engineStart, slowPlanning, retries];

/** Dremio's span of resource scheduling also holds the time that an engine takes to start. */
function queuedMs(profile: Profile): number {
  const scheduling = objectOf(profile.resourceSchedulingProfile);
  const start = amountOf(scheduling.resourceSchedulingStart);
  const spanMs = start > 0 ? amountOf(scheduling.resourceSchedulingEnd) - start : 0;
  const staged = timeInStage(profile, stages.queued);
  return Math.max(staged, spanMs - timeInStage(profile, stages.engineStart));
}

/** The span from `planningStart` to `planningEnd` holds the wait in the queue. */
function planningSpanMs(profile: Profile): number {
  if (profile.planningStart === undefined) return 0;
  return amountOf(profile.planningEnd) - amountOf(profile.planningStart) - queuedMs(profile);
}

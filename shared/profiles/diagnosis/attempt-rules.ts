import { duration } from '../../core/quantities.ts';
import { limitInWords } from '../../jobs/held-by.ts';
import type { Hold } from '../../jobs/job.ts';
import type { Topic } from './advice.ts';
import { type Rule, rounded } from './rule.ts';

/** Time lost before the attempt began to run. */

const queueWait: Rule = ({ query, facts, matters }) => {
  const isSluices = (facts.waitMs ?? 0) >= (query.queuedMs ?? 0);
  const waitMs = (isSluices ? facts.waitMs : query.queuedMs) ?? 0;
  if (!matters(waitMs)) return [];
  const awaited = !isSluices && query.engine === 'spark' ? 'an executor' : 'a slot in its queue';
  const heldBy = isSluices ? facts.hold?.by : undefined;
  const cause = heldBy ? `, held by ${limitInWords(heldBy)}` : '';
  return [
    {
      kind: 'queue-wait',
      topic: isSluices ? topicOf(facts.hold) : undefined,
      timeLostMs: waitMs,
      summary: `The query waited ${duration(waitMs)} for ${awaited}${cause}.`,
      heldBy: heldBy && { ...heldBy },
      queue: (isSluices ? facts.queue : (query.queue ?? facts.queue))?.slice(0, 256),
      evidence: rounded({ waitMs }),
    },
  ];
};

/** A higher limit is advised only if no pause can have come between the wait's start and its end. */
function topicOf(hold: Hold | undefined): Topic {
  if (!hold) return 'lease-wait';
  const { by, limitsChanged } = hold;
  if (by.kind === 'pause') return 'held-by-pause';
  if (limitsChanged) return 'limits-changed';
  if (by.behindOthers) return 'held-by-others';
  return by.kind === 'user' || limitsChanged === false ? `held-by-${by.kind}` : 'lease-wait';
}

const engineStart: Rule = ({ query: { engineStartMs: waitMs = 0 }, matters }) => {
  if (!matters(waitMs)) return [];
  const summary = `The query waited ${duration(waitMs)} for an engine to start.`;
  return [{ kind: 'engine-start', timeLostMs: waitMs, summary, evidence: rounded({ waitMs }) }];
};

const slowPlanning: Rule = ({ query: { planningMs = 0, metadataMs = 0 }, matters }) => {
  if (!matters(planningMs)) return [];
  const isMetadata = metadataMs > planningMs / 2;
  return [
    {
      kind: 'slow-planning',
      topic: isMetadata ? 'slow-metadata' : undefined,
      timeLostMs: planningMs,
      summary: `Planning took ${duration(planningMs)}${isMetadata ? ', most of it to get metadata' : ''}.`,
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
      evidence: rounded({ earlierAttempts, earlierMs }),
    },
  ];
};

export const attemptRules = [queueWait, engineStart, slowPlanning, retries];

import { duration } from '../../core/quantities.ts';
import { type Rule, rounded } from './rule.ts';

/** Time lost before the attempt began to run. */

const queueWait: Rule = ({ query, facts, matters }) => {
  const isSluices = (facts.waitMs ?? 0) >= (query.queuedMs ?? 0);
  const waitMs = (isSluices ? facts.waitMs : query.queuedMs) ?? 0;
  if (!matters(waitMs)) return [];
  const awaited = !isSluices && query.engine === 'spark' ? 'an executor' : 'a slot in its queue';
  return [
    {
      kind: 'queue-wait',
      topic: isSluices ? 'lease-wait' : undefined,
      timeLostMs: waitMs,
      summary: `The query waited ${duration(waitMs)} for ${awaited}.`,
      queue: (isSluices ? facts.queue : (query.queue ?? facts.queue))?.slice(0, 256),
      evidence: rounded({ waitMs }),
    },
  ];
};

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

import type { Outline, Stage } from '../../api/outline.ts';
import type { AdmissionFacts } from '../diagnosis/admission-facts.ts';
import { whatMatters, whyUntimed } from '../diagnosis/diagnose.ts';
import { skewedThreads } from '../diagnosis/skew-rule.ts';
import { engineNames, type Query } from '../model/query.ts';
import { withEllipsis } from './fit.ts';
import { planTree } from './plan-tree.ts';
import { timeline } from './timeline.ts';

const maxPlanLength = 200_000;
/** A real profile lists about ten. */
const maxStages = 100;

/** A query's plan and threads, cut to fit one reply. It does no I/O. */
export function outlineOf(query: Query, facts: AdmissionFacts = {}): Outline {
  return {
    engine: engineNames[query.engine],
    cannotJudge: whyUntimed(query),
    stages: (query.stages ?? usualStages(query))
      .filter(({ durationMs }) => durationMs > 0)
      .slice(0, maxStages),
    ...timeline(query, skewedThreads(query, whatMatters(query, facts))),
    ...planTree(query),
    planText: withEllipsis(query.planText, maxPlanLength),
  };
}

function usualStages({ elapsedMs, queuedMs = 0, planningMs = 0 }: Query): Stage[] {
  return [
    { name: 'queued', durationMs: queuedMs },
    { name: 'planning', durationMs: planningMs },
    { name: 'running', durationMs: elapsedMs - queuedMs - planningMs },
  ];
}

import { numberOf, objectsOf } from '../json/fields.ts';
import { maxOperatorRuns, maxOperators, maxPhaseId, maxThreads } from '../limits.ts';
import { checkCount } from '../model/query.ts';
import type { Profile } from './profile.ts';

/** Refuses a profile with more phases, threads or operators than can be diagnosed. */
export function checkExtent(profile: Profile): void {
  const phases = objectsOf(profile.fragmentProfile);
  checkCount(phases.length, maxPhaseId + 1, 'phases');
  let [threads, runs, operators] = [0, 0, 0];
  for (const phase of phases) {
    const ids = new Set<number>();
    for (const thread of objectsOf(phase.minorFragmentProfile)) {
      checkCount(++threads, maxThreads, 'threads');
      for (const [index, run] of objectsOf(thread.operatorProfile).entries()) {
        ids.add(numberOf(run.operatorId) ?? index);
        checkCount(operators + ids.size, maxOperators, 'different operators');
        checkCount(++runs, maxOperatorRuns, 'operators over all its threads');
      }
    }
    operators += ids.size;
  }
}

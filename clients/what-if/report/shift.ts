import { count } from '../../../shared/core/quantities.ts';
import { type Figures, unfinished } from './figures.ts';
import { waitText } from './wording.ts';

export type Verdict = 'gains' | 'loses' | 'mixed' | 'same';

/** How a user, a queue or the whole log fares under one configuration and under another. */
export interface Shift {
  before: Figures;
  after: Figures;
}

/** A wait has not changed unless it has by this part of itself, and by this long. */
const leastChange = { part: 0.05, ms: 10 };

/** A limit that rejects queries shortens the waits of the rest, so waits alone do not decide. */
export function verdictOf(shift: Shift): Verdict {
  const signs = [Math.sign(waitChangeMs(shift, 'mean')), Math.sign(unfinishedChange(shift))];
  if (signs.includes(1)) return signs.includes(-1) ? 'mixed' : 'loses';
  return signs.includes(-1) ? 'gains' : 'same';
}

/** Above 0 if the wait grew. It is 0 if it changed too little to count, or there is none to compare. */
export function waitChangeMs({ before, after }: Shift, figure: 'mean' | 'p50' | 'p95' | 'p99') {
  if (!before.waitMs || !after.waitMs) return 0;
  const [from, to] = [before.waitMs[figure], after.waitMs[figure]];
  return Math.abs(to - from) < Math.max(leastChange.ms, leastChange.part * from) ? 0 : to - from;
}

/** As a part of the queries, since rules may send a queue more or fewer of them. */
export function unfinishedChange({ before, after }: Shift): number {
  return unfinished(after) / after.queries - unfinished(before) / before.queries;
}

/** Such as "the mean wait falls from 2m 00s to 4.0 s". */
export function shiftText(shift: Shift): string {
  const { before, after } = shift;
  const clauses = [];
  if (before.waitMs && after.waitMs) {
    const [from, to] = [waitText(before.waitMs.mean), waitText(after.waitMs.mean)];
    const isSame = waitChangeMs(shift, 'mean') === 0;
    const verb = after.waitMs.mean > before.waitMs.mean ? 'rises' : 'falls';
    clauses.push(
      isSame ? `the mean wait stays near ${to}` : `the mean wait ${verb} from ${from} to ${to}`,
    );
  }
  const isSameLoad = before.queries === after.queries;
  if (!isSameLoad)
    clauses.push(`queries go from ${count(before.queries)} to ${count(after.queries)}`);
  const [lostBefore, lostAfter] = [unfinished(before), unfinished(after)];
  if (lostBefore + lostAfter > 0) {
    const how = lostBefore === lostAfter ? 'stay at' : `go from ${count(lostBefore)} to`;
    clauses.push(`unfinished queries ${how} ${count(lostAfter)}`);
  }
  return new Intl.ListFormat('en').format(clauses);
}

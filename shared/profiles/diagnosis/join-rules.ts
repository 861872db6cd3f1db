import { count, duration } from '../../core/quantities.ts';
import { maxOf } from '../json/fields.ts';
import { isJoin, type Operator } from '../model/query.ts';
import { eachOperator } from './operator-rules.ts';
import { rounded } from './rule.ts';

/** Time lost to the way in which tables were joined. */

const minEstimateRatio = 10;
const minExplosionRatio = 10;
/** Fewer rows than this are cheap, whatever was expected. */
const minRows = 10_000;

const explodingJoin = eachOperator((join, { matters, title }) => {
  const { inputRows, outputRows = 0 } = join;
  if (!isJoin(join) || inputRows === 0 || outputRows < minRows) return undefined;
  if (outputRows < minExplosionRatio * inputRows) return undefined;
  const timeLostMs = costOfRows(join) * (1 - inputRows / outputRows);
  if (!matters(timeLostMs)) return undefined;
  return {
    kind: 'exploding-join',
    timeLostMs,
    summary: `${title(join)} made ${count(outputRows)} rows out of ${count(inputRows)}.`,
    evidence: rounded({ inputRows, outputRows }),
  };
});

const nestedLoopJoin = eachOperator((join, { matters, title }) => {
  if (join.role !== 'loop-join' || !matters(ownMs(join))) return undefined;
  // This is how a subquery with one row is applied, at no more cost than a filter.
  if (join.children.some(({ outputRows }) => outputRows === 1)) return undefined;
  // If it also gave most of the pairs that it compared, it is an exploding join.
  if ((join.outputRows ?? 0) >= Math.max(minRows, minExplosionRatio * join.inputRows))
    return undefined;
  return {
    kind: 'nested-loop-join',
    timeLostMs: ownMs(join),
    summary: `${title(join)} compared every row with every other, for ${duration(ownMs(join))}.`,
    evidence: rounded({ processMs: ownMs(join), inputRows: join.inputRows }),
  };
});

/** Only too low an estimate at a join is reported: that is what leads a planner to a plan that is too weak. */
const rowEstimate = eachOperator((operator, { matters, title }) => {
  const { estimatedRows, outputRows = 0, parent } = operator;
  if (estimatedRows === undefined || !(isJoin(operator) || (parent && isJoin(parent))))
    return undefined;
  if (outputRows < minRows || outputRows < minEstimateRatio * estimatedRows) return undefined;
  // Better statistics would not remove the work, only some of it.
  const timeLostMs = (ownMs(operator) + (parent ? ownMs(parent) : 0)) / 2;
  if (!matters(timeLostMs)) return undefined;
  return {
    kind: 'row-estimate',
    timeLostMs,
    summary: `The planner expected ${count(estimatedRows)} rows from ${title(operator)}, which gave ${count(outputRows)}.`,
    evidence: rounded({ estimatedRows, actualRows: outputRows }),
  };
});

export const joinRules = [explodingJoin, nestedLoopJoin, rowEstimate];

const ownMs = ({ runs }: Operator) => maxOf(runs, ({ busyMs }) => busyMs);

/** Rows cost time where they are made, and in each operator after it until one has dropped half of them. */
function costOfRows(maker: Operator): number {
  let costMs = ownMs(maker);
  for (let reader = maker.parent; reader; reader = reader.parent) {
    costMs += ownMs(reader);
    if ((reader.outputRows ?? 0) < (maker.outputRows ?? 0) / 2) break;
  }
  return costMs;
}

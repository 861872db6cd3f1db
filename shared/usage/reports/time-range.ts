import type { UsageQuery } from '../../api/usage-routes.ts';
import { Problem } from '../../core/problem.ts';
import { count } from '../../core/quantities.ts';
import { type Period, periodsBetween, roundDown, roundUp, spanMs } from '../tallies/periods.ts';

/** The whole minutes that a question covers. */
export interface TimeRange {
  from: number;
  to: number;
  /** Nothing has ended after now, so a range that reaches now may be read as if it went on. */
  reachesNow: boolean;
}

const maxPeriods = 1500;

export function rangeOf(query: UsageQuery, now: number, retentionMs: number): TimeRange {
  const askedTo = query.to === undefined ? now : Date.parse(query.to);
  const askedFrom = query.from === undefined ? askedTo - spanMs.day : Date.parse(query.from);
  if (query.to !== undefined && askedFrom > askedTo) {
    throw new Problem('invalid-request', 'from: must not be later than `to`');
  }
  const endOfNow = roundDown(now, spanMs.minute) + spanMs.minute;
  const reachesNow = askedTo >= now;
  const to = reachesNow ? endOfNow : roundUp(askedTo, spanMs.minute);
  const from = roundDown(Math.max(askedFrom, now - retentionMs), spanMs.minute);
  return { from: Math.min(from, to), to, reachesNow };
}

const unitMs: Record<string, number> = { m: spanMs.minute, h: spanMs.hour, d: spanMs.day };

/** Reads `5m`, `1h` or `1d`. With `s` or no unit, it is in seconds. */
export function stepLength(step: string): number {
  const ms = Number.parseInt(step, 10) * (unitMs[step.slice(-1)] ?? 1000);
  if (ms % spanMs.minute === 0) return ms;
  throw new Problem('invalid-request', 'step: must be whole minutes, such as 5m, 1h or 1d');
}

/** The periods to read for a range. With `stepMs`, each lies within one step. */
export function periodsOf({ from, to, reachesNow }: TimeRange, stepMs?: number): Period[] {
  if (from === to) return [];
  const end = reachesNow ? roundUp(to, spanMs.day) : to;
  if (stepMs === undefined) return periodsBetween(from, end).filter((each) => each.startsAt < to);
  const periods: Period[] = [];
  for (let at = roundDown(from, stepMs); at < to; at += stepMs) {
    const inStep = periodsBetween(Math.max(at, from), Math.min(at + stepMs, end));
    if (periods.push(...inStep.filter((each) => each.startsAt < to)) > maxPeriods) {
      throw new Problem(
        'invalid-request',
        `step: this would read more than ${count(maxPeriods)} minutes, hours and days. Ask for a shorter period, or a step of whole hours or days.`,
      );
    }
  }
  return periods;
}

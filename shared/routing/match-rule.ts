import type { Condition, Rule } from '../config/rule.ts';
import type { Principal } from '../core/caller.ts';
import type { WorkloadClass } from '../core/schemas.ts';
import { isWithin, localTime } from './time-of-day.ts';

/** What rules can see of a query. */
export interface Query extends Principal {
  workloadClass: WorkloadClass;
  cost?: number;
  queryType?: string;
  tag?: string;
  label?: string;
  engine?: string;
  /** The queue that it asks for by name. */
  queue?: string;
}

/** The keys whose list is matched against the query's field of the same name. */
export const listKeys = ['user', 'workloadClass', 'queryType', 'tag', 'label', 'engine'] as const;

/**
 * The first key of a condition that the query fails, or `undefined` if it matches. `unknownCost`
 * means that only the cost could decide, and the query has none.
 */
export function firstMismatch(
  when: Condition,
  query: Query,
  now: number,
): keyof Condition | 'unknownCost' | undefined {
  const failed = listKeys.find((key) => when[key]?.every((value) => value !== query[key]));
  if (failed) return failed;
  if (when.group?.every((group) => !query.groups.includes(group))) return 'group';
  if (when.timeZone !== undefined) {
    const { day, minute } = localTime(now, when.timeZone);
    if (when.days?.includes(day) === false) return 'days';
    if (when.hours && !isWithin(minute, when.hours)) return 'hours';
  }
  if (when.minCost === undefined && when.maxCost === undefined) return undefined;
  if (query.cost === undefined) return 'unknownCost';
  if (query.cost < (when.minCost ?? 0)) return 'minCost';
  return query.cost > (when.maxCost ?? Number.POSITIVE_INFINITY) ? 'maxCost' : undefined;
}

/** A request that asks for a queue by name skips the rules that would send it to another. */
export function appliesTo(rule: Rule, askedQueue: string): boolean {
  return rule.queue === undefined || rule.queue === askedQueue;
}

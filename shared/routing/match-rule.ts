import type { Condition, Rule } from '../config/rule.ts';
import type { Principal } from '../core/caller.ts';
import { matches, type Pattern } from '../core/pattern.ts';
import type { WorkloadClass } from '../core/schemas.ts';
import { isWithin, localTime } from './time-of-day.ts';

/** What rules can see of a query. */
export interface Query extends Principal {
  workloadClass: WorkloadClass;
  cost?: number;
  expectedSeconds?: number;
  source?: string;
  queryType?: string;
  /** Rules see `tag` and `tags` as one list. */
  tag?: string;
  tags?: string[];
  label?: string;
  engine?: string;
  /** The queue that it asks for by name. */
  queue?: string;
}

/** The keys whose list is matched against the query's field of the same name. */
export const fieldKeys = [
  'user',
  'workloadClass',
  'source',
  'queryType',
  'label',
  'engine',
] as const;

/** The numbers that a query may come with, and the keys that give each a range. */
export const ranges = [
  { field: 'cost', min: 'minCost', max: 'maxCost' },
  { field: 'expectedSeconds', min: 'minExpectedSeconds', max: 'maxExpectedSeconds' },
] as const;

/** Why a query fails a condition, or `undefined` if it matches. What is unknown is in no range. */
export function mismatch(when: Condition, query: Query, now: number): string | undefined {
  const key = failedList(when, query) ?? failedTime(when, now);
  if (key) return `${key} does not match`;
  for (const { field, min, max } of ranges) {
    if (when[min] === undefined && when[max] === undefined) continue;
    const amount = query[field];
    if (amount === undefined) return `the request has no ${field}`;
    if (amount < (when[min] ?? 0)) return `${min} does not match`;
    if (amount > (when[max] ?? Infinity)) return `${max} does not match`;
  }
  return undefined;
}

function failedList(when: Condition, query: Query): keyof Condition | undefined {
  for (const key of fieldKeys) {
    const list = when[key];
    if (list && !isListed(query[key], list)) return key;
  }
  if (when.tag?.every((wanted) => !hasTag(query, wanted))) return 'tag';
  if (when.allTags?.some((wanted) => !hasTag(query, wanted))) return 'allTags';
  if (when.group?.every((wanted) => !hasMatch(query.groups, wanted))) return 'group';
  return undefined;
}

function failedTime(
  { days, hours, timeZone }: Condition,
  now: number,
): keyof Condition | undefined {
  if (timeZone === undefined) return undefined;
  const { day, minute } = localTime(now, timeZone);
  if (days && !days.includes(day)) return 'days';
  return hours && !isWithin(minute, hours) ? 'hours' : undefined;
}

function isListed(text: string | undefined, list: (string | Pattern)[]): boolean {
  return list.some((wanted) => matches(wanted, text));
}

function hasTag({ tag, tags }: Query, wanted: string | Pattern): boolean {
  return (
    (tag !== undefined && matches(wanted, tag)) || (tags !== undefined && hasMatch(tags, wanted))
  );
}

function hasMatch(texts: string[], wanted: string | Pattern): boolean {
  return texts.some((text) => matches(wanted, text));
}

/** A request that asks for a queue by name skips the rules that would send it to another. */
export function appliesTo(rule: Rule, askedQueue: string): boolean {
  return rule.queue === undefined || rule.queue === askedQueue;
}

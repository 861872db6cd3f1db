import { type Condition, textKeys } from '../config/rule.ts';
import { matches, type Pattern } from '../core/pattern.ts';
import { ranges } from './match-rule.ts';
import { minutesIn } from './time-of-day.ts';

/** A condition, prepared for comparing with many others. */
export interface Reach {
  when: Condition;
  /** For each key that matches by any member of its list, that list. */
  lists: Map<string, { names: Set<string>; patterns: Pattern[] }>;
  minutes: bigint;
}

export function reachOf(when: Condition): Reach {
  const lists: Reach['lists'] = new Map();
  const add = (key: string, values: (string | Pattern)[]) => {
    const names = new Set(values.filter((value) => typeof value === 'string'));
    lists.set(key, { names, patterns: values.filter((value) => typeof value !== 'string') });
  };
  for (const key of [...textKeys, 'workloadClass', 'days'] as const) {
    if (when[key] && key !== 'allTags') add(key, when[key]);
  }
  if (when.timeZone && (when.hours || when.days)) add('timeZone', [when.timeZone]);
  return { when, lists, minutes: minutesIn(when.hours ?? ['0-24']) };
}

/** True only if `wide` matches every query that `narrow` does. It compares two patterns as text. */
export function covers(wide: Reach, narrow: Reach): boolean {
  for (const [key, { names, patterns }] of wide.lists) {
    const list = narrow.lists.get(key);
    if (!list) return false;
    for (const name of list.names)
      if (!names.has(name) && !anyIncludes(patterns, name)) return false;
    for (const pattern of list.patterns) if (!anyIncludes(patterns, pattern)) return false;
  }
  return (
    (wide.when.allTags ?? []).every((tag) =>
      narrow.when.allTags?.some((its) => includes(tag, its)),
    ) &&
    ranges.every((range) => coversRange(wide.when, narrow.when, range)) &&
    (wide.minutes & narrow.minutes) === narrow.minutes
  );
}

function anyIncludes(patterns: Pattern[], narrow: string | Pattern): boolean {
  return patterns.some((pattern) => includes(pattern, narrow));
}

function includes(wide: string | Pattern, narrow: string | Pattern): boolean {
  if (typeof narrow === 'string') return matches(wide, narrow);
  return typeof wide !== 'string' && (wide.pattern === narrow.pattern || wide.pattern === '.*');
}

/** A condition with no range also matches a query that lacks the number, which no range does. */
function coversRange(wide: Condition, narrow: Condition, { min, max }: (typeof ranges)[number]) {
  if (wide[min] === undefined && wide[max] === undefined) return true;
  if (narrow[min] === undefined && narrow[max] === undefined) return false;
  return (
    (wide[min] ?? 0) <= (narrow[min] ?? 0) && (wide[max] ?? Infinity) >= (narrow[max] ?? Infinity)
  );
}

import type { Config } from '../config/config.ts';
import { builtInQueues } from '../config/queue-settings.ts';
import type { Condition } from '../config/rule.ts';
import { listKeys } from './match-rule.ts';
import { isWithin, minutesPerDay } from './time-of-day.ts';

/** What is allowed in a configuration, but is unlikely to do what its author meant. */
export function configWarnings(config: Config): string[] {
  return [...ruleWarnings(config), ...queueWarnings(config)];
}

function* ruleWarnings({ rules }: Config): Generator<string> {
  const reaches = rules.map(({ when }) => reachOf(when));
  for (const [index, reach] of reaches.entries()) {
    const never = `rules.${index}: "${rules[index]?.name}" can never match`;
    const shadow = rules[reaches.slice(0, index).findIndex((earlier) => covers(earlier, reach))];
    if (reach.minCost > reach.maxCost) yield `${never}: its minCost is above its maxCost`;
    else if (reach.sets.get('hours')?.size === 0) yield `${never}: its hours are empty`;
    else if (shadow) yield `${never}: "${shadow.name}" comes first, and matches all that it does`;
  }
}

function* queueWarnings({ queues, rules }: Config): Generator<string> {
  const routed = new Set([...builtInQueues, ...rules.map((rule) => rule.queue)]);
  for (const [name, { limit, direct, perUserLimit, enforce }] of Object.entries(queues)) {
    if (!routed.has(name) && !direct) {
      yield `queues.${name}: nothing can reach it, since no rule names it and it is not direct`;
    }
    if (limit === 0 && enforce !== false) yield `queues.${name}.limit: at 0, nothing is granted`;
    else if (perUserLimit !== undefined && perUserLimit >= limit) {
      yield `queues.${name}.perUserLimit: has no effect, since it is not below the queue's limit`;
    }
  }
}

/** All that a condition matches: for each key that it restricts, the values that it lets by. */
interface Reach {
  sets: Map<string, Set<unknown>>;
  minCost: number;
  maxCost: number;
}

function reachOf(when: Condition): Reach {
  const sets: Reach['sets'] = new Map();
  for (const key of [...listKeys, 'group', 'days'] as const) {
    if (when[key]) sets.set(key, new Set(when[key]));
  }
  const { hours, timeZone, minCost = 0, maxCost = Number.POSITIVE_INFINITY } = when;
  if (hours) {
    const minutes = [...Array(minutesPerDay).keys()];
    sets.set('hours', new Set(minutes.filter((minute) => hours.some((h) => isWithin(minute, h)))));
  }
  if (hours || when.days) sets.set('timeZone', new Set([timeZone]));
  return { sets, minCost, maxCost };
}

function covers(wide: Reach, narrow: Reach): boolean {
  if (wide.minCost > narrow.minCost || wide.maxCost < narrow.maxCost) return false;
  for (const [key, allowed] of wide.sets) {
    const values = narrow.sets.get(key);
    if (!values) return false;
    for (const value of values) if (!allowed.has(value)) return false;
  }
  return true;
}

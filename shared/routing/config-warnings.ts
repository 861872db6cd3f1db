import type { Config } from '../config/config.ts';
import { builtInQueues } from '../config/queue-settings.ts';
import type { Condition } from '../config/rule.ts';
import { appliesTo, listKeys } from './match-rule.ts';
import { minutesIn } from './time-of-day.ts';

/** What is allowed in a configuration, but is unlikely to do what its author meant. */
export function configWarnings(config: Config): string[] {
  return [...ruleWarnings(config), ...queueWarnings(config)];
}

function* ruleWarnings({ rules, queues }: Config): Generator<string> {
  const direct = Object.keys(queues).filter((name) => queues[name]?.direct);
  const reaches = rules.map((rule) => ({ rule, ...reachOf(rule.when) }));
  for (const [index, reach] of reaches.entries()) {
    const named = `rules.${index}: "${reach.rule.name}"`;
    const shadows = reaches.slice(0, index).filter((earlier) => covers(earlier, reach));
    if (reach.minCost > reach.maxCost) {
      yield `${named} can never match: its minCost is above its maxCost`;
    } else if (reach.minutes === 0n) {
      yield `${named} can never match: its hours are empty`;
    } else if (shadows[0]) {
      const isReached = direct.some(
        (queue) =>
          appliesTo(reach.rule, queue) && !shadows.some(({ rule }) => appliesTo(rule, queue)),
      );
      const verdict = isReached
        ? 'can match only requests that name their queue'
        : 'can never match';
      yield `${named} ${verdict}: "${shadows[0].rule.name}" comes first, and matches all that it does`;
    }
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
  minutes: bigint;
  minCost: number;
  maxCost: number;
}

function reachOf(when: Condition): Reach {
  const sets: Reach['sets'] = new Map();
  for (const key of [...listKeys, 'group', 'days'] as const) {
    if (when[key]) sets.set(key, new Set(when[key]));
  }
  const { hours, timeZone, minCost = 0, maxCost = Number.POSITIVE_INFINITY } = when;
  if (hours || when.days) sets.set('timeZone', new Set([timeZone]));
  return { sets, minutes: minutesIn(hours ?? ['0-24']), minCost, maxCost };
}

function covers(wide: Reach, narrow: Reach): boolean {
  if (wide.minCost > narrow.minCost || wide.maxCost < narrow.maxCost) return false;
  for (const [key, allowed] of wide.sets) {
    const values = narrow.sets.get(key);
    if (!values) return false;
    for (const value of values) if (!allowed.has(value)) return false;
  }
  return (wide.minutes & narrow.minutes) === narrow.minutes;
}

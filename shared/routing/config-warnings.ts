import type { Config } from '../config/config.ts';
import { builtInQueues } from '../config/queue-settings.ts';
import { textsIn } from '../config/rule.ts';
import { covers, reachOf } from './condition-covers.ts';
import { appliesTo, ranges } from './match-rule.ts';

/** What is allowed in a configuration, but is unlikely to do what its author meant. */
export function configWarnings(config: Config): string[] {
  return [
    ...ruleWarnings(config),
    ...patternWarnings(config),
    ...caseWarnings(config),
    ...queueWarnings(config),
    ...capacityWarnings(config),
  ];
}

function* ruleWarnings({ rules, queues }: Config): Generator<string> {
  const direct = Object.keys(queues).filter((name) => queues[name]?.direct);
  const reaches = rules.map((rule) => ({ rule, ...reachOf(rule.when) }));
  for (const [index, reach] of reaches.entries()) {
    const named = `rules.${index}: "${reach.rule.name}"`;
    const shadows = reaches.slice(0, index).filter((earlier) => covers(earlier, reach));
    const empty = ranges.find(
      ({ min, max }) => (reach.when[min] ?? 0) > (reach.when[max] ?? Infinity),
    );
    if (empty) {
      yield `${named} can never match: its ${empty.min} is above its ${empty.max}`;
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

function* capacityWarnings({ capacities }: Config): Generator<string> {
  for (const [name, { limit }] of Object.entries(capacities)) {
    if (limit === 0) yield `capacities.${name}.limit: at 0, nothing is granted`;
  }
}

/** What marks a regular expression, a shell's glob or SQL's LIKE. An id such as `auth0|5f7c8ec7` is none. */
const patternSigns = /[*?]|\.\+|^[\^%]|%$|\[.+\]|\\[dw][+{]|\$\{|\|(?![\da-f]{8})/;
/** In a pattern, `svc_*` repeats the underscore. */
const globStar = /(?<!\\)([\w-])\*(?=$|\|)/g;

function* patternWarnings({ rules, queues }: Config): Generator<string> {
  for (const [index, { when }] of rules.entries()) {
    for (const [key, value] of textsIn(when)) {
      const path = `rules.${index}.when.${key}`;
      if (typeof value !== 'string') {
        const meant = value.pattern.replace(globStar, '$1.*');
        if (meant === value.pattern) continue;
        yield `${path}: in "${value.pattern}", * repeats only the character before it. For any text, write "${meant}"`;
      } else if (patternSigns.test(value)) {
        const meant = value.replace(/(?<![.)\]]|\\\w)\*|^%|%$/g, '.*').replaceAll("'", "''");
        yield `${path}: "${value}" looks like a pattern, but matches only that very name. For a pattern, write { pattern: '${meant}' }`;
      }
    }
  }
  for (const [name, { direct }] of Object.entries(queues)) {
    const group = Array.isArray(direct) && direct.find((each) => patternSigns.test(each));
    if (group)
      yield `queues.${name}.direct: "${group}" looks like a pattern, but this list takes only names`;
  }
}

const commonVerbs =
  /^(?:select|insert|update|delete|merge|copy|call|create|alter|drop|truncate|explain|analyze|describe)$/i;

function* caseWarnings({ rules }: Config): Generator<string> {
  for (const [index, { when }] of rules.entries()) {
    for (const value of when.queryType ?? []) {
      if (typeof value !== 'string' || !commonVerbs.test(value)) continue;
      const sent = value.toUpperCase();
      if (when.queryType?.includes(sent)) continue;
      yield `rules.${index}.when.queryType: "${value}" does not match the "${sent}" that a proxy sends. Case counts`;
    }
  }
}

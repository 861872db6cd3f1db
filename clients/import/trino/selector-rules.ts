import { isDeepStrictEqual } from 'node:util';
import {
  type Condition,
  patternFaults,
  type Rule,
  ruleFaults,
  ruleSchema,
} from '../../../shared/config/rule.ts';
import type { Pattern } from '../../../shared/core/pattern.ts';
import { type Differences, reasonAgainst, setting } from './differences.ts';
import type { Selector } from './resource-groups.ts';

/**
 * A rule for each selector, in order. A selector with a condition that no rule can state is left out
 * whole, since without that condition it would take queries that are not its own.
 */
export function selectorRules(
  selectors: Selector[],
  queueOfGroup: Map<string, string>,
  differences: Differences,
): Rule[] {
  const rules: Rule[] = [];
  for (const [index, selector] of selectors.entries()) {
    const place = `selector ${index + 1}`;
    const queue = queueOfGroup.get(selector.group);
    if (!queue) throw new Error(`The group "${selector.group}" of ${place} does not exist.`);
    const rule = { name: place, when: conditionOf(selector), queue };
    const obstacles = [...unstatable(selector), ...faultsOf(rule, rules)];
    if (obstacles.length > 0) {
      const effect = 'is left out, so its queries go on to the next';
      differences.lines.push(
        `${place}, for ${selector.group}, ${effect}: ${obstacles.join('; ')}.`,
      );
      continue;
    }
    const isRepeat = rules.some(({ when }) => isDeepStrictEqual(when, rule.when));
    listChanges(place, selector, differences);
    if (isRepeat)
      differences.lines.push(`${place} is left out: an earlier rule has its conditions.`);
    else rules.push(rule);
  }
  if (rules.some(({ when }) => Object.keys(when).length === 0)) return rules;
  return [...rules, { name: 'no selector', when: {}, reject: 'No rule matches this query.' }];
}

const userKeys = ['user', 'originalUser', 'authenticatedUser'] as const;

function conditionOf(selector: Selector): Condition {
  const { userGroup, source, queryType, clientTags, selectorResourceEstimate } = selector;
  const time = selectorResourceEstimate?.executionTime;
  const when = {
    user: namesOrPattern(selector.user ?? selector.originalUser ?? selector.authenticatedUser),
    group: namesOrPattern(userGroup),
    source: namesOrPattern(source),
    queryType: queryType === undefined ? undefined : [queryType],
    allTags: clientTags?.length ? clientTags : undefined,
    minExpectedSeconds: time && (time.min ?? 0),
    maxExpectedSeconds: time?.max,
  };
  return Object.fromEntries(Object.entries(when).filter(([, value]) => value !== undefined));
}

/** A regular expression that only lists names is easier to read as that list. */
function namesOrPattern(regex: string | undefined): (string | Pattern)[] | undefined {
  if (regex === undefined) return undefined;
  const names = regex.split('|');
  return names.every((name) => /^[\p{L}\p{N}_@#:/ -]+$/u.test(name)) ? names : [{ pattern: regex }];
}

/** Valid in RE2, but with another meaning than in Java: a class in a class, `&&`, `\v` and `(?U)`. */
const readDifferently = /\[\^?\]?[^\]]*(\[|&&)|\\v|\(\?[a-z]*U/;

function* unstatable(selector: Selector): Generator<string> {
  const { group, user, originalUser, authenticatedUser, userGroup, source, ...rest } = selector;
  const { queryType, clientTags, selectorResourceEstimate = {}, ...unknown } = rest;
  const { executionTime, ...otherEstimates } = selectorResourceEstimate;
  for (const [key, value] of Object.entries({ ...unknown, ...otherEstimates })) {
    yield `for ${setting(key, value)}, ${reasonAgainst(key)}`;
  }
  const users = userKeys.filter((key) => selector[key] !== undefined);
  if (new Set(users.map((key) => selector[key])).size > 1) {
    yield `a rule sees one user, and cannot tell ${users.join(' from ')}`;
  }
  for (const key of [...users, 'userGroup', 'source'] as const) {
    const withoutEscapes = selector[key]?.replace(/\\[^v]/g, 'x') ?? '';
    if (readDifferently.test(withoutEscapes)) {
      yield `${setting(key, selector[key])} would mean something else in RE2's syntax`;
    }
  }
}

function* faultsOf(rule: Rule, earlier: Rule[]): Generator<string> {
  const issues = ruleSchema.safeParse(rule).error?.issues ?? [];
  const faults = issues.map(({ path, message }): [PropertyKey[], string] => [path, message]);
  if (faults.length === 0) faults.push(...ruleFaults(rule), ...patternFaults([...earlier, rule]));
  for (const [path, cause] of faults) yield `${String(path[path.indexOf('when') + 1])}: ${cause}`;
}

function listChanges(place: string, selector: Selector, differences: Differences): void {
  for (const key of ['originalUser', 'authenticatedUser'] as const) {
    const how = 'is matched against `user`, which differs when one user acts as another';
    if (selector[key] !== undefined) differences.changed(place, key, selector[key], how);
  }
  const time = selector.selectorResourceEstimate?.executionTime;
  const how = 'is matched against `expectedSeconds`, which a proxy also predicts from earlier runs';
  if (time) differences.changed(place, 'executionTime', time, how);
}

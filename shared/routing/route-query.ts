import { type Config, queueSettings } from '../config/config.ts';
import type { Rule } from '../config/rule.ts';
import { Problem } from '../core/problem.ts';
import { appliesTo, firstMismatch, type Query } from './match-rule.ts';

/** Where a query goes. The same configuration, query and time always give the same answer. */
export function routeQuery(config: Config, query: Query, now: number): Routing {
  const direct = query.queue === undefined ? undefined : allowedQueue(config, query.queue, query);
  const skipped: Routing['skipped'] = [];
  for (const rule of config.rules) {
    const why = whySkipped(rule, query, now);
    if (why === undefined) return { ...applyRule(config, rule, query), skipped };
    skipped.push({ rule: rule.name, why });
  }
  const placed =
    direct === undefined
      ? routeByCost(config, query)
      : { queue: direct, rule: 'direct', why: `The request asks for ${direct}.` };
  return { ...placed, priority: 0, skipped };
}

export type Routing = Decision & {
  /** The rules that were tried before the one that decided. */
  skipped: { rule: string; why: string }[];
};

type Decision = { rule: string; priority: number; why: string } & (
  | { queue: string; reject?: undefined }
  | { queue?: undefined; reject: string }
);

/** A request's cost, or the sum of its plan's. */
export function costOf(request: { cost?: number; plan?: { operators: { cost: number }[] } }) {
  const sum = request.plan?.operators.reduce((total, { cost }) => total + cost, 0);
  return sum === undefined ? request.cost : Math.min(sum, Number.MAX_VALUE);
}

/** The lesser of the queue's limit and the query's own. For either, 0 means none. */
export function memoryLimit(config: Config, queue: string, ownLimit = 0): number | undefined {
  const limits = [queueSettings(config, queue)?.memoryLimitBytes ?? 0, ownLimit].filter(Boolean);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

function whySkipped(rule: Rule, query: Query, now: number): string | undefined {
  if (query.queue !== undefined && !appliesTo(rule, query.queue)) {
    return 'the request asks for another queue';
  }
  const key = firstMismatch(rule.when, query, now);
  if (key === 'unknownCost') {
    if (query.queue === undefined) throw missingCost(`the rule "${rule.name}" depends on it`);
    return 'the request has no cost';
  }
  return key && `${key} does not match`;
}

function applyRule(config: Config, rule: Rule, query: Query): Decision {
  const keys = Object.keys(rule.when).join(', ');
  const why = `The rule "${rule.name}" is the first to match${keys && `, on ${keys}`}.`;
  const decided = { rule: rule.name, priority: rule.priority ?? 0, why };
  if (rule.reject !== undefined) return { ...decided, reject: rule.reject };
  const queue = query.queue ?? rule.queue;
  if (queue !== undefined) return { ...decided, queue };
  const byCost = routeByCost(config, query);
  return { ...decided, queue: byCost.queue, why: `${why} ${byCost.why}` };
}

/** Dremio's rules: a cost strictly above the threshold is large, and background work is apart. */
function routeByCost({ costThreshold }: Config, { cost, workloadClass }: Query) {
  if (cost === undefined) throw missingCost('the queue is chosen by cost');
  const isLarge = cost > costThreshold;
  const size = isLarge ? 'LARGE' : 'SMALL';
  const queue = workloadClass === 'BACKGROUND' ? `REFLECTION_${size}` : size;
  const comparison = `${isLarge ? 'is' : 'is not'} above the threshold of ${costThreshold}`;
  return {
    queue,
    rule: `built-in:${queue}`,
    why: `The class is ${workloadClass}, and the cost ${cost} ${comparison}.`,
  };
}

function allowedQueue(config: Config, queue: string, { groups }: Query): string {
  const settings = queueSettings(config, queue);
  if (!settings) {
    throw new Problem(
      'unknown-queue',
      `queue: there is none named "${queue}". List them with \`sluice queues\` or GET /v1/queues.`,
    );
  }
  const { direct = false } = settings;
  if (Array.isArray(direct) ? direct.some((group) => groups.includes(group)) : direct) return queue;
  const cause = `queues.${queue}.direct does not let you ask for this queue by name.`;
  throw new Problem('forbidden', `${cause} Leave \`queue\` out, and send a cost.`);
}

function missingCost(because: string): Problem {
  return new Problem('invalid-request', `cost: is needed, since ${because}. Send cost or plan.`);
}

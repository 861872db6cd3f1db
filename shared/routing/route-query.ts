import { type Config, queueSettings } from '../config/config.ts';
import type { Rule } from '../config/rule.ts';
import { Problem } from '../core/problem.ts';
import { appliesTo, mismatch, type Query } from './match-rule.ts';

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
      ? routeBySize(config, query)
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
  return mismatch(rule.when, query, now);
}

function applyRule(config: Config, rule: Rule, query: Query): Decision {
  const keys = Object.keys(rule.when).join(', ');
  const why = `The rule "${rule.name}" is the first to match${keys && `, on ${keys}`}.`;
  const decided = { rule: rule.name, priority: rule.priority ?? 0, why };
  if (rule.reject !== undefined) return { ...decided, reject: rule.reject };
  const queue = query.queue ?? rule.queue;
  if (queue !== undefined) return { ...decided, queue };
  const bySize = routeBySize(config, query);
  return { ...decided, queue: bySize.queue, why: `${why} ${bySize.why}` };
}

/**
 * Dremio's rules: a cost strictly above the threshold is large, and background work is apart. Sluice
 * adds that a slow query is large too. A query of which neither is known is small.
 */
function routeBySize(config: Config, { cost, expectedSeconds, workloadClass }: Query) {
  const { costThreshold, slowSeconds } = config;
  const isCostly = cost !== undefined && cost > costThreshold;
  const isSlow = expectedSeconds !== undefined && expectedSeconds > slowSeconds;
  const size = isCostly || isSlow ? 'LARGE' : 'SMALL';
  const queue = workloadClass === 'BACKGROUND' ? `REFLECTION_${size}` : size;
  let facts = '';
  if (cost !== undefined) {
    facts += `, and the cost ${cost} ${above(isCostly)} the threshold of ${costThreshold}`;
  }
  if (expectedSeconds !== undefined) {
    facts += `, and the expected ${expectedSeconds} s ${above(isSlow)} the slowSeconds of ${slowSeconds}`;
  }
  facts ||= ', and a query with no cost or expected time is small';
  return { queue, rule: `built-in:${queue}`, why: `The class is ${workloadClass}${facts}.` };
}

const above = (isAbove: boolean) => (isAbove ? 'is above' : 'is not above');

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
  throw new Problem('forbidden', `${cause} Leave \`queue\` out.`);
}

import {
  mostSlotsOf,
  policyOfQueue,
  queueNamed,
} from '../../../shared/admission/gate/gate-policy.ts';
import { slotsFor } from '../../../shared/admission/leases/draft-lease.ts';
import type { LeaseRequest } from '../../../shared/api/lease-routes.ts';
import type { Rules } from '../../../shared/api/sync-routes.ts';
import { type Principal, principalOf } from '../../../shared/core/caller.ts';
import { ListMap } from '../../../shared/core/list-map.ts';
import { Problem } from '../../../shared/core/problem.ts';
import { costOf, routeQuery } from '../../../shared/routing/route-query.ts';

/** Where a query goes, and the settings of its queue. One that a rule rejects has no queue. */
export interface Route {
  /** Equal for the queries that may share slots. */
  classKey: string;
  queue: string;
  priority: number;
  /** Set where the queue counts users. */
  classUser?: string;
  user: string;
  rule: string;
  reject?: string;
  capacity?: string;
  /** The most slots that its class could have. */
  limit: number;
  /** The most slots that its queue could have. */
  queueLimit: number;
  lookahead: number;
  maxQueued: number;
  maxQueuedPerUser: number;
  queueTimeoutMs: number;
  maxRunMs: number;
}

type Decided = Pick<Route, 'queue' | 'rule' | 'priority' | 'reject' | 'user'>;

const maxRoutesKept = 10_000;
const minuteMs = 60_000;

/** Routes queries with the server's own code, by one revision of the rules. */
export class Router {
  readonly rules: Rules;
  readonly #state;
  /** Every number that a rule compares a cost or an expected time with. */
  readonly #thresholds: number[];
  readonly #routes = new ListMap<Route>();
  /** Rules can tell one minute from the next. */
  #minute = 0;

  constructor(rules: Rules) {
    const { config, revision } = rules;
    this.rules = rules;
    this.#state = { config, revision, pauses: [] };
    const bounds = config.rules.flatMap(({ when }) => Object.values(when).filter(isNumber));
    this.#thresholds = [...new Set([config.costThreshold, config.slowSeconds, ...bounds])];
  }

  /** `undefined` if only the server can answer: it takes several slots, or is a mistake. */
  route(request: LeaseRequest, time: number): Route | undefined {
    try {
      const route = this.#cached(request, time);
      return slotsFor(this.rules.config, route.queue, request) === 1 ? route : undefined;
    } catch (error) {
      if (error instanceof Problem) return undefined;
      throw error;
    }
  }

  /** Keeps a query in the queue that it had, if that is still there, under the queue's settings of today. */
  pinned(route: Route): Route | undefined {
    return Object.hasOwn(this.rules.config.queues, route.queue) ? this.#routeTo(route) : undefined;
  }

  #cached(request: LeaseRequest, time: number): Route {
    const minute = Math.floor(time / minuteMs);
    if (minute !== this.#minute || this.#routes.size >= maxRoutesKept) this.#routes.clear();
    this.#minute = minute;
    const { user, groups, workloadClass, source, queryType, tag, tags, label, engine, queue } =
      request;
    const cost = this.#band(costOf(request));
    const seconds = this.#band(request.expectedSeconds);
    return this.#routes.ensure(
      [
        workloadClass,
        queue,
        cost,
        seconds,
        queryType,
        engine,
        source,
        tag,
        tags,
        groups,
        label,
        user,
      ],
      () => this.#decide(request, time),
    );
  }

  /** The same for two numbers that no rule tells apart. */
  #band(amount: number | undefined): number | undefined {
    if (amount === undefined) return undefined;
    let band = 0;
    for (const threshold of this.#thresholds) band += Math.sign(amount - threshold);
    return band;
  }

  #decide(request: LeaseRequest, time: number): Route {
    const { config, caller } = this.rules;
    const { user, groups }: Principal = principalOf({ ...caller, role: 'service' }, request);
    const query = { ...request, user, groups, cost: costOf(request) };
    const { queue = '', rule, priority, reject } = routeQuery(config, query, time);
    return this.#routeTo({ queue, rule, priority, reject, user });
  }

  #routeTo({ queue, rule, priority, reject, user }: Decided): Route {
    const gate = policyOfQueue(this.#state, queue);
    const policy = queueNamed(gate, queue);
    const { enforce, queueTimeoutSeconds, maxRunSeconds } = policy?.settings ?? {};
    const queueLimit = policy ? mostSlotsOf(gate, policy) : 0;
    const classUser = policy?.hasUserLanes ? user : undefined;
    return {
      classKey: `${queue} ${priority} ${classUser ?? ''}`,
      ...{ queue, priority, classUser, user, rule, reject },
      capacity: gate.capacity,
      lookahead: gate.lookahead,
      limit: Math.min(queueLimit, policy?.userCap ?? Infinity),
      queueLimit,
      maxQueued: policy?.maxQueued ?? Infinity,
      maxQueuedPerUser: policy?.maxQueuedPerUser ?? Infinity,
      queueTimeoutMs: (queueTimeoutSeconds ?? Infinity) * 1000,
      maxRunMs: ((enforce === false ? undefined : maxRunSeconds) ?? Infinity) * 1000,
    };
  }
}

const isNumber = (value: unknown) => typeof value === 'number';

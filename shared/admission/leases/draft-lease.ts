import { maxSlotsInLease } from '../../api/fields.ts';
import type { LeaseRequest } from '../../api/lease-routes.ts';
import { rootCapacityOf, widestLease } from '../../config/capacities.ts';
import { type Config, queueSettings } from '../../config/config.ts';
import type { Principal } from '../../core/caller.ts';
import { digest } from '../../core/digest.ts';
import { Problem } from '../../core/problem.ts';
import type { LeaseRecord } from '../../jobs/job.ts';
import { maskCredentials } from '../../masking/mask-credentials.ts';
import { costOf, memoryLimit, type Routing, routeQuery } from '../../routing/route-query.ts';

/** What a request would get, and why. */
export function explainRouting(
  config: Config,
  owner: Principal,
  request: LeaseRequest,
  now: number,
) {
  const { queue, ...routing } = routeRequest(config, owner, request, now);
  const limit =
    queue === undefined ? undefined : memoryLimit(config, queue, request.maxMemoryBytes);
  return {
    ...routing,
    queue: queue ?? null,
    slots: slotsFor(config, queue ?? '', request),
    memoryLimitBytes: limit ?? null,
  };
}

function routeRequest(
  config: Config,
  owner: Principal,
  request: LeaseRequest,
  now: number,
): Routing {
  const query = { ...request, user: owner.user, groups: owner.groups, cost: costOf(request) };
  return routeQuery(config, query, now);
}

/**
 * The record of a new lease. It pins the queue, the rank and the deadlines, so that a retry means the
 * same lease whatever the rules say by then. One that a rule rejects has ended as it is created.
 */
export function draftLease(
  config: Config,
  owner: Principal,
  request: LeaseRequest,
  arrival: { now: number; rank: string },
): LeaseRecord {
  return routedLease(config, request, routeRequest(config, owner, request, arrival.now), arrival);
}

/** The same, for a request that has been routed already. */
export function routedLease(
  config: Config,
  request: LeaseRequest,
  { queue = '', rule, priority, reject }: Pick<Routing, 'queue' | 'rule' | 'priority' | 'reject'>,
  { now, rank }: { now: number; rank: string },
): LeaseRecord {
  const settings = queueSettings(config, queue);
  const slots = slotsFor(config, queue, request);
  const maxRunMs = settings?.enforce === false ? undefined : toMs(settings?.maxRunSeconds);
  return {
    createdAt: now,
    queue,
    capacity: rootCapacityOf(config, queue),
    slots: slots > 1 ? slots : undefined,
    memoryBytes: request.memoryBytes,
    rule,
    direct: request.queue === undefined ? undefined : true,
    priority,
    rank,
    inUserLane: false,
    ttlMs: Math.min(Math.round(request.ttlSeconds * 1000), maxRunMs ?? Infinity),
    queueTimeoutMs: toMs(least(settings?.queueTimeoutSeconds, request.queueTimeoutSeconds)),
    maxRunMs,
    memoryLimitBytes: memoryLimit(config, queue, request.maxMemoryBytes),
    cost: costOf(request)?.toString(),
    expectedSeconds: request.expectedSeconds?.toString(),
    workloadClass: request.workloadClass,
    holder: stored(request.holder),
    holderDigest: holderDigest(request),
    queryType: stored(request.queryType),
    source: stored(request.source),
    tag: stored(request.tag),
    tags: request.tags?.map((tag) => maskCredentials(tag).value),
    label: stored(request.label),
    engine: stored(request.engine),
    queued: reject !== undefined,
    ending: reject === undefined ? undefined : { at: now, code: 'rejected-by-rule', error: reject },
  };
}

/** How many slots a request takes in a queue. It throws if the queue could never give that many. */
export function slotsFor(
  config: Config,
  queue: string,
  request: Pick<LeaseRequest, 'slots' | 'memoryBytes'>,
): number {
  const settings = queueSettings(config, queue);
  const { slots: asked = 1, memoryBytes = 0 } = request;
  const slots = Math.max(
    asked,
    Math.ceil(memoryBytes / (settings?.memoryPerSlotBytes ?? Infinity)),
  );
  if (slots === 1 || !settings) return slots;
  const widest = widestLease(config, queue);
  const isPastLimit = settings.enforce !== false && slots > widest.slots;
  if (!isPastLimit && slots <= maxSlotsInLease) return slots;
  const field = slots > asked ? `memoryBytes: ${memoryBytes} takes` : 'slots: this takes';
  const bound = isPastLimit
    ? `${widest.path} allows ${widest.slots}`
    : `a lease has at most ${maxSlotsInLease}`;
  throw new Problem('invalid-request', `${field} ${slots} slots of ${queue}, and ${bound}.`);
}

export function holderDigest({ holder }: LeaseRequest): string | undefined {
  return holder && digest(holder, 16);
}

function stored(text: string | undefined): string | undefined {
  return text && maskCredentials(text).value;
}

function least(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);
}

function toMs(seconds: number | undefined): number | undefined {
  return seconds === undefined ? undefined : Math.round(seconds * 1000);
}

import type { ApiFunction, Route } from '../../shared/api/route.ts';
import { routes } from '../../shared/api/routes.ts';
import { builtInQueues } from '../../shared/config/queue-settings.ts';
import type { CheckedProps } from './check-props.ts';

/** How a deployment divides its Lambda concurrency, so that waiters cannot take it all. */
export interface ConcurrencyPlan {
  reserved: Partial<Record<string, number>>;
  heldWaiters: number;
  syncsPerSecond: number;
  /** Requests a second that API Gateway lets through, on each route that has no limit of its own. */
  defaultRate: number;
  routeRates: Map<Route, number>;
}

const newAccountQuota = 10;

/** Lambda allows this many calls a second for each unit of concurrency, however short they are. */
const callsPerUnit = 10;

/** The lowest rate that any region gives an account. API Gateway refuses a limit above that. */
const maxRate = 2500;

const shares = { allocate: 0.25, renew: 0.4, release: 0.25, 'pool-acquire': 0.1 } as const;

/**
 * With nothing reserved, no call is held open, and the rate limits keep the routes that waiters call
 * to their shares of the smallest quota. With a reservation, each function has its share to itself,
 * and held calls fill at most half of `renew`: the other half is for holders' renewals.
 */
export function concurrencyPlan(props: CheckedProps): ConcurrencyPlan {
  const { reservedConcurrency, config, busyQueues } = props;
  const total = reservedConcurrency ?? newAccountQuota;
  const queues = busyQueues ?? (config ? Object.keys(config.queues) : builtInQueues).length;
  const rate = (units: number) => Math.min(Math.floor(units * callsPerUnit), maxRate);

  const reserved: ConcurrencyPlan['reserved'] = {};
  const routeRates = new Map<Route, number>();
  for (const [name, share] of Object.entries(shares) as [ApiFunction, number][]) {
    if (reservedConcurrency) reserved[name] = Math.floor(total * share);
    // A release frees a slot, so with nothing reserved it may take whatever the others leave.
    const units = reserved[name] ?? (name === 'release' ? total : total * share);
    const served = Object.values<Route>(routes).filter(({ lambda }) => lambda === name);
    for (const route of served) routeRates.set(route, rate(units / served.length));
  }
  // Busy gateways can use all of this, so it is theirs alone, and they are told how to share it.
  const syncsPerSecond = rate(total / 4);
  routeRates.set(routes.sync, syncsPerSecond);
  const heldWaiters = Math.floor((reserved.renew ?? 0) / 2 / queues);
  return { reserved, heldWaiters, syncsPerSecond, defaultRate: rate(total / 4), routeRates };
}

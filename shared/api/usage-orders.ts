import type { UsageFigures } from './usage-routes.ts';

/** The figures by which rows of usage can be sorted, most first. */
export const usageOrders = {
  'slot-time': ({ slotSeconds }) => slotSeconds,
  queries: ({ queries }) => queries,
  'wait-time': waitTimeMs,
  'wait-p50': ({ waitMs }) => waitMs.p50,
  'wait-p99': ({ waitMs }) => waitMs.p99,
  'run-p50': ({ runMs }) => runMs.p50,
  'run-p99': ({ runMs }) => runMs.p99,
  failed: ({ failed }) => failed,
  unserved: ({ unserved }) => unserved,
} satisfies Record<string, (figures: UsageFigures) => number>;

export type UsageOrder = keyof typeof usageOrders;
export const usageOrderNames = Object.keys(usageOrders) as UsageOrder[];

/** The waits of some queries, added up. */
export function waitTimeMs({ waitMs, queries }: UsageFigures): number {
  return waitMs.mean * queries;
}

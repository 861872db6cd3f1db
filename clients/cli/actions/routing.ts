import type { WorkloadClass } from '../../../shared/core/schemas.ts';

export interface RoutingOptions {
  cost?: number;
  queue?: string;
  class?: string;
  tag?: string;
  label?: string;
  queryType?: string;
  engine?: string;
  user?: string;
  group?: string[];
}

/** The fields of a lease request that the options stand for. The server checks them. */
export function routingFields(options: RoutingOptions) {
  const { cost = 0, queue, tag, label, queryType, engine, user, group: groups } = options;
  const workloadClass = options.class?.toUpperCase() as WorkloadClass | undefined;
  return { cost, queue, workloadClass, tag, label, queryType, engine, user, groups };
}

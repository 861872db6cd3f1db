import type { WorkloadClass } from '../../../shared/core/schemas.ts';

export interface RoutingOptions {
  cost?: number;
  expectedSeconds?: number;
  slots?: number;
  memoryBytes?: number;
  queue?: string;
  class?: string;
  source?: string;
  tag?: string[];
  label?: string;
  queryType?: string;
  engine?: string;
  user?: string;
  group?: string[];
}

/** The fields of a lease request that the options stand for. The server checks them. */
export function routingFields(options: RoutingOptions) {
  const { expectedSeconds, queue, source, label, queryType, engine, user, group: groups } = options;
  const workloadClass = options.class?.toUpperCase() as WorkloadClass | undefined;
  const cost = options.cost ?? (expectedSeconds === undefined ? 0 : undefined);
  const tags = options.tag?.length === 1 ? { tag: options.tag[0] } : { tags: options.tag };
  return {
    cost,
    expectedSeconds,
    slots: options.slots,
    memoryBytes: options.memoryBytes,
    queue,
    workloadClass,
    source,
    ...tags,
    label,
    queryType,
    engine,
    user,
    groups,
  };
}

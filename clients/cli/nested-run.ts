import type { Sluice } from '../sdk/sluice.ts';

/** The leases of the runs that this process was started by, outermost first. */
export const enclosingLeaseIds = process.env.SLUICE_LEASE_IDS?.split(' ').filter(Boolean) ?? [];

/**
 * How the runs around this one stand in its way. They keep their slots until it has ended, so if
 * they hold `all` that it could get, it would wait for ever.
 */
export async function slotsHeldAround(
  { api }: Sluice,
  name: string,
): Promise<'none' | 'some' | 'all'> {
  // A lease that has ended, or is another server's, holds nothing here.
  const found = await Promise.allSettled(
    enclosingLeaseIds.map((leaseId) => api.getLease({ leaseId })),
  );
  const held = found.flatMap((result) =>
    result.status === 'fulfilled' ? [result.value.queue] : [],
  );
  if (held.length === 0) return 'none';
  const { queues } = await api.listQueues();
  const queueOf = (wanted: string) => queues.find((queue) => queue.name === wanted);
  const { limit = Infinity, perUserLimit = Infinity, capacity } = queueOf(name) ?? {};
  const inQueue = held.filter((other) => other === name).length;
  const inCapacity = held.filter(
    (other) => capacity && queueOf(other)?.capacity?.name === capacity.name,
  ).length;
  if (inQueue + inCapacity === 0) return 'none';
  const isFull =
    inQueue >= Math.min(limit, perUserLimit) || inCapacity >= (capacity?.limit ?? Infinity);
  return isFull ? 'all' : 'some';
}

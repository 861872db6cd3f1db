import type { Sluice } from '../sdk/sluice.ts';

/** The leases of the runs that this process was started by, outermost first. */
export const enclosingLeaseIds = process.env.SLUICE_LEASE_IDS?.split(' ').filter(Boolean) ?? [];

/**
 * How the runs around this one stand in its way. They keep their slots until it has ended, so if
 * they hold `all` that it could get, it would wait for ever.
 */
export async function slotsHeldAround(
  { api }: Sluice,
  { queue: name, slots }: { queue: string; slots: number },
): Promise<'none' | 'some' | 'all'> {
  // A lease that has ended, or is another server's, holds nothing here.
  const found = await Promise.allSettled(
    enclosingLeaseIds.map((leaseId) => api.getLease({ leaseId })),
  );
  const held = found.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  if (held.length === 0) return 'none';
  const { queues } = await api.listQueues();
  const queueOf = (wanted: string) => queues.find((queue) => queue.name === wanted);
  const { limit = Infinity, perUserLimit = Infinity, capacities = [] } = queueOf(name) ?? {};
  const heldIn = (counts: (queue: string) => unknown) =>
    held.reduce((sum, lease) => sum + (counts(lease.queue) ? lease.slots : 0), 0);
  const limits = [
    { limit: Math.min(limit, perUserLimit), used: heldIn((queue) => queue === name) },
    ...capacities.map((capacity) => ({
      limit: capacity.limit,
      used: heldIn((queue) =>
        queueOf(queue)?.capacities?.some((each) => each.name === capacity.name),
      ),
    })),
  ].filter(({ used }) => used > 0);
  if (limits.length === 0) return 'none';
  return limits.some(({ used, limit }) => used + slots > limit) ? 'all' : 'some';
}

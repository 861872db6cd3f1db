import { settle } from '../../core/settle.ts';
import { userTagOf } from '../gate/entry-key.ts';
import { type Entry, entriesOf, type Gate, hasLapsed, holds } from '../gate/gate.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import type { Recorded } from '../records/lease-records.ts';
import { laneFor, type Ticket } from './ticket.ts';
import { pageSize } from './ticket-scan.ts';
import type { TicketStore } from './ticket-store.ts';

/**
 * Whether a lease's user has `maxQueuedPerUser` waiters who came before it. It reads only that user's
 * lanes, and only until it has seen so many.
 */
export async function isOwnLineFull(
  store: TicketStore,
  { gate, queue, now }: { gate: Gate; queue: QueuePolicy; now: number },
  { key, lease }: Recorded,
): Promise<boolean> {
  const most = queue.maxQueuedPerUser;
  if (most === undefined) return false;
  const user = userTagOf(key);
  const isLive = (waiter: Entry | Ticket) => waiter.key !== key && !hasLapsed(waiter, now);
  const inside = entriesOf(gate, queue).filter(
    (entry) => !holds(gate, entry) && userTagOf(entry.key) === user,
  );
  let count = inside.filter(isLive).length;
  await settle(
    queue.priorities.map(async (priority) => {
      const lane = laneFor(priority, user);
      const own = `${lane}${lease.rank}.${key}`;
      for (let from = lane; from < own && count < most; ) {
        const { tickets, more } = await store.page(queue.name, Math.max(most, pageSize), from, own);
        const outside = tickets.filter(
          (each) => !gate.byKey.has(each.key) && !gate.moved.has(each.id),
        );
        count += outside.filter(isLive).length;
        from = more ? `${tickets.at(-1)?.id}!` : own;
      }
    }),
  );
  return count >= most;
}

import { settle } from '../../core/settle.ts';
import { userTagOf } from '../gate/entry-key.ts';
import { entriesOf, type Gate, hasLapsed, holds } from '../gate/gate.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import type { Recorded } from '../records/lease-records.ts';
import { laneFor } from './ticket.ts';
import type { TicketStore } from './ticket-store.ts';
/**
 * Whether a lease's user has `maxQueuedPerUser` waiters who came before it. It reads at most that many
 * tickets for each priority, whatever the length of the line.
 */
export async function isOwnLineFull(
  store: TicketStore,
  { gate, queue, now }: { gate: Gate; queue: QueuePolicy; now: number },
  { key, lease }: Recorded,
): Promise<boolean> {
  const most = queue.maxQueuedPerUser;
  if (most === undefined) return false;
  const user = userTagOf(key);
  const pages = await settle(
    queue.priorities.map((priority) => {
      const lane = laneFor(priority, user);
      return store.page(queue.name, most + gate.moved.size, lane, `${lane}${lease.rank}.${key}`);
    }),
  );
  const outside = pages
    .flatMap(({ tickets }) => tickets)
    .filter((ticket) => !gate.byKey.has(ticket.key) && !gate.moved.has(ticket.id));
  const inside = entriesOf(gate, queue).filter(
    (entry) => !holds(gate, entry) && userTagOf(entry.key) === user,
  );
  return (
    [...inside, ...outside].filter((waiter) => waiter.key !== key && !hasLapsed(waiter, now))
      .length >= most
  );
}

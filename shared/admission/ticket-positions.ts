import { afterAll } from '../aws/table.ts';
import { settle } from '../core/settle.ts';
import { type Gate, Tally } from './gate.ts';
import type { QueuePolicy } from './gate-policy.ts';
import { admitInOrder } from './next-in-line.ts';
import { pageSize } from './read-front.ts';
import { laneOf, type Ticket } from './ticket.ts';
import type { TicketPage, TicketStore } from './ticket-store.ts';

/** A ticket's place in line if all are served in order of arrival. It takes no read. */
export function estimatedPosition(gate: Gate, ticket: Ticket): number {
  const count = Math.max(gate.tickets.get(ticket.queue) ?? 0, 1);
  const gone = (gate.marks.get(ticket.queue) ?? 0) - count;
  return waitersInside(gate) + Math.min(Math.max(ticket.number - gone, 1), count);
}

/**
 * The places in line of some of one queue's tickets, by id: exact near the front, and estimated
 * behind it. It reads a page of the queue, and with user lanes a page of each lane that is past that.
 */
export async function ticketPositions(
  store: TicketStore,
  gate: Gate,
  queue: QueuePolicy,
  tickets: Ticket[],
): Promise<Map<string, number>> {
  const inside = waitersInside(gate);
  const positions = new Map(tickets.map((ticket) => [ticket.id, estimatedPosition(gate, ticket)]));
  const isFarBack = (position: number) => !queue.reorders && position > inside + pageSize;
  if ((gate.tickets.get(queue.name) ?? 0) <= 1 || [...positions.values()].every(isFarBack)) {
    return positions;
  }

  const front = await store.page(queue.name, pageSize);
  const beyond = tickets.filter(({ id }) => queue.hasUserLanes && !covers(front, id));
  const lanes = [...new Set(beyond.map(({ id }) => laneOf(id)))];
  const pages = await settle(
    lanes.map((lane) => store.page(queue.name, pageSize, lane, lane + afterAll)),
  );
  const order = orderOf(
    gate,
    queue,
    [front, ...pages].flatMap((page) => page.tickets),
  );

  for (const { id, number } of tickets) {
    const exact = order.get(id);
    const page = pages[lanes.indexOf(laneOf(id))];
    const last = page?.tickets.at(-1);
    if (exact !== undefined) positions.set(id, inside + exact);
    else if (last && page?.more)
      positions.set(id, inside + pageSize + Math.max(number - last.number, 1));
    else if (!page && front.more)
      positions.set(id, Math.max(positions.get(id) ?? 0, inside + pageSize + 1));
  }
  return positions;
}

/** Ordering takes time by the square of this. */
const maxOrdered = 500;

const waitersInside = (gate: Gate) => gate.entries.length - gate.holders;

const covers = ({ tickets, more }: TicketPage, id: string) =>
  !more || id <= (tickets.at(-1)?.id ?? '');

/** The order in which tickets would be admitted if no cap or pause held any of them back. */
export function orderOf(gate: Gate, queue: QueuePolicy, tickets: Ticket[]): Map<string, number> {
  const waiting = new Map(tickets.map((ticket) => [ticket.id, ticket]));
  for (const id of gate.moved) waiting.delete(id);
  const uncapped = { ...queue, isShut: false, queueCap: undefined, userCap: undefined };
  const standing = { tally: Tally.of(gate.entries), cursors: new Map(gate.cursors) };
  const order = admitInOrder([uncapped], [...waiting.values()], standing, maxOrdered);
  return new Map(order.map(({ id }, index) => [id, index + 1]));
}

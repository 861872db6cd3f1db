import { demandOf } from '../gate/entry-key.ts';
import { entriesOf, type GateWithPolicy } from '../gate/gate.ts';
import { mostSlotsOf, type QueuePolicy } from '../gate/gate-policy.ts';
import { Lines, standingOf } from '../tickets/lines.ts';
import type { Ticket } from '../tickets/ticket.ts';

export interface QueueInGate extends GateWithPolicy {
  queue: QueuePolicy;
}

/**
 * The order in which a queue's tickets will run, if nobody else comes, and queries end in the order
 * in which they began. It plays that through on the lines that a refill chooses from.
 */
export function runOrder(inGate: QueueInGate, tickets: Ticket[]): Ticket[] {
  const { gate, queue } = inGate;
  const standing = standingOf(gate);
  const open = { ...queue, isShut: false, queueCap: undefined, within: [] };
  const lines = new Lines([open], standing, tickets);
  const running = entriesOf(gate, queue).map(({ key }) => demandOf(key));
  const room = roomOf(inGate);
  const order: Ticket[] = [];
  for (;;) {
    const [next] = standing.tally.inQueue(queue) < room ? lines.take(1) : [];
    if (next) {
      order.push(next);
      running.push(next);
      continue;
    }
    const ended = running.shift();
    if (!ended) break;
    standing.tally.add(queue, ended.user, -ended.slots);
    lines.of(queue.name).line.reconsider(ended);
  }
  // These stand behind one that is wider than a cap that has since been lowered.
  const placed = new Set(order);
  return [...order, ...tickets.filter((ticket) => !placed.has(ticket))];
}

/** How many slots of its gate a queue will fill. One that shares a full gate keeps what it has. */
function roomOf({ gate, policy, queue }: QueueInGate): number {
  const isContested = policy.queues.length > 1 && gate.taken >= policy.slots;
  const room = isContested
    ? gate.tally.inQueue(queue)
    : mostSlotsOf(policy, queue) + policy.lookahead;
  return Math.max(room, 1);
}

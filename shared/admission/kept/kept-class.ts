import type { Ask, ClassRequest } from '../../api/sync-routes.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import { rankAt, readTicketId, type Ticket, ticketId } from '../tickets/ticket.ts';
import { classPrefix, gatewayOf, slotKey } from './slot-key.ts';

/** One class of a call, with the names that its slots have in their gate. */
export class KeptClass {
  readonly request: ClassRequest;
  readonly queue: QueuePolicy;
  readonly prefix: string;
  /** The keys of all the slots that it holds or wants. */
  readonly keys: Set<string>;

  constructor(gateway: string, request: ClassRequest, queue: QueuePolicy) {
    const { user, held, asks, spares } = request;
    this.request = request;
    this.queue = queue;
    this.prefix = classPrefix(gateway, user, queue.tag);
    const slots = [...held, ...asks.map(({ slot }) => slot), ...spares];
    this.keys = new Set(slots.map((slot) => this.keyOf(slot)));
  }

  keyOf(slot: number): string {
    return slotKey(this.prefix, slot);
  }

  /** An ask stands in line where its local waiter would. */
  ticketOf({ slot, arrivedAt }: Ask, expiresAt = 0, number = 0): Ticket {
    const { queue, priority, user } = this.request;
    const key = this.keyOf(slot);
    const id = ticketId(key, { priority, inUserLane: user !== undefined, rank: rankAt(arrivedAt) });
    return { ...readTicketId(id), id, queue, jobId: gatewayOf(key), expiresAt, number };
  }

  /** False if its queue has begun or ceased to count users since the gateway heard the rules. */
  fits(queue: QueuePolicy): boolean {
    return queue.hasUserLanes === (this.request.user !== undefined);
  }
}

import { condition, expr } from '../../platform/expression.ts';
import { afterAll, type Key, pages, type StoredItem, type Table } from '../../platform/table.ts';
import { readTicketId, type Ticket, type TicketRef } from './ticket.ts';

export interface TicketPage {
  tickets: Ticket[];
  /** Whether the range may hold more. */
  more: boolean;
}

type TicketItem = StoredItem & Pick<Ticket, 'jobId' | 'expiresAt' | 'number'>;

const secondsPerDay = 86_400;

/** The tickets of one gate. Each queue's are in a partition of their own. */
export class TicketStore {
  readonly #table: Table;
  readonly #prefix: string;

  constructor(table: Table, gate: string) {
    this.#table = table;
    this.#prefix = `tickets#${gate}#`;
  }

  /** Those that exist. */
  async getMany(refs: TicketRef[]): Promise<Ticket[]> {
    const items = await this.#table.getMany<TicketItem>(refs.map((ref) => this.#key(ref)));
    return items.map((item) => this.#toTicket(item));
  }

  /** A queue's first tickets with ids from `from` to `to`, in order. */
  async page(queue: string, limit: number, from = '0', to = afterAll): Promise<TicketPage> {
    const query = { partition: this.#prefix + queue, range: { from, to }, limit };
    const { items, next } = await this.#table.query<TicketItem>(query);
    return { tickets: items.map((item) => this.#toTicket(item)), more: next !== undefined };
  }

  /** All of a queue's tickets. For cleanup only. */
  async *all(queue: string): AsyncGenerator<Ticket[]> {
    for await (const items of pages<TicketItem>(this.#table, { partition: this.#prefix + queue })) {
      yield items.map((item) => this.#toTicket(item));
    }
  }

  /** Writes a ticket, unless it is there with a later expiry. */
  async put(ticket: Ticket): Promise<void> {
    const { jobId, expiresAt, number } = ticket;
    const item = {
      ...this.#key(ticket),
      format: 1,
      jobId,
      expiresAt,
      number,
      deleteAt: deleteAt(ticket),
    };
    const onlyRaises = expr`(attribute_not_exists(#pk) OR #expiresAt <= ${expiresAt})`;
    await this.#table.put(item, condition('ticket.put', { onlyRaises }));
  }

  /** Stores a ticket's expiry and number, if it is still there and that does not shorten its life. */
  async renew(ticket: Ticket): Promise<boolean> {
    const { expiresAt, number } = ticket;
    const set = [
      expr`#expiresAt = ${expiresAt}`,
      expr`#number = ${number}`,
      expr`#deleteAt = ${deleteAt(ticket)}`,
    ];
    const when = condition('ticket.renew', {
      exists: expr`attribute_exists(#pk)`,
      onlyRaises: expr`#expiresAt <= ${expiresAt}`,
    });
    return (await this.#table.update(this.#key(ticket), { set }, when)) !== undefined;
  }

  /** The ticket as it was, or `undefined` if there was none. */
  async delete(ref: TicketRef): Promise<Ticket | undefined> {
    const item = await this.#table.delete<TicketItem>(this.#key(ref));
    return item && this.#toTicket(item);
  }

  /** Deletes a ticket unless it has been renewed since it was seen, and says whether it did. */
  async deleteUnchanged(ticket: Ticket): Promise<boolean> {
    const when = condition('ticket.drop', { notRenewed: expr`#expiresAt = ${ticket.expiresAt}` });
    return (await this.#table.delete(this.#key(ticket), when)) !== undefined;
  }

  #key({ queue, id }: TicketRef): Key {
    return { pk: this.#prefix + queue, sk: id };
  }

  #toTicket({ pk, sk, jobId, expiresAt, number }: TicketItem): Ticket {
    const queue = pk.slice(this.#prefix.length);
    return { ...readTicketId(sk), id: sk, queue, jobId, expiresAt, number };
  }
}

/** For the ticket of a queue that has been removed, which no cleanup visits. */
function deleteAt({ expiresAt }: Ticket): number {
  return Math.ceil(expiresAt / 1000) + secondsPerDay;
}

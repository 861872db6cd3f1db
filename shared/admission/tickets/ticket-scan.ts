import { afterAll } from '../../platform/table.ts';
import { type Gate, hasLapsed } from '../gate/gate.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import { laneOf, levelOf, type Ticket } from './ticket.ts';
import type { TicketPage, TicketStore } from './ticket-store.ts';

export const pageSize = 64;

/** With caps but no fair shares, the oldest is sought among this many pages of lanes. */
const seeksForOldest = 8;
const enoughLapsed = 100;

/**
 * The tickets of one queue that a refill has to choose the next `need` from.
 *
 * A long lane costs one seek, however long. Only as many users as the gate has entries can be at
 * their cap or hold a slot, so the number of seeks is bounded by the gate's size, not by the line's.
 */
export class TicketScan {
  readonly queue: QueuePolicy;
  /** Tickets whose owners are still waiting outside. */
  readonly live: Ticket[] = [];
  readonly lapsed: Ticket[] = [];
  /** Tickets whose lease already has an entry, though no refill is known to have moved them. */
  readonly spare: Ticket[] = [];
  /** Whether that is every ticket of the queue, apart from those that have been moved. */
  isWhole = true;
  /** The user of the last ticket that was read. */
  readThrough?: string;

  readonly #store: TicketStore;
  readonly #gate: Gate;
  readonly #need: number;
  readonly #now: number;
  readonly #seen = new Set<string>();
  #seeks = 0;

  constructor(
    store: TicketStore,
    wanted: { gate: Gate; queue: QueuePolicy; need: number; now: number },
  ) {
    this.queue = wanted.queue;
    this.#store = store;
    this.#gate = wanted.gate;
    this.#need = wanted.need;
    this.#now = wanted.now;
  }

  /** Reads one priority at a time: its lanes from the cursor on, and then those before the cursor. */
  async read(from?: string): Promise<this> {
    const first = await this.#seek(from);
    if (!first.more) return this;
    this.isWhole = false;
    const level = levelOf(first.tickets.at(-1)?.id ?? '');
    const start = this.#resumeAfter(first);
    const afterCursor = `${level}${this.#gate.cursors.get(this.queue.name) ?? ''}.${afterAll}`;
    const turn = this.queue.hasUserLanes && afterCursor > start ? afterCursor : start;
    await this.#readLanes(turn, level + afterAll);
    await this.#readLanes(start, turn);
    const hasEnough = this.#hasBest() || this.#eligible().length >= this.#need;
    return hasEnough ? this : this.read(level + afterAll);
  }

  /** False only if the ticket is surely not there. */
  mayHave(id: string): boolean {
    return !this.isWhole || this.#seen.has(id);
  }

  async #readLanes(from: string, to: string): Promise<void> {
    for (let at = from; at < to && !this.#hasBest(); ) {
      const page = await this.#seek(at, to);
      at = page.more ? this.#resumeAfter(page) : to;
    }
  }

  async #seek(from?: string, to?: string): Promise<TicketPage> {
    const usual = this.queue.hasUserLanes ? pageSize : this.#need + this.#gate.moved.size + 1;
    const limit = this.lapsed.length > 0 ? enoughLapsed : usual;
    const page = await this.#store.page(this.queue.name, limit, from, to);
    this.#seeks++;
    for (const ticket of page.tickets.filter(({ id }) => !this.#seen.has(id))) {
      this.#seen.add(ticket.id);
      if (this.#gate.moved.has(ticket.id)) continue;
      if (this.#gate.byKey.has(ticket.key)) this.spare.push(ticket);
      else if (hasLapsed(ticket, this.#now)) this.lapsed.push(ticket);
      else if (ticket.slots <= this.queue.widest) this.live.push(ticket);
      // A limit was lowered below its width. Its owner's next call ends it.
      else this.isWhole = false;
    }
    this.readThrough = page.tickets.at(-1)?.user ?? this.readThrough;
    return page;
  }

  /** Where to go on after a page: past its last lane, if enough of that has been seen. */
  #resumeAfter({ tickets }: TicketPage): string {
    const last = tickets.at(-1)?.id ?? '';
    const lane = laneOf(last);
    const seenInLane = this.live.filter(({ id }) => id.startsWith(lane)).length;
    return seenInLane >= this.#need ? lane + afterAll : `${last}!`;
  }

  /** A user's first ticket decides for all of theirs, since none of those may pass it. */
  #eligible(): Ticket[] {
    const fits = new Map<string, boolean>();
    return this.live.filter((ticket) => {
      if (!fits.has(ticket.user))
        fits.set(ticket.user, this.#gate.tally.fitsUser(this.queue, ticket));
      return fits.get(ticket.user);
    });
  }

  /** Whether reading more lanes of the same priority could no longer change the choice much. */
  #hasBest(): boolean {
    if (this.lapsed.length >= enoughLapsed) return true;
    const eligible = this.#eligible();
    if (!this.queue.hasUserLanes) return eligible.length >= this.#need;
    if (!this.queue.fairShare)
      return this.#seeks >= seeksForOldest && eligible.length >= this.#need;
    const idle = eligible.filter(({ user }) => this.#gate.tally.ofUser(this.queue, user) === 0);
    return this.#seeks > 1 && new Set(idle.map(({ user }) => user)).size >= this.#need;
  }
}

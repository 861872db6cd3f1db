import type { Clock } from '../../core/clock.ts';
import { settle } from '../../core/settle.ts';
import { SharedRuns } from '../../core/shared-runs.ts';
import { afterAll } from '../../platform/table.ts';
import type { Gate } from '../gate/gate.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import type { GateWatch } from '../gate/gate-watch.ts';
import { laneOf, levelOf, type Ticket } from '../tickets/ticket.ts';
import { pageSize } from '../tickets/ticket-scan.ts';
import type { TicketPage, TicketStore } from '../tickets/ticket-store.ts';
import {
  behindOwnLane,
  beyondManyLanes,
  estimatedPosition,
  isCrowded,
  orderOf,
  waitersInside,
} from './line-estimates.ts';

/** A page this old still shows well enough that a ticket is far behind it. */
const keepPagesMs = 500;

/** Works out tickets' places in line: exactly near the front, and roughly behind it. */
export class TicketPositions {
  readonly #clock: Clock;
  readonly #watch: GateWatch;
  readonly #reads: SharedRuns<TicketPage>;
  readonly #kept = new Map<string, TicketPage>();
  #keptSince = 0;

  constructor(clock: Clock, watch: GateWatch, ticketsOf: (gate: string) => TicketStore) {
    this.#clock = clock;
    this.#watch = watch;
    this.#reads = new SharedRuns((what) => {
      const [gate = '', queue = '', from, to] = what.split(' ');
      return ticketsOf(gate).page(queue, pageSize, from, to);
    });
  }

  /** It reads up to three pages, whatever the length of the line. Concurrent calls share them. */
  async of(gate: Gate, queue: QueuePolicy, ticket: Ticket): Promise<number> {
    const inside = waitersInside(gate);
    const estimate = estimatedPosition(gate, ticket);
    const isAlone = (gate.tickets.get(queue.name) ?? 0) <= 1;
    if (isAlone || (!queue.reorders && estimate > inside + pageSize)) return estimate;

    // In a brisk line, any place is out of date by the time that it is told. An older page will do.
    const isBrisk = this.#watch.isBrisk(gate.name);
    const read = (from: string, to: string) =>
      this.#page(
        `${gate.name} ${queue.name} ${from} ${to}`,
        (kept) => isBrisk || isPast(kept, ticket),
      );
    const among = (...pages: TicketPage[]) => {
      const others = pages
        .flatMap((page) => page.tickets)
        .filter(({ key }) => !gate.byKey.has(key));
      return inside + (orderOf(gate, queue, [...others, ticket]).get(ticket.id) ?? 1);
    };
    const front = await read('0', afterAll);
    if (!front.more) return among(front);
    if (!queue.hasUserLanes)
      return isPast(front, ticket) ? Math.max(estimate, inside + pageSize + 1) : among(front);

    const [level, lane] = [levelOf(ticket.id), laneOf(ticket.id)];
    const cursor = gate.cursors.get(queue.name) ?? '';
    const [own, next] = await settle([
      read(lane, lane + afterAll),
      queue.fairShare && isCrowded(front)
        ? read(`${level}${cursor}.${afterAll}`, level + afterAll)
        : front,
    ]);
    const paced = inside + behindOwnLane(gate, queue, own, ticket);
    if (isPast(own, ticket)) return paced;
    const farOff = isCrowded(next) && beyondManyLanes(gate, queue, next, ticket);
    return Math.max(farOff ? inside + farOff : among(front, own, next), paced);
  }

  async #page(what: string, willDo: (kept: TicketPage) => boolean): Promise<TicketPage> {
    if (this.#clock.now() - this.#keptSince > keepPagesMs) {
      this.#kept.clear();
      this.#keptSince = this.#clock.now();
    }
    const kept = this.#kept.get(what);
    if (kept && willDo(kept)) return kept;
    const page = await this.#reads.run(what);
    this.#kept.set(what, page);
    return page;
  }
}

function isPast({ tickets, more }: TicketPage, { id }: Ticket): boolean {
  return more && id > (tickets.at(-1)?.id ?? '');
}

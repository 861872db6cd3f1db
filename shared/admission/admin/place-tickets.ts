import type { Places } from '../../api/queue-routes.ts';
import { settle } from '../../core/settle.ts';
import { afterAll } from '../../platform/table.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { type Gate, hasLapsed } from '../gate/gate.ts';
import { laneOf, levelOf, readTicketId, type Ticket } from '../tickets/ticket.ts';
import { pageSize } from '../tickets/ticket-scan.ts';
import { waitersInside } from '../waiting/line-estimates.ts';
import type { TicketCursor } from './listing-cursor.ts';
import { type QueueInGate, runOrder } from './run-order.ts';

/** To order a line that is filed by user may take reading all of it. A longer one has no places. */
const maxOrdered = 10_000;
/** So many tickets before a page are counted again. Further back, its places are estimates. */
const maxRecounted = 1000;
const maxTies = 500;
const maxInRead = 2000;

export interface PlacedTickets {
  tickets: (Ticket & { position?: number })[];
  places: Places;
  next?: TicketCursor;
}

interface Wanted {
  limit: number;
  after?: TicketCursor;
  /** The tag of a reader who may see only their own. */
  onlyUser?: string;
  isShown(ticket: Ticket): boolean;
}

/** One page of a queue's tickets, each with its place in the line as that is now. */
export function placeTickets(
  stores: AdmissionStores,
  inGate: QueueInGate,
  wanted: Wanted,
): Promise<PlacedTickets> {
  const { gate, queue } = inGate;
  const needsOrdering = wanted.after
    ? wanted.after.fromId === undefined
    : queue.hasUserLanes && (gate.tickets.get(queue.name) ?? 0) <= maxOrdered;
  return (needsOrdering ? inRunOrder : inFiledOrder)(stores, inGate, wanted);
}

async function inRunOrder(
  stores: AdmissionStores,
  inGate: QueueInGate,
  { limit, after, onlyUser, isShown }: Wanted,
): Promise<PlacedTickets> {
  // One user's tickets may be anywhere in the line.
  const depth = onlyUser === undefined ? (after?.seen ?? 0) + limit + 1 : Infinity;
  const inside = waitersInside(inGate.gate);
  const shown = runOrder(inGate, await frontOfLanes(stores, inGate, depth, isShown))
    .map((ticket, index) => ({ ...ticket, position: inside + index + 1 }))
    .filter(isShown);
  const last = shown.findIndex(({ id }) => id === after?.lastId);
  const from = last < 0 ? leastAhead(inGate, after) : last + 1;
  const tickets = shown.slice(from, from + limit);
  const next = { seen: from + limit, gone: ticketsGone(inGate), lastId: tickets.at(-1)?.id };
  // Waiters that came ahead may have pushed the page past what was read of the lanes.
  const hasMore = shown.length > next.seen || (next.seen >= depth && tickets.length === limit);
  return { tickets, places: 'estimated', next: hasMore ? next : undefined };
}

/** Enough of each lane for the first `depth` places: no ticket passes another of its own lane. */
async function frontOfLanes(
  stores: AdmissionStores,
  { gate, queue }: QueueInGate,
  depth: number,
  isShown: Wanted['isShown'],
): Promise<Ticket[]> {
  const store = stores.ticketsOf(gate.name);
  const leastRead = Math.min(Math.max(depth, pageSize), maxInRead);
  // By key, since a lease that is changing lanes may have two tickets for a moment.
  const found = new Map<string, Ticket>();
  const shownInLane = new Map<string, number>();
  // The line may have grown since a listing began, but the work for a page stays bounded.
  for (let from = '0', size = leastRead, read = 0; read < 2 * maxOrdered; ) {
    const { tickets, more } = await store.page(queue.name, size, from);
    read += tickets.length;
    for (const ticket of stillWaiting(stores, gate, tickets)) {
      const lane = laneOf(ticket.id);
      found.set(ticket.key, ticket);
      if (isShown(ticket)) shownInLane.set(lane, (shownInLane.get(lane) ?? 0) + 1);
    }
    if (!more) break;
    const last = tickets.at(-1)?.id ?? '';
    const hasEnough = (shownInLane.get(laneOf(last)) ?? 0) >= depth;
    from = hasEnough ? laneOf(last) + afterAll : `${last}!`;
    size = hasEnough ? leastRead : Math.min(size * 2, maxInRead);
  }
  return [...found.values()];
}

/** Unless a queue tells users apart, its tickets are filed in the order in which they will run. */
async function inFiledOrder(
  stores: AdmissionStores,
  inGate: QueueInGate,
  { limit, after, onlyUser, isShown }: Wanted,
): Promise<PlacedTickets> {
  const { gate, queue } = inGate;
  const store = stores.ticketsOf(gate.name);
  const [page, { ahead, places }] = await settle([
    store.page(queue.name, limit, after?.fromId),
    ticketsAhead(stores, inGate, after),
  ]);
  const last = page.tickets.at(-1)?.id ?? '';
  const fromId = page.more ? resumeAfter(last, onlyUser) : undefined;
  if (fromId && onlyUser !== undefined && !queue.hasUserLanes) {
    // The cursor may pass a whole rank, which tickets that came to several servers at once share.
    page.tickets.push(...(await store.page(queue.name, maxTies, `${last}-`, fromId)).tickets);
  }
  const waiting = stillWaiting(stores, gate, page.tickets);
  const first = waitersInside(gate) + ahead + 1;
  const tickets = waiting
    .map((ticket, index) =>
      places === 'unknown' ? ticket : { ...ticket, position: first + index },
    )
    .filter(isShown);
  const next = { seen: ahead + waiting.length, gone: ticketsGone(inGate), fromId };
  return { tickets, places, next: fromId ? next : undefined };
}

/** How many tickets are before a page now. Far back, it is an estimate. */
async function ticketsAhead(
  stores: AdmissionStores,
  inGate: QueueInGate,
  after: TicketCursor | undefined,
): Promise<{ ahead: number; places: Places }> {
  const { gate, queue } = inGate;
  if (queue.hasUserLanes) return { ahead: 0, places: 'unknown' };
  if (!after) return { ahead: 0, places: 'exact' };
  const estimate = leastAhead(inGate, after);
  if (estimate > maxRecounted) return { ahead: estimate, places: 'estimated' };
  const before = await stores.ticketsOf(gate.name).page(queue.name, maxInRead, '0', after.fromId);
  const ahead = stillWaiting(stores, gate, before.tickets).length;
  return { ahead, places: before.more ? 'estimated' : 'exact' };
}

/** How many of those that a listing has passed still wait, if all who have left were among them. */
function leastAhead(inGate: QueueInGate, after: TicketCursor | undefined): number {
  const gone = ticketsGone(inGate);
  return Math.max((after?.seen ?? 0) - (gone - (after?.gone ?? gone)), 0);
}

function ticketsGone({ gate, queue: { name } }: QueueInGate): number {
  return Math.max((gate.ticketsEverFiled.get(name) ?? 0) - (gate.tickets.get(name) ?? 0), 0);
}

function stillWaiting({ clock }: AdmissionStores, gate: Gate, tickets: Ticket[]): Ticket[] {
  const now = clock.now();
  return tickets.filter(
    (ticket) =>
      !gate.moved.has(ticket.id) && !gate.byKey.has(ticket.key) && !hasLapsed(ticket, now),
  );
}

/** A cursor shows its reader no other user's digest, nor that of any job but their own. */
function resumeAfter(id: string, onlyUser: string | undefined): string {
  const { user, rank } = readTicketId(id);
  const [level, lane] = [levelOf(id), laneOf(id)];
  if (onlyUser === undefined || onlyUser === user) return `${id}-`;
  if (lane === `${level}.`) return `${lane}${rank}~`;
  return user < onlyUser ? level + onlyUser : `${level}~`;
}

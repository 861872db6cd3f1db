import { userTagOf } from '../gate/entry-key.ts';
import type { Gate } from '../gate/gate.ts';
import { entriesOf } from '../gate/gate.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import { Lines, standingOf } from '../tickets/lines.ts';
import type { Ticket } from '../tickets/ticket.ts';
import type { TicketPage } from '../tickets/ticket-store.ts';

export const waitersInside = (gate: Gate): number => gate.entries.length - gate.holders;

/** A ticket's place in line if all are served in order of arrival. */
export function estimatedPosition(gate: Gate, ticket: Ticket): number {
  const count = Math.max(gate.tickets.get(ticket.queue) ?? 0, 1);
  const gone = (gate.ticketsEverFiled.get(ticket.queue) ?? 0) - count;
  return waitersInside(gate) + Math.min(Math.max(ticket.number - gone, 1), count);
}

/**
 * A place that was measured some departures ago. A ticket that is overdue is being overtaken, and to
 * take it for the next one would have it read the gate every few milliseconds.
 */
export function positionSince(measured: number, departures: number): number {
  const ahead = measured - departures;
  return ahead > 0 ? ahead : 1 + Math.floor(Math.sqrt(-ahead));
}

/**
 * Places from 1, by id, in the order of admission once there is room. Those whom their user's cap holds
 * back come last. Any of their lanes may open next, so the heads of those lanes come first.
 */
export function orderOf(gate: Gate, queue: QueuePolicy, tickets: Ticket[]): Map<string, number> {
  const waiting = new Map(tickets.map((ticket) => [ticket.id, ticket]));
  for (const id of gate.moved) waiting.delete(id);
  const open = { ...queue, isShut: false, queueCap: undefined, within: [] };
  const standing = standingOf(gate);
  const free = new Lines([open], standing, waiting.values()).take(Infinity);
  for (const { id } of free) waiting.delete(id);
  const uncapped = { ...open, userCap: undefined, fairShare: true };
  const capped = new Lines([uncapped], standing, waiting.values()).take(Infinity);
  return new Map([...free, ...capped].map(({ id }, index) => [id, index + 1]));
}

/**
 * A ticket's place, going by its own lane. Once its user has their share or their cap, the lane moves
 * only when one of their own queries ends. Past a full page, it is taken to go on as densely as it began.
 */
export function behindOwnLane(
  gate: Gate,
  queue: QueuePolicy,
  page: TicketPage,
  ticket: Ticket,
): number {
  const before = page.tickets.filter(({ id }) => id < ticket.id);
  const [first = 0, last = 0] = [before[0]?.number, before.at(-1)?.number];
  const density = before.length / Math.max(last - first, before.length, 1);
  const unread =
    before.length === page.tickets.length && page.more ? (ticket.number - last) * density : 0;
  const ahead = before.length + Math.max(unread, 0);

  const [taken, held] = [gate.tally.inQueue(queue), gate.tally.ofUser(queue, ticket.user)];
  const users = new Set([ticket.user, ...entriesOf(gate, queue).map(({ key }) => userTagOf(key))]);
  const share = Math.min(queue.userCap ?? taken, queue.fairShare ? taken / users.size : taken) || 1;
  const waitsForOwn = Math.max(ahead - Math.max(share - held, 0), 0);
  const place = ahead + waitsForOwn * Math.max(taken / share - 1, 0);
  return Math.round(Math.min(place + 1, gate.tickets.get(queue.name) ?? 1));
}

/** Whether so many users wait that the order among one page says little of the whole line's. */
export function isCrowded(page: TicketPage): boolean {
  return page.more && usersOn(page) >= 16;
}

/**
 * For a ticket in a crowded line, unless it may be among the next. With fair shares the page is the
 * one after the cursor, and the users' tags are spread evenly round the ring that turns go by.
 */
export function beyondManyLanes(
  gate: Gate,
  queue: QueuePolicy,
  page: TicketPage,
  ticket: Ticket,
): number | undefined {
  const estimate = queue.fairShare
    ? usersBefore(gate.cursors.get(queue.name) ?? '', page, ticket)
    : ticket.number - oldestEligible(gate, queue, page);
  return estimate > usersOn(page) ? Math.round(estimate) : undefined;
}

function usersBefore(cursor: string, page: TicketPage, ticket: Ticket): number {
  const fromCursor = (user = '') => (ringPlace(user) - ringPlace(cursor) + 1) % 1 || 1;
  return (usersOn(page) * fromCursor(ticket.user)) / fromCursor(page.tickets.at(-1)?.user);
}

function oldestEligible(gate: Gate, queue: QueuePolicy, { tickets }: TicketPage): number {
  const eligible = tickets.filter((ticket) => gate.tally.isOpenTo(queue, ticket));
  return Math.min(...eligible.map(({ number }) => number));
}

const usersOn = ({ tickets }: TicketPage) => new Set(tickets.map(({ user }) => user)).size;

const sortedAlphabet = '-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz';

/** Where a tag sorts among all tags, from 0 to 1. */
function ringPlace(tag: string): number {
  return [...tag].reduceRight((rest, letter) => (sortedAlphabet.indexOf(letter) + rest) / 64, 0);
}

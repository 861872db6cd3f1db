import { demandOf, userTagOf } from '../gate/entry-key.ts';
import type { Recorded } from '../records/lease-records.ts';
import type { Contender } from './line.ts';

/** A waiter that did not fit in its gate. */
export interface Ticket extends Contender {
  /** Its sort key among its queue's tickets. */
  id: string;
  key: string;
  jobId: string;
  expiresAt: number;
  /** Roughly its place among all the tickets that its queue has ever had. */
  number: number;
}

const highestPriority = 999;

export function ticketRef({ key, lease }: Recorded): TicketRef {
  return { queue: lease.queue, id: ticketId(key, lease) };
}

/** Tickets sort by priority, highest first; then by user, in a queue with user lanes; then by rank. */
export function ticketId(
  key: string,
  { priority, inUserLane, rank }: Pick<Recorded['lease'], 'priority' | 'inUserLane' | 'rank'>,
): string {
  return `${laneFor(priority, inUserLane ? userTagOf(key) : '')}${rank}.${key}`;
}

/** The prefix of the tickets of one priority and user. */
export function laneFor(priority: number, user: string): string {
  return `${String(highestPriority - priority).padStart(4, '0')}.${user}.`;
}

/** Where a ticket is. */
export type TicketRef = Pick<Ticket, 'queue' | 'id'>;

export function ticketFor(recorded: Recorded, expiresAt: number, number: number): Ticket {
  const ref = ticketRef(recorded);
  return { ...ref, ...readTicketId(ref.id), jobId: recorded.ref.jobId, expiresAt, number };
}

/** What an id says of its ticket. */
export function readTicketId(
  id: string,
): Pick<Ticket, 'key' | 'user' | 'slots' | 'priority' | 'rank'> {
  const [level, , rank = '', ...keyParts] = id.split('.');
  const key = keyParts.join('.');
  return { key, ...demandOf(key), priority: highestPriority - Number(level), rank };
}

/** The prefix that all of one priority's tickets share. */
export const levelOf = (id: string): string => id.slice(0, id.indexOf('.') + 1);

/** The prefix that all of one lane's tickets share. */
export const laneOf = (id: string): string => id.slice(0, id.indexOf('.', id.indexOf('.') + 1) + 1);

const timeDigits = 9;
const maxTies = 36 ** 2 - 1;

/** Makes ranks, which sort by time of arrival, and within a millisecond by their order here. */
export function rankMaker(): (now: number) => string {
  let lastAt = 0;
  let ties = 0;
  return (now) => {
    ties = now === lastAt ? Math.min(ties + 1, maxTies) : 0;
    lastAt = now;
    return rankAt(now, ties);
  };
}

export function rankAt(time: number, ties = 0): string {
  return time.toString(36).padStart(timeDigits, '0') + ties.toString(36).padStart(2, '0');
}

export const arrivalTime = (rank: string): number => Number.parseInt(rank.slice(0, timeDigits), 36);

import { afterAll } from '../aws/table.ts';
import { type Gate, hasLapsed, tallyOf } from './gate.ts';
import type { QueuePolicy } from './gate-policy.ts';
import { laneOf, levelOf, type Ticket } from './ticket.ts';
import type { TicketPage, TicketStore } from './ticket-store.ts';

/** The tickets of one queue that a refill has to choose from. */
export interface Front {
  queue: QueuePolicy;
  /** Tickets whose owners are still waiting outside. */
  live: Ticket[];
  lapsed: Ticket[];
  /** Tickets whose lease already has an entry, though no refill is known to have moved them. */
  spare: Ticket[];
  /** Whether that is every ticket of the queue, apart from those that have been moved. */
  isWhole: boolean;
  /** With user lanes, the last user that was read. */
  readThrough?: string;
}

export const pageSize = 64;

/** With caps but no fair shares, the oldest is sought among this many pages of lanes. */
const seeksForOldest = 8;
const enoughLapsed = 100;

/**
 * Reads enough of a queue's tickets to choose the next `need`.
 *
 * A long lane costs one seek, however long. At most the gate's entries' worth of users can be at
 * their cap or hold a slot, so the number of seeks is bounded by the gate's size, not by the line.
 */
export async function readFront(
  store: TicketStore,
  { gate, queue, need, now }: { gate: Gate; queue: QueuePolicy; need: number; now: number },
): Promise<Front> {
  const front: Front = { queue, live: [], lapsed: [], spare: [], isWhole: true };
  const seen = new Set(gate.moved);
  const liveInLane = new Map<string, number>();
  const tally = tallyOf(gate);
  const limit = queue.hasUserLanes ? pageSize : need + gate.moved.size + 1;
  let seeks = 0;

  async function seek(from?: string, to?: string): Promise<TicketPage> {
    const page = await store.page(
      queue.name,
      front.lapsed.length > 0 ? enoughLapsed : limit,
      from,
      to,
    );
    seeks++;
    for (const ticket of page.tickets.filter(({ id }) => !seen.has(id))) {
      seen.add(ticket.id);
      if (gate.byKey.has(ticket.key)) front.spare.push(ticket);
      else if (hasLapsed(ticket, now)) front.lapsed.push(ticket);
      else {
        front.live.push(ticket);
        liveInLane.set(laneOf(ticket.id), (liveInLane.get(laneOf(ticket.id)) ?? 0) + 1);
      }
    }
    front.readThrough = page.tickets.at(-1)?.user ?? front.readThrough;
    return page;
  }

  /** Where to go on after a page: past its last lane, if enough of that has been seen. */
  function resumeAfter({ tickets }: TicketPage): string {
    const id = tickets.at(-1)?.id ?? '';
    const lane = laneOf(id);
    return (liveInLane.get(lane) ?? 0) >= need ? lane + afterAll : `${id}!`;
  }

  const eligible = () => front.live.filter(({ user }) => tally.isOpenTo(queue, user));

  /** Whether reading more lanes of the same priority could no longer change the choice much. */
  function hasBest(): boolean {
    if (front.lapsed.length >= enoughLapsed) return true;
    if (!queue.hasUserLanes) return eligible().length >= need;
    if (!queue.fairShare) return seeks >= seeksForOldest && eligible().length >= need;
    const idle = eligible().filter(({ user }) => tally.ofUser(queue, user) === 0);
    return seeks > 1 && new Set(idle.map(({ user }) => user)).size >= need;
  }

  // One priority at a time. Its lanes are read from the cursor on, then from the start up to it.
  for (let from: string | undefined; ; ) {
    const first = await seek(from);
    if (!first.more) return front;
    front.isWhole = false;
    const level = levelOf(first.tickets.at(-1)?.id ?? '');
    const start = resumeAfter(first);
    const afterCursor = `${level}${gate.cursors.get(queue.name) ?? ''}.${afterAll}`;
    const turn = queue.hasUserLanes && afterCursor > start ? afterCursor : start;
    for (let [at, to] of [
      [turn, level + afterAll],
      [start, turn],
    ] as const) {
      while (at < to) {
        if (hasBest()) return front;
        const page = await seek(at, to);
        at = page.more ? resumeAfter(page) : to;
      }
    }
    if (eligible().length >= need) return front;
    from = level + afterAll;
  }
}

import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import type { Gate, GateWithPolicy } from '../gate/gate.ts';
import { queueOfKey } from '../gate/gate-policy.ts';
import { queuesToRefill, refillSize } from '../gate/gate-rules.ts';
import type { Standing } from '../tickets/line.ts';
import { Lines, standingOf } from '../tickets/lines.ts';
import { readTicketId, type Ticket, type TicketRef } from '../tickets/ticket.ts';
import { TicketScan } from '../tickets/ticket-scan.ts';
import { dropLapsedTickets } from './reclaim.ts';

export interface RefillRound {
  /** Whether it changed the gate, and so has the duty to see whether another round is needed. */
  progressed: boolean;
  /** Tickets that now have entries. The caller must pass them to `retireTickets`. */
  moved: TicketRef[];
  /** If its write lost to another, the keys that it would have moved. */
  missed?: string[];
}

/**
 * Moves the next tickets into a gate, in one write.
 *
 * The write fails if anyone has raised `seq` since the snapshot. Then there is nothing to retry: that
 * writer saw a later gate than this one, and has the duty to refill it. If that writer was this very
 * write's first try, or has died, a waiter will see the gate stand still and refill it.
 */
export async function refillOnce(
  stores: AdmissionStores,
  { gate, policy }: GateWithPolicy,
): Promise<RefillRound> {
  const need = refillSize(gate, policy);
  const queues = queuesToRefill(gate, policy);
  if (need <= 0 || queues.length === 0) return { progressed: false, moved: [] };

  const store = stores.ticketsOf(gate.name);
  const now = stores.clock.now();
  const earlier = [...gate.moved].flatMap((id) => {
    const queue = queueOfKey(policy, readTicketId(id).key);
    return queue ? [{ queue: queue.name, id }] : [];
  });
  const [undeleted, ...scans] = await settle([
    store.getMany(earlier),
    ...queues.map((queue) => new TicketScan(store, { gate, queue, need, now }).read()),
  ]);

  const standing = standingOf(gate);
  // A lease that is changing lanes may have two tickets for a moment.
  const waiting = new Map(scans.flatMap(({ live }) => live).map((ticket) => [ticket.key, ticket]));
  const joiners = new Lines(queues, standing, waiting.values()).take(need);
  const leaving = [...joiners, ...scans.flatMap(({ spare }) => spare)];
  if (leaving.length === 0) {
    return {
      progressed: await tidy(stores, gate, scans, undeleted.length === 0),
      moved: undeleted,
    };
  }

  const moved = [...undeleted, ...leaving];
  const ids = new Set(moved.map(({ id }) => id));
  const gone = countByQueue(leaving);
  const cursors = movedCursors(gate, scans, standing);
  const [refilled] = await settle([
    stores.gates.refill(gate, policy, { joiners, moved: ids, gone, cursors }),
    ...scans.map((scan) => dropLapsedTickets(stores, gate.name, scan.queue.name, scan.lapsed)),
  ]);
  if (refilled) return { progressed: true, moved };
  return { progressed: false, moved: [], missed: joiners.map(({ key }) => key) };
}

/** Deletes tickets that have entries. If an owner renewed one meanwhile, its entry gains that time. */
export async function retireTickets(
  { gates, watch, ticketsOf }: AdmissionStores,
  gate: string,
  moved: TicketRef[],
): Promise<void> {
  await settle(
    moved.map(async (ref) => {
      const ticket = await ticketsOf(gate).delete(ref);
      const entry = ticket && watch.recent(gate)?.byKey.get(ticket.key);
      if (entry && ticket.expiresAt > entry.expiresAt) {
        await gates.extend(gate, [{ ...entry, expiresAt: ticket.expiresAt }]);
      }
    }),
  );
}

/** With nobody to move, clears the way: drops lapsed tickets, and the counts of empty queues. */
async function tidy(
  stores: AdmissionStores,
  gate: Gate,
  scans: TicketScan[],
  movedAreGone: boolean,
): Promise<boolean> {
  await settle(
    scans.map(async (scan) => {
      const dropped = await dropLapsedTickets(stores, gate.name, scan.queue.name, scan.lapsed);
      const isEmpty = scan.isWhole && scan.live.length === 0 && dropped === scan.lapsed.length;
      if (isEmpty) await stores.gates.clearTickets(gate, scan.queue.name, movedAreGone);
    }),
  );
  return scans.some(({ lapsed }) => lapsed.length > 0);
}

function countByQueue(tickets: Ticket[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { queue } of tickets) counts.set(queue, (counts.get(queue) ?? 0) + 1);
  return counts;
}

/** Turns go on from the last one served. Without fair shares, it is the search for the oldest that goes on. */
function movedCursors(gate: Gate, scans: TicketScan[], standing: Standing): Map<string, string> {
  const cursors = new Map(standing.cursors);
  for (const { queue, readThrough } of scans) {
    if (queue.hasUserLanes && !queue.fairShare && readThrough) cursors.set(queue.name, readThrough);
  }
  return new Map([...cursors].filter(([name, cursor]) => cursor !== gate.cursors.get(name)));
}

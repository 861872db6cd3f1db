import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import type { Gate, GateWithPolicy } from '../gate/gate.ts';
import { queueOfKey } from '../gate/gate-policy.ts';
import { hasFreeSlot, queuesToRefill, refillSize } from '../gate/gate-rules.ts';
import type { Standing } from '../tickets/line.ts';
import { Lines, standingOf } from '../tickets/lines.ts';
import { readTicketId, type Ticket, type TicketRef } from '../tickets/ticket.ts';
import { pageSize, TicketScan } from '../tickets/ticket-scan.ts';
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
 * Reads the next tickets, and moves them into a gate.
 *
 * The write fails if anyone has raised `seq` since the snapshot. Then there is nothing to retry: that
 * writer saw a later gate than this one, and has the duty to refill it. Should nobody do so, because of
 * a crash or a lost reply, a waiter will see the gate stand still and refill it.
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
  // A short line with lanes is read whole, which also shows whether its moved tickets are gone.
  const shortLines = queues.filter(
    ({ name, hasUserLanes }) =>
      hasUserLanes && (gate.tickets.get(name) ?? 0) + gate.moved.size < pageSize,
  );
  const earlier = [...gate.moved].flatMap((id) => {
    const queue = queueOfKey(policy, readTicketId(id).key);
    return queue ? [{ id, queue: queue.name, isScanned: shortLines.includes(queue) }] : [];
  });
  const [found, ...scans] = await settle([
    store.getMany(earlier.filter(({ isScanned }) => !isScanned)),
    ...queues.map((queue) => new TicketScan(store, { gate, queue, need, now }).read()),
  ]);
  const undeleted = [
    ...found,
    ...earlier.filter(
      ({ id, queue, isScanned }) =>
        isScanned && scans.some((scan) => scan.queue.name === queue && scan.mayHave(id)),
    ),
  ];

  // A lease that is changing lanes may have two tickets for a moment.
  const waiting = new Map(scans.flatMap(({ live }) => live).map((ticket) => [ticket.key, ticket]));
  const spare = scans.flatMap((scan) => scan.spare);
  const first = planRefill({ gate, policy }, scans, { waiting, spare, undeleted });
  if (first.gone.size === 0) {
    return {
      progressed: await tidy(stores, gate, scans, undeleted.length === 0),
      moved: undeleted,
    };
  }
  const [refilled] = await settle([
    stores.gates.refill(gate, policy, first),
    ...scans.map((scan) => dropLapsedTickets(stores, gate.name, scan.queue.name, scan.lapsed)),
  ]);
  if (!refilled)
    return { progressed: false, moved: [], missed: first.joiners.map(({ key }) => key) };

  // Slots that were freed meanwhile need no second read, if the first saw every ticket that could take them.
  const sawAll = queuesToRefill(refilled, policy).every((queue) =>
    scans.some((scan) => scan.queue === queue && scan.isWhole),
  );
  if (!sawAll || !hasFreeSlot(refilled, policy)) return { progressed: true, moved: first.moved };
  for (const { key } of first.joiners) waiting.delete(key);
  const second = planRefill({ gate: refilled, policy }, scans, {
    waiting,
    spare: [],
    undeleted: first.moved,
  });
  const landed = second.joiners.length > 0 && (await stores.gates.refill(refilled, policy, second));
  return { progressed: true, moved: (landed ? second : first).moved };
}

/** Chooses who joins. `undeleted` are tickets that were moved earlier, and may still be there. */
function planRefill(
  { gate, policy }: GateWithPolicy,
  scans: TicketScan[],
  {
    waiting,
    spare,
    undeleted,
  }: { waiting: Map<string, Ticket>; spare: Ticket[]; undeleted: TicketRef[] },
) {
  const standing = standingOf(gate);
  const joiners = new Lines(policy.queues, standing, waiting.values()).take(
    refillSize(gate, policy),
  );
  const leaving = [...joiners, ...spare];
  return {
    joiners,
    moved: [...undeleted, ...leaving],
    gone: countByQueue(leaving),
    cursors: movedCursors(gate, scans, standing),
  };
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

/**
 * The cursors that a refill has moved. With fair shares, a queue's is the user who was served last.
 * Without, it is the user at whom the search for the oldest ticket stopped.
 */
function movedCursors(gate: Gate, scans: TicketScan[], standing: Standing): Map<string, string> {
  const cursors = new Map(standing.cursors);
  for (const { queue, readThrough } of scans) {
    if (queue.hasUserLanes && !queue.fairShare && readThrough) cursors.set(queue.name, readThrough);
  }
  return new Map([...cursors].filter(([name, cursor]) => cursor !== gate.cursors.get(name)));
}

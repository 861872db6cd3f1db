import { chunks } from '../core/chunks.ts';
import { sleep } from '../core/clock.ts';
import { mapLimited } from '../core/map-limited.ts';
import type { AdmissionStores } from './admission-stores.ts';
import { type Gate, hasLapsed } from './gate.ts';
import type { GateKeeper } from './gate-keeper.ts';
import { gatePolicies, type QueuePolicy } from './gate-policy.ts';
import { gateNameOf } from './lease-id.ts';
import type { Recorded } from './lease-records.ts';
import { statusOf } from './queue-status.ts';
import { dropTickets, endLapsed } from './reclaim.ts';
import { retireTickets } from './refill.ts';
import { ticketRef } from './ticket.ts';

const atOnce = 16;

/** Longer than a call can last, so a lease this old is not one that is still finding its place. */
const settledAfterMs = 60_000;
const secondLookAfterMs = 1000;

/** Does for every gate what requests do for the gates that they touch, and records its totals. */
export async function sweepGates(stores: AdmissionStores, keeper: GateKeeper) {
  const { config, gates, watch, metrics, clock } = stores;
  const existing = await gates.readMany([...gatePolicies(await config.reload()).keys()]);
  const counts = { entriesReclaimed: 0, ticketsDropped: 0 };
  await mapLimited(existing, atOnce, async (read) => {
    watch.show(read);
    const { gate, policy } = await keeper.governed(read.name);
    counts.entriesReclaimed += gate.entries.filter((entry) => hasLapsed(entry, clock.now())).length;
    for (const queue of policy.queues) {
      const dropped = await sweepTickets(stores, gate, queue);
      counts.ticketsDropped += dropped;
    }
    await keeper.reclaim(gate);
    await keeper.refill(gate.name);
    for (const queue of policy.queues) {
      const status = await statusOf(stores, watch.newest(gate), policy, queue);
      metrics.record('Running', status.running, queue.name);
      metrics.record('Queued', status.queued, queue.name);
      metrics.record('OldestWait', status.paused ? 0 : status.oldestWaitMs, queue.name);
    }
  });
  return counts;
}

/** Looks for tickets even where the gate has no mark, since a crash may have come between the two. */
async function sweepTickets(
  stores: AdmissionStores,
  gate: Gate,
  queue: QueuePolicy,
): Promise<number> {
  const { gates, clock } = stores;
  let [live, dropped] = [0, 0];
  for await (const page of stores.ticketsOf(gate.name).all(queue.name)) {
    const now = clock.now();
    await retireTickets(
      stores,
      gate.name,
      page.filter(({ id }) => gate.moved.has(id)),
    );
    const waiting = page.filter(({ id }) => !gate.moved.has(id));
    const lapsed = waiting.filter((ticket) => hasLapsed(ticket, now));
    live += waiting.length - lapsed.length;
    for (const some of chunks(lapsed, 100)) dropped += await dropTickets(stores, gate.name, some);
  }
  const counted = gate.tickets.get(queue.name);
  if (live === 0 && counted !== undefined) await gates.unmark(gate, queue.name, false);
  else if (live !== (counted ?? 0)) await gates.recount(gate.name, queue.name, live);
  return dropped;
}

/** Ends the records of leases that have neither an entry nor a ticket. */
export async function sweepRecords(stores: AdmissionStores) {
  const { records, clock } = stores;
  const now = clock.now();
  let recordsEnded = 0;
  for await (const open of records.open(now - settledAfterMs)) {
    const suspects = await placeless(stores, open);
    if (suspects.length === 0) continue;
    // A waiter that is changing lanes has no place for a moment, and then has another ticket.
    await sleep(clock, secondLookAfterMs);
    const latest = await records.getMany(suspects.map(({ ref }) => ref));
    const lost = await placeless(
      stores,
      latest.filter((recorded) => recorded !== undefined),
    );
    await mapLimited(lost, 4 * atOnce, (recorded) => endLapsed(stores, recorded, now));
    recordsEnded += lost.length;
  }
  return { recordsEnded };
}

async function placeless(stores: AdmissionStores, leases: Recorded[]): Promise<Recorded[]> {
  const names = new Set(leases.map(({ ref }) => gateNameOf(ref)));
  const inGate = (name: string) => leases.filter(({ ref }) => gateNameOf(ref) === name);
  return (
    await mapLimited(names, atOnce, (name) => withoutPlace(stores, name, inGate(name)))
  ).flat();
}

/** The gate is read on both sides of the tickets, since a lease can move either way between them. */
async function withoutPlace(
  stores: AdmissionStores,
  name: string,
  leases: Recorded[],
): Promise<Recorded[]> {
  const before = await stores.gates.read(name);
  const outside = leases.filter(({ key }) => !before?.byKey.has(key));
  if (outside.length === 0) return [];
  const tickets = await stores.ticketsOf(name).getMany(outside.map(ticketRef));
  const ticketed = new Set(tickets.map(({ key }) => key));
  const after = await stores.gates.read(name);
  return outside.filter(({ key }) => !ticketed.has(key) && !after?.byKey.has(key));
}

import { chunks } from '../../core/chunks.ts';
import { sleep } from '../../core/clock.ts';
import { mapLimited } from '../../core/map-limited.ts';
import { gateNameOf } from '../../jobs/lease-id.ts';
import { passOverNewer } from '../../platform/stored-format.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { type Gate, hasLapsed } from '../gate/gate.ts';
import { gateKey } from '../gate/gate-item.ts';
import { gatePolicies, type QueuePolicy } from '../gate/gate-policy.ts';
import { byGate, type Recorded } from '../records/lease-records.ts';
import { arrivalTime, ticketRef } from '../tickets/ticket.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import { dropLapsedTickets, endLapsed, mendCount } from '../upkeep/reclaim.ts';
import { retireTickets } from '../upkeep/refill.ts';
import { statusOf } from './queue-status.ts';

const atOnce = 16;

/** Longer than a call can last, so a lease this old is not one that is still finding its place. */
const settledAfterMs = 60_000;
const secondLookAfterMs = 1000;

/** A batch reads each of its gates once, and waits for at most one second look. */
const recordsInBatch = 5000;

/** Does for every gate what requests do for the gates that they touch, and records its totals. */
export async function sweepGates(stores: AdmissionStores, keeper: GateKeeper) {
  const { config, gates, watch, metrics, clock } = stores;
  const passOver = passOverNewer(stores.log);
  const existing = await gates.readMany([...gatePolicies(await config.reload()).keys()], passOver);
  const counts = { entriesReclaimed: 0, ticketsDropped: 0 };
  async function sweepGate(read: Gate) {
    watch.show(read);
    const { gate, policy } = await keeper.withPolicy(read.name);
    counts.entriesReclaimed += gate.entries.filter((entry) => hasLapsed(entry, clock.now())).length;
    const oldestArrivals = new Map<QueuePolicy, number>();
    for (const queue of policy.queues) {
      const swept = await sweepTickets(stores, gate, queue).catch(passOver);
      counts.ticketsDropped += swept?.dropped ?? 0;
      if (swept) oldestArrivals.set(queue, swept.oldestAt);
    }
    await keeper.reclaim(gate);
    await keeper.refill(gate.name);
    for (const [queue, oldestAt] of oldestArrivals) {
      const status = await statusOf(stores, watch.newest(gate), policy, queue);
      // CloudWatch charges for each hour in which a metric is written.
      if (status.running + status.queued === 0) continue;
      metrics.record('Running', status.running, queue.name);
      metrics.record('Queued', status.queued, queue.name);
      // A status sees only the front of the line, and a starved waiter is at its back.
      const oldestWaitMs = Math.max(status.oldestWaitMs, clock.now() - oldestAt);
      metrics.record('OldestWait', status.paused ? 0 : oldestWaitMs, queue.name);
    }
  }
  await mapLimited(existing, atOnce, (read) => sweepGate(read).catch(passOver));
  return counts;
}

/** Looks for tickets even where the gate counts none, since a crash may have kept one from being announced. */
async function sweepTickets(
  stores: AdmissionStores,
  gate: Gate,
  queue: QueuePolicy,
): Promise<{ dropped: number; oldestAt: number }> {
  const { clock } = stores;
  let [seen, dropped, oldestAt] = [0, 0, Infinity];
  for await (const page of stores.ticketsOf(gate.name).all(queue.name)) {
    const now = clock.now();
    await retireTickets(
      stores,
      gate.name,
      page.filter(({ id }) => gate.moved.has(id)),
    );
    const waiting = page.filter(({ id }) => !gate.moved.has(id));
    const lapsed = waiting.filter((ticket) => hasLapsed(ticket, now));
    seen += waiting.length;
    const arrivals = waiting.flatMap((ticket) =>
      hasLapsed(ticket, now) ? [] : arrivalTime(ticket.rank),
    );
    oldestAt = Math.min(oldestAt, ...arrivals);
    for (const some of chunks(lapsed, 100)) {
      dropped += await dropLapsedTickets(stores, gate.name, queue.name, some);
    }
  }
  // A ticket that looked lapsed, and was not dropped, has been renewed since.
  await mendCount(stores, gate, queue.name, { live: seen - dropped, dropped });
  return { dropped, oldestAt };
}

/** Ends the records of leases that have neither an entry nor a ticket. */
export async function sweepRecords(stores: AdmissionStores) {
  const now = stores.clock.now();
  let recordsEnded = 0;
  let batch: Recorded[] = [];
  for await (const page of stores.records.open(now - settledAfterMs)) {
    batch.push(...page);
    if (batch.length < recordsInBatch) continue;
    recordsEnded += await endPlaceless(stores, batch, now);
    batch = [];
  }
  return { recordsEnded: recordsEnded + (await endPlaceless(stores, batch, now)) };
}

async function endPlaceless(stores: AdmissionStores, open: Recorded[], now: number) {
  const suspects = await placeless(stores, open);
  if (suspects.length === 0) return 0;
  // A waiter that is changing lanes has no place for a moment, and then has another ticket.
  await sleep(stores.clock, secondLookAfterMs);
  const latest = await stores.records.getMany(suspects.map(({ ref }) => ref));
  const stillOpen = latest.flatMap((recorded) =>
    recorded && !recorded.lease.ending ? recorded : [],
  );
  const lost = await placeless(stores, stillOpen);
  await mapLimited(lost, atOnce, (recorded) => endLapsed(stores, recorded, now));
  return lost.length;
}

/** Gates are read on both sides of the tickets, since a lease can move either way between them. */
async function placeless(stores: AdmissionStores, leases: Recorded[]): Promise<Recorded[]> {
  const own = leases.filter(({ lease }) => !lease.gateway);
  const lost = await withoutEntry(
    stores,
    await withoutTicket(stores, await withoutEntry(stores, own)),
  );
  return [
    ...lost,
    ...(await withoutGateway(
      stores,
      leases.filter(({ lease }) => lease.gateway),
    )),
  ];
}

/** A query on a kept slot has no place of its own. Its record is its gateway's to end, while that lives. */
async function withoutGateway({ gateways, clock }: AdmissionStores, leases: Recorded[]) {
  const live = leases.length > 0 ? await gateways.live(clock.now()) : [];
  return leases.filter(({ lease }) => !live.some(({ gateway }) => gateway === lease.gateway));
}

/** A lease may have its place in an item of a newer format, so it is then taken to have one. */
async function withoutEntry({ gates }: AdmissionStores, leases: Recorded[]): Promise<Recorded[]> {
  const newer = new Set<string>();
  const names = [...byGate(leases).keys()];
  const read = await gates.readMany(names, ({ partition }) => newer.add(partition));
  const byName = new Map(read.map((gate) => [gate.name, gate]));
  return leases.filter(({ ref, key }) => {
    const name = gateNameOf(ref);
    return !newer.has(gateKey(name).pk) && !byName.get(name)?.byKey.has(key);
  });
}

async function withoutTicket(stores: AdmissionStores, leases: Recorded[]): Promise<Recorded[]> {
  const missing = await mapLimited(byGate(leases), atOnce, async ([name, inGate]) => {
    const tickets = await stores
      .ticketsOf(name)
      .getMany(inGate.map(ticketRef))
      .catch(passOverNewer(stores.log));
    if (!tickets) return [];
    const ticketed = new Set(tickets.map(({ key }) => key));
    return inGate.filter(({ key }) => !ticketed.has(key));
  });
  return missing.flat();
}

import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { type Gate, hasLapsed } from '../gate/gate.ts';
import { inWrites } from '../gate/gate-store.ts';
import type { Recorded } from '../records/lease-records.ts';
import { lapseCode } from '../records/lease-terms.ts';
import type { Ticket } from '../tickets/ticket.ts';

/** Takes lapsed entries out, and ends the records of those that it took. Returns how many it saw. */
export async function reclaimEntries(stores: AdmissionStores, gate: Gate): Promise<number> {
  const { gates, records, clock } = stores;
  const now = clock.now();
  const lapsed = gate.entries.filter((entry) => hasLapsed(entry, now));
  for (const entries of inWrites(lapsed)) {
    if (await gates.removeUnchanged(gate.name, entries)) {
      await settle(
        entries.map(async ({ key, expiresAt }) =>
          endLapsed(stores, await records.ofEntry(gate.name, key), expiresAt),
        ),
      );
    } else {
      await gates.read(gate.name);
    }
  }
  return lapsed.length;
}

/** Deletes those of a queue's tickets that have lapsed, and ends their records. Returns how many. */
export async function dropLapsedTickets(
  stores: AdmissionStores,
  gate: string,
  queue: string,
  tickets: Ticket[],
): Promise<number> {
  const [store, now] = [stores.ticketsOf(gate), stores.clock.now()];
  const lapsed = tickets.filter((ticket) => hasLapsed(ticket, now));
  const wasDeleted = await settle(lapsed.map((ticket) => store.deleteUnchanged(ticket)));
  const dropped = lapsed.filter((_, index) => wasDeleted[index]);
  if (dropped.length === 0) return 0;
  const recorded = await stores.records.ofTickets(gate, dropped);
  await settle(
    dropped.map(({ expiresAt }, index) => endLapsed(stores, recorded[index], expiresAt)),
  );
  await stores.gates.discount(gate, queue, dropped.length);
  return dropped.length;
}

/** For a caller that has read all of a queue's tickets since the snapshot, and dropped the lapsed. */
export async function mendCount(
  { gates }: AdmissionStores,
  gate: Gate,
  queue: string,
  { live, dropped }: { live: number; dropped: number },
): Promise<void> {
  const counted = gate.tickets.get(queue);
  const tickets = new Map(counted === undefined ? [] : [[queue, counted - dropped]]);
  if (live === 0 && counted !== undefined) await gates.clearTickets(gate, queue, false);
  else if (live !== (tickets.get(queue) ?? 0))
    await gates.recount({ ...gate, tickets }, queue, live);
}

export async function endLapsed(
  { records }: AdmissionStores,
  recorded: Recorded | undefined,
  expiresAt: number,
): Promise<void> {
  if (!recorded || recorded.lease.ending) return;
  const ending = { at: expiresAt, code: lapseCode(recorded.lease, expiresAt) };
  await records.end(recorded.ref, recorded.user, ending);
}

import { chunks } from '../../core/chunks.ts';
import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { type Gate, hasLapsed } from '../gate/gate.ts';
import { maxEntriesInWrite } from '../gate/gate-store.ts';
import type { Recorded } from '../records/lease-records.ts';
import { lapseCode } from '../records/lease-terms.ts';
import type { Ticket } from '../tickets/ticket.ts';

/** Takes lapsed entries out, and ends the records of those that it took. Returns how many it saw. */
export async function reclaimEntries(stores: AdmissionStores, gate: Gate): Promise<number> {
  const { gates, records, clock } = stores;
  const now = clock.now();
  const lapsed = gate.entries.filter((entry) => hasLapsed(entry, now));
  for (const entries of chunks(lapsed, maxEntriesInWrite)) {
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

/** Deletes lapsed tickets, and ends the records of those that it deleted. Returns how many. */
export async function dropTickets(
  stores: AdmissionStores,
  gate: string,
  lapsed: Ticket[],
): Promise<number> {
  const store = stores.ticketsOf(gate);
  const wasDeleted = await settle(lapsed.map((ticket) => store.deleteUnchanged(ticket)));
  const dropped = lapsed.filter((_, index) => wasDeleted[index]);
  const recorded = await stores.records.ofTickets(gate, dropped);
  await settle(
    dropped.map(({ expiresAt }, index) => endLapsed(stores, recorded[index], expiresAt)),
  );
  return dropped.length;
}

/** Drops those of a queue's first tickets that have lapsed, and takes them off its count. */
export async function dropLapsedAtFront(
  stores: AdmissionStores,
  gate: string,
  queue: string,
  tickets: Ticket[],
): Promise<number> {
  const now = stores.clock.now();
  const dropped = await dropTickets(
    stores,
    gate,
    tickets.filter((ticket) => hasLapsed(ticket, now)),
  );
  if (dropped > 0) await stores.gates.discount(gate, queue, dropped);
  return dropped;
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

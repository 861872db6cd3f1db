import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { tooContended } from '../contention.ts';
import { demandOf } from '../gate/entry-key.ts';
import {
  type Entry,
  type Gate,
  type GateWithPolicy,
  holdersOf,
  holds,
  obeys,
} from '../gate/gate.ts';
import type { GateContents } from '../gate/gate-item.ts';
import { type GatePolicy, policyOfGate, queueOfKey } from '../gate/gate-policy.ts';
import { Tally } from '../gate/tally.ts';
import { waiterExpiry } from '../records/lease-terms.ts';
import { type Ticket, ticketFor } from '../tickets/ticket.ts';
import { retireTickets } from './refill.ts';

const maxTries = 30;

const emptyGate: GateContents = {
  version: 1,
  entries: [],
  holders: 0,
  seq: 1,
  departures: 0,
  tickets: new Map(),
  ticketsEverFiled: new Map(),
  moved: new Set(),
  stored: {},
};

/**
 * Creates a gate, or brings it in line with the configuration, of `minRevision` at least.
 *
 * A busy gate is first frozen, so that entries can only leave. Then it is rewritten whole, on condition
 * that nothing has changed, which must come true before long. Holders stay holders. Waiters that the
 * new policy would not have let join become tickets, at their old rank. Whoever finds a gate frozen
 * finishes the job. The caller must then see to a refill.
 */
export async function upgradeGate(
  stores: AdmissionStores,
  name: string,
  minRevision = 0,
): Promise<GateWithPolicy> {
  const { config, gates } = stores;
  const filed = new Map<string, Ticket>();
  for (let tries = 0; tries < maxTries; tries++) {
    const seen = await gates.read(name);
    const state = await config.atLeast(
      Math.max(minRevision, seen?.upgradingTo ?? seen?.revision ?? 0),
    );
    const policy = policyOfGate(state, name);
    const idle = await upgradeIfIdle(stores, seen, policy, minRevision);
    if (idle) {
      await retireNeedless(stores, idle, [...filed.values()]);
      return { gate: idle, policy };
    }
    const isFrozen = seen?.upgradingTo === policy.revision;
    const frozen = isFrozen ? seen : seen && (await gates.freeze(name, policy.revision));
    const contents = frozen && (await underPolicy(stores, frozen, policy, filed));
    const gate = contents && (await gates.rewrite(contents, policy));
    if (gate) return { gate, policy };
  }
  throw tooContended(name);
}

/**
 * Another call finished the upgrade, and knew nothing of this one's tickets. One whose waiter got a
 * slot in between would stand in line for nobody, and then take a slot until it expired.
 */
async function retireNeedless(stores: AdmissionStores, gate: Gate, filed: Ticket[]): Promise<void> {
  if (filed.length === 0) return;
  const records = await stores.records.ofTickets(gate.name, filed);
  const needless = filed.filter(({ key }, index) => {
    const entry = gate.byKey.get(key);
    return entry ? holds(gate, entry) : records[index]?.lease.ending !== undefined;
  });
  await retireTickets(stores, gate.name, needless);
}

/** Upgrades a gate in which nobody waits, in at most one write. `undefined` means that it takes more. */
export async function upgradeIfIdle(
  { gates }: AdmissionStores,
  seen: Gate | undefined,
  policy: GatePolicy,
  minRevision: number,
): Promise<Gate | undefined> {
  if (!seen) return gates.rewrite(emptyGate, policy);
  if (obeys(seen, policy) && seen.revision >= minRevision) return seen;
  const isIdle = seen.holders === seen.entries.length && seen.upgradingTo === undefined;
  if (!isIdle || seen.revision > policy.revision) return undefined;
  return gates.rewrite({ ...seen, version: seen.version + 1, seq: seen.seq + 1 }, policy);
}

/** The gate's next contents. `filed` holds the tickets that this and earlier tries have put, by key. */
async function underPolicy(
  stores: AdmissionStores,
  gate: Gate,
  policy: GatePolicy,
  filed: Map<string, Ticket>,
): Promise<GateContents> {
  const misfits = misfitsOf(gate, policy);
  await settle(
    [...misfits]
      .filter(({ key }) => !filed.has(key))
      .map(async (entry) => {
        const ticket = await fileTicket(stores, gate, entry);
        if (ticket) filed.set(entry.key, ticket);
      }),
  );
  const [tickets, ticketsEverFiled, moved] = [
    new Map(gate.tickets),
    new Map(gate.ticketsEverFiled),
    new Set(gate.moved),
  ];
  for (const { key, id, queue } of filed.values()) {
    const entry = gate.byKey.get(key);
    if (entry && misfits.has(entry)) {
      moved.delete(id);
      tickets.set(queue, (tickets.get(queue) ?? 0) + 1);
      ticketsEverFiled.set(queue, (ticketsEverFiled.get(queue) ?? 0) + 1);
    } else {
      moved.add(id);
    }
  }
  const entries = gate.entries.filter((entry) => !misfits.has(entry));
  return {
    ...gate,
    version: gate.version + 1,
    seq: gate.seq + 1,
    entries,
    tickets,
    ticketsEverFiled,
    moved,
  };
}

function misfitsOf(gate: Gate, policy: GatePolicy): Set<Entry> {
  const tally = Tally.of(holdersOf(gate));
  const misfits = new Set<Entry>();
  let room = policy.slots + policy.lookahead - (gate.entries[gate.holders - 1]?.through ?? 0);
  for (const entry of gate.entries.slice(gate.holders)) {
    const [queue, demand] = [queueOfKey(policy, entry.key), demandOf(entry.key)];
    if (queue && room > 0 && tally.isOpenTo(queue, demand)) {
      tally.add(queue, demand.user, demand.slots);
      room -= demand.slots;
    } else misfits.add(entry);
  }
  return misfits;
}

async function fileTicket(
  { records, ticketsOf, clock }: AdmissionStores,
  gate: Gate,
  entry: Entry,
): Promise<Ticket | undefined> {
  const recorded = await records.ofEntry(gate.name, entry.key);
  if (!recorded || recorded.lease.ending) return undefined;
  const expiresAt = Math.min(entry.expiresAt, waiterExpiry(recorded.lease, clock.now()));
  const ticket = ticketFor(recorded, expiresAt, 0);
  await ticketsOf(gate.name).put(ticket);
  return ticket;
}

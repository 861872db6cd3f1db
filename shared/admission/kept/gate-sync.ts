import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { tooContended } from '../contention.ts';
import { userTagOf } from '../gate/entry-key.ts';
import type { Gate, GateWithPolicy } from '../gate/gate.ts';
import { queueOfKey } from '../gate/gate-policy.ts';
import { admits, hasFreeSlot, queuesToRefill } from '../gate/gate-rules.ts';
import { inWrites, maxKeysInWrite } from '../gate/gate-store.ts';
import { Tally } from '../gate/tally.ts';
import type { Ticket } from '../tickets/ticket.ts';
import { TicketScan } from '../tickets/ticket-scan.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import type { KeptClass } from './kept-class.ts';
import { gatewayOf, slotOf } from './slot-key.ts';

/** What one call asks of one gate. */
export interface GateRequest {
  name: string;
  gateway: string;
  nextSlot: number;
  ttlMs: number;
  classes: KeptClass[];
}

/** A gate after a call, with the first of its tickets. */
export interface SyncedGate extends GateWithPolicy {
  front: Ticket[];
}

const maxTries = 3;
const ticketsSeenInQueue = 25;

/**
 * Makes a gate agree with the slots that a gateway lists: it gives back, renews and asks.
 *
 * A gateway never uses a number twice, and never lists a slot again once it has left it out. So a slot
 * below `nextSlot` that is not listed has been given up for good, however late this call arrives.
 */
export class GateSync {
  readonly #stores: AdmissionStores;
  readonly #keeper: GateKeeper;
  readonly #request: GateRequest;
  readonly #listed: Set<string>;

  constructor(stores: AdmissionStores, keeper: GateKeeper, request: GateRequest) {
    this.#stores = stores;
    this.#keeper = keeper;
    this.#request = request;
    this.#listed = new Set(request.classes.flatMap(({ keys }) => [...keys]));
  }

  async run(): Promise<SyncedGate> {
    const { name } = this.#request;
    await this.#withdrawAsks();
    const [ticketed] = await settle([this.#renewTickets(), this.#giveBack(), this.#renewEntries()]);
    await this.#keeper.reclaim((await this.#latest()).gate);
    await this.#keeper.refill(name);
    await this.#placeAsks(ticketed);
    const seen = await this.#latest();
    return { ...seen, front: await this.#readFront(seen) };
  }

  #latest(): Promise<GateWithPolicy> {
    return this.#keeper.withPolicy(this.#request.name);
  }

  /** A ticket that a refill takes first becomes an entry that is not listed, and is given back. */
  async #withdrawAsks(): Promise<void> {
    const { gates, ticketsOf } = this.#stores;
    const { name, classes } = this.#request;
    const gate = await gates.read(name);
    await settle(
      classes.map(async (kept) => {
        const tickets = kept.request.withdrawn
          .map((ask) => kept.ticketOf(ask))
          .filter(({ key, queue }) => gate?.tickets.has(queue) && !gate.byKey.has(key));
        const deleted = await settle(tickets.map((ticket) => ticketsOf(name).delete(ticket)));
        const count = deleted.filter(Boolean).length;
        if (count > 0) await gates.discount(name, kept.queue.name, count);
        if (tickets.length > 0) await gates.fence(name, {});
      }),
    );
  }

  async #giveBack(): Promise<void> {
    const { gates } = this.#stores;
    const { name, gateway, nextSlot } = this.#request;
    const isGivenUp = (key: string) =>
      gatewayOf(key) === gateway && slotOf(key) < nextSlot && !this.#listed.has(key);
    for (let tries = 0; tries < maxTries; tries++) {
      const givenUp = (await this.#latest()).gate.entries.filter(({ key }) => isGivenUp(key));
      const written = await settle(
        inWrites(givenUp).map((some) => gates.removeUnchanged(name, some)),
      );
      if (written.every(Boolean)) return;
      await gates.read(name);
    }
    throw tooContended(name);
  }

  /** Once one is due, all are renewed, so that they fall due together. */
  async #renewEntries(): Promise<void> {
    const { gates } = this.#stores;
    const { name } = this.#request;
    const own = (await this.#latest()).gate.entries.filter(({ key }) => this.#listed.has(key));
    if (!own.some((entry) => this.#isDue(entry))) return;
    const expiresAt = this.#expiry();
    const renewed = own.flatMap((e) => (e.expiresAt < expiresAt ? { ...e, expiresAt } : []));
    const written = await settle(inWrites(renewed).map((some) => gates.extend(name, some)));
    if (!written.every(Boolean)) await gates.read(name);
  }

  /** Returns the keys of the asks that have a ticket which the gate knows of. */
  async #renewTickets(): Promise<Set<string>> {
    const { name, classes } = this.#request;
    const store = this.#stores.ticketsOf(name);
    const { gate } = await this.#latest();
    const outside = (isPlaced: boolean) =>
      classes
        .flatMap((kept) =>
          kept.request.asks.flatMap((ask) =>
            !!ask.isPlaced === isPlaced ? kept.ticketOf(ask) : [],
          ),
        )
        .filter(({ key, queue }) => gate.tickets.has(queue) && !gate.byKey.has(key));
    const found = (await store.getMany(outside(false))).filter(({ id }) => !gate.moved.has(id));
    const due = found.filter((ticket) => this.#isDue(ticket));
    await settle(due.map((ticket) => store.renew({ ...ticket, expiresAt: this.#expiry() })));
    return new Set([...found, ...outside(true)].map(({ key }) => key));
  }

  /** Asks join the gate while it admits newcomers, and are filed as tickets once it does not. */
  async #placeAsks(ticketed: Set<string>): Promise<void> {
    const { gates } = this.#stores;
    const { name } = this.#request;
    for (let failures = 0; failures < maxTries; ) {
      const { gate, policy } = await this.#latest();
      const joiners = this.#joiners({ gate, policy }, ticketed);
      if (joiners.length === 0) break;
      if (await gates.join(gate, policy, joiners)) continue;
      failures++;
      await gates.read(name);
    }
    const { gate } = await this.#latest();
    await settle(this.#request.classes.map((kept) => this.#fileTickets(gate, kept, ticketed)));
    // A join fails any refill that is under way, and so takes over its duty.
    await this.#keeper.refill(name);
  }

  #joiners({ gate, policy }: GateWithPolicy, ticketed: Set<string>) {
    const { classes } = this.#request;
    const asks = classes
      .flatMap((kept) => kept.request.asks.map((ask) => kept.ticketOf(ask)))
      .sort((a, b) => b.priority - a.priority || (a.rank < b.rank ? -1 : 1))
      .map(({ key }) => ({ key, mayWait: true }));
    const spares = classes.flatMap((kept) =>
      kept.request.spares.map((slot) => ({ key: kept.keyOf(slot), mayWait: false })),
    );
    const wanted = [...asks, ...spares].filter(
      ({ key }) => !gate.byKey.has(key) && !ticketed.has(key),
    );
    if (wanted.length === 0) return [];
    const after = { taken: gate.taken, tally: Tally.of(gate.entries), tickets: gate.tickets };
    const joiners = [];
    for (const { key, mayWait } of wanted) {
      const [queue, user] = [queueOfKey(policy, key), userTagOf(key)];
      if (!queue || !admits(after, policy, queue, { user, slots: 1 })) continue;
      if (!mayWait && !hasFreeSlot(after, policy)) continue;
      after.taken++;
      after.tally.add(queue, user, 1);
      if (joiners.push({ key, expiresAt: this.#expiry() }) === maxKeysInWrite) break;
    }
    return joiners;
  }

  async #fileTickets(gate: Gate, kept: KeptClass, ticketed: Set<string>): Promise<void> {
    const { ticketsOf } = this.#stores;
    const queue = kept.queue.name;
    const filedBefore = gate.ticketsEverFiled.get(queue) ?? 0;
    const tickets = kept.request.asks
      .filter(({ slot }) => !gate.byKey.has(kept.keyOf(slot)) && !ticketed.has(kept.keyOf(slot)))
      .map((ask, index) => kept.ticketOf(ask, this.#expiry(), filedBefore + index + 1));
    if (tickets.length === 0) return;
    await settle(tickets.map((ticket) => ticketsOf(gate.name).put(ticket)));
    const ids = tickets.map(({ id }) => id);
    await this.#keeper.announce(gate.name, queue, ids);
  }

  /** The tickets that would be next, if this gateway has a slot that they might want. */
  async #readFront({ gate, policy }: GateWithPolicy): Promise<Ticket[]> {
    const others = gate.entries.filter(({ key }) => !this.#listed.has(key));
    const own = gate.entries.length - others.length;
    if (gate.tickets.size === 0 || own === 0) return [];
    const without = { taken: gate.taken - own, tally: Tally.of(others), tickets: gate.tickets };
    const store = this.#stores.ticketsOf(gate.name);
    const now = this.#stores.clock.now();
    const scans = await settle(
      queuesToRefill(without, policy).map((queue) =>
        new TicketScan(store, { gate, queue, need: ticketsSeenInQueue, now }).read(),
      ),
    );
    return scans.flatMap(({ live }) => live);
  }

  #isDue({ expiresAt }: { expiresAt: number }): boolean {
    return expiresAt - this.#stores.clock.now() <= (this.#request.ttlMs * 2) / 3;
  }

  #expiry(): number {
    return this.#stores.clock.now() + this.#request.ttlMs;
  }
}

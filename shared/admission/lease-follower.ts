import { chunks } from '../core/chunks.ts';
import { settle } from '../core/settle.ts';
import type { LeaseEnding } from '../jobs/job.ts';
import type { AdmissionStores } from './admission-stores.ts';
import { tooContended } from './contention.ts';
import { userTagOf } from './entry-key.ts';
import {
  type Entry,
  type Gate,
  hasFreeSlot,
  hasLapsed,
  holds,
  isBeingRefilled,
  tallyOf,
  waitersIn,
} from './gate.ts';
import type { GateKeeper } from './gate-keeper.ts';
import { queueOfKey } from './gate-policy.ts';
import { maxEntriesInWrite } from './gate-store.ts';
import type { Recorded } from './lease-records.ts';
import { type Followed, nextStep, type Step } from './lease-step.ts';
import { lapseCode, queueDeadline, waiterExpiry } from './lease-terms.ts';
import { type Ticket, ticketFor, ticketRef } from './ticket.ts';
import type { Governed } from './upgrade-gate.ts';
import { withdraw } from './withdraw.ts';

const maxRounds = 24;
const stuckAfterMs = 100;

/** A ticket's number is a guess until the gate answers. It is stored again if it was this far out. */
const numberTolerance = 32;

/** Carries out the steps that bring leases up to date. `nextStep` decides what those are. */
export class LeaseFollower {
  readonly #stores: AdmissionStores;
  readonly #keeper: GateKeeper;

  constructor(stores: AdmissionStores, keeper: GateKeeper) {
    this.#stores = stores;
    this.#keeper = keeper;
  }

  /**
   * Takes steps until each of one gate's leases can be reported, and returns the gate to report from.
   * It starts from the latest snapshot that this process has seen. With nothing to do, it does no I/O.
   */
  async follow(name: string, leases: Followed[], isFirstLook: boolean): Promise<Governed> {
    const wereOpen = leases.filter(({ lease }) => !lease.ending);
    // A free slot nearly always means that a refill is under way, and held calls would only get in its way.
    const mayRefill = isFirstLook || this.#stores.watch.sameSeqForMs(name) >= stuckAfterMs;
    await this.#tend(await this.#keeper.governed(name), wereOpen, mayRefill);
    for (let rounds = 0; rounds < maxRounds; rounds++) {
      const governed = await this.#keeper.governed(name);
      const now = this.#stores.clock.now();
      const steps = wereOpen.flatMap((followed) => {
        if (governed.gate.byKey.has(followed.key)) foundInGate(followed);
        const step = followed.lease.ending ? undefined : nextStep(followed, governed, now);
        return step ? [{ followed, step }] : [];
      });
      if (steps.length === 0) return governed;
      await this.#take(governed, steps);
    }
    throw tooContended(name);
  }

  /** Reads records again, to learn of a release or a revocation. Such a lease gives up its place. */
  async reread(leases: Followed[]): Promise<void> {
    const latest = await this.#stores.records.getMany(leases.map(({ ref }) => ref));
    await settle(
      leases.map(async (followed, index) => {
        const lost = { at: this.#stores.clock.now(), code: 'lease-expired' } as const;
        followed.lease = latest[index]?.lease ?? { ...followed.lease, ending: lost };
        const isPlaced = followed.outside !== 'surely-nowhere';
        if (followed.lease.ending && isPlaced) await withdraw(this.#stores, this.#keeper, followed);
      }),
    );
  }

  /** Whoever waits, or has let its entry lapse, clears the way. A holder has no reason to. */
  async #tend({ gate, policy }: Governed, leases: Followed[], mayRefill: boolean): Promise<void> {
    const now = this.#stores.clock.now();
    const waiting = leases.filter(({ key }) => {
      const entry = gate.byKey.get(key);
      return !entry || !holds(gate, entry) || hasLapsed(entry, now);
    });
    if (waiting.length > 0) await this.#keeper.reclaim(gate);
    const couldRun = waiting.some(({ key, arrival }) => {
      const queue = queueOfKey(policy, key);
      return (
        arrival !== 'seeking' &&
        queue !== undefined &&
        tallyOf(gate).isOpenTo(queue, userTagOf(key))
      );
    });
    if (mayRefill && couldRun && hasFreeSlot(gate, policy)) {
      await this.#keeper.refill(
        gate.name,
        waiting.map(({ key }) => key),
      );
    }
  }

  /** Steps of one kind share their requests where they can. */
  async #take(governed: Governed, steps: { followed: Followed; step: Step }[]): Promise<void> {
    const { name } = governed.gate;
    const leasesTo = (kind: Step['do']) =>
      steps.filter(({ step }) => step.do === kind).map(({ followed }) => followed);
    const extensions = steps.flatMap(({ step }) =>
      step.do === 'extend' ? [{ ...step.entry, expiresAt: step.expiresAt }] : [],
    );
    await settle([
      this.#findTickets(name, leasesTo('findTicket')),
      this.#confirmAbsent(name, leasesTo('confirmAbsent')),
      ...chunks(extensions, maxEntriesInWrite).map((entries) =>
        this.#orReadGate(name, this.#stores.gates.extend(name, entries)),
      ),
      ...steps.map(({ followed, step }) => this.#takeAlone(governed, followed, step)),
    ]);
  }

  async #takeAlone(governed: Governed, followed: Followed, step: Step): Promise<unknown> {
    const { gates, records, ticketsOf, clock } = this.#stores;
    const { gate } = governed;
    switch (step.do) {
      case 'append':
        return this.#append(governed, followed);
      case 'fileTicket':
        return this.#fileTicket(governed, followed);
      case 'markQueued':
        return this.#adopt(followed, records.markQueued(followed, followed.lease.inUserLane));
      case 'markGranted':
        return this.#adopt(followed, records.markGranted(followed, clock.now()));
      case 'shorten':
        return this.#orReadGate(gate.name, gates.shorten(gate, step.entry, step.expiresAt));
      case 'renewTicket':
        followed.outside = (await ticketsOf(gate.name).renew(step.ticket))
          ? step.ticket
          : undefined;
        return;
      case 'changeLane':
        return this.#changeLane(gate, followed, step.ticket);
      case 'giveUpEntry':
        return this.#giveUpEntry(gate, followed, step.entry);
      case 'giveUpTicket':
        return this.#giveUpTicket(gate, followed, step.ticket);
      case 'end':
        return this.#end(followed, step.ending);
    }
  }

  async #findTickets(name: string, leases: Followed[]): Promise<void> {
    const found = await this.#stores.ticketsOf(name).getMany(leases.map(ticketRef));
    const byKey = new Map(found.map((ticket) => [ticket.key, ticket]));
    for (const followed of leases) {
      followed.outside = byKey.get(followed.key) ?? 'no-ticket';
    }
  }

  async #confirmAbsent(name: string, leases: Followed[]): Promise<void> {
    if (leases.length === 0) return;
    for (const followed of leases) followed.outside = 'surely-nowhere';
    await settle([this.#stores.gates.read(name), this.reread(leases)]);
  }

  async #append({ gate, policy }: Governed, followed: Followed): Promise<void> {
    const { gates, clock } = this.#stores;
    const { key, lease, arrival } = followed;
    const now = clock.now();
    const expiresAt = arrival === 'seeking' ? now + lease.ttlMs : waiterExpiry(lease, now);
    if (await this.#orReadGate(gate.name, gates.append(policy, { key, expiresAt }, false))) {
      followed.outside = undefined;
      await this.#joined(followed);
    }
  }

  async #fileTicket({ gate, policy }: Governed, followed: Followed): Promise<void> {
    const { gates, ticketsOf, clock } = this.#stores;
    const store = ticketsOf(gate.name);
    const guess = (gate.marks.get(followed.lease.queue) ?? 0) + 1;
    const ticket = ticketFor(followed, waiterExpiry(followed.lease, clock.now()), guess);
    await store.put(ticket);
    let marked = await gates.mark(gate.name, ticket.queue, ticket.id);
    for (let tries = 0; !marked; tries++) {
      if (tries === maxRounds) throw tooContended(gate.name);
      await gates.read(gate.name);
      await this.#keeper.governed(gate.name);
      marked = await gates.mark(gate.name, ticket.queue, ticket.id);
    }
    ticket.number = marked.marks.get(ticket.queue) ?? guess;
    followed.outside = ticket;
    followed.filedAtSeq = marked.seq;

    const queue = queueOfKey(policy, ticket.key);
    const isOverfull = queue && waitersIn(marked, queue) > (queue.maxQueued ?? Infinity);
    if (followed.arrival === 'seeking' && isOverfull) followed.refusal = 'queue-full';
    await this.#joined(followed);
    if (marked.byKey.has(ticket.key)) await this.#deleteTicket(gate.name, followed, ticket);
    else if (ticket.number - guess > numberTolerance) await store.renew(ticket);
    const mayRefill = !queue || !isBeingRefilled(marked, policy, queue);
    await this.#tend(await this.#keeper.governed(gate.name), [followed], mayRefill);
  }

  /** A lease that joins again may have been released meanwhile, by a call that found no place to end. */
  async #joined(followed: Followed): Promise<void> {
    if (followed.arrival === 'seeking') followed.arrival = 'placed';
    else await this.reread([followed]);
  }

  /** Its queue has gained or lost user lanes. With its ticket gone, it joins again at its rank. */
  async #changeLane(gate: Gate, followed: Followed, ticket: Ticket): Promise<void> {
    await this.#deleteTicket(gate.name, followed, ticket);
    await this.#adopt(
      followed,
      this.#stores.records.markQueued(followed, !followed.lease.inUserLane),
    );
  }

  async #giveUpEntry(gate: Gate, followed: Followed, entry: Entry): Promise<void> {
    const after = await this.#orReadGate(gate.name, this.#stores.gates.removeWaiter(gate, entry));
    if (!after) return;
    const ending = { at: this.#stores.clock.now(), code: 'queue-timeout' } as const;
    await settle([this.#end(followed, ending), this.#keeper.afterDeparture(after)]);
  }

  /** If a refill was quicker, the lease has an entry after all, and is followed as such. */
  async #giveUpTicket(gate: Gate, followed: Followed, ticket: Ticket): Promise<void> {
    const now = this.#stores.clock.now();
    const after = await this.#deleteTicket(gate.name, followed, ticket);
    if (after?.byKey.has(followed.key)) return;
    if (now >= queueDeadline(followed.lease)) followed.refusal ??= 'queue-timeout';
    if (hasLapsed(ticket, now)) {
      await this.#end(followed, {
        at: ticket.expiresAt,
        code: lapseCode(followed.lease, ticket.expiresAt),
      });
    }
  }

  async #deleteTicket(name: string, followed: Followed, ticket: Ticket): Promise<Gate | undefined> {
    const deleted = await this.#stores.ticketsOf(name).delete(ticket);
    const after = await this.#stores.gates.fence(name, { discount: deleted?.queue });
    followed.outside = 'surely-nowhere';
    await this.#keeper.refill(name);
    return after;
  }

  async #end(followed: Followed, ending: LeaseEnding): Promise<void> {
    const ended = await this.#stores.records.end(followed.ref, followed.user, ending);
    followed.lease = ended?.lease ?? { ...followed.lease, ending };
  }

  /** Takes on a changed record. If the change did not apply, it finds out why. */
  async #adopt(followed: Followed, change: Promise<Recorded | undefined>): Promise<void> {
    const changed = await change;
    if (changed) followed.lease = changed.lease;
    else await this.reread([followed]);
  }

  async #orReadGate(name: string, write: Promise<Gate | undefined>): Promise<Gate | undefined> {
    const written = await write;
    if (!written) await this.#stores.gates.read(name);
    return written;
  }
}

/** What was known of its ticket no longer counts, should it go missing from the gate again. */
function foundInGate(followed: Followed): void {
  followed.outside = undefined;
  followed.refusal = undefined;
}

import { settle } from '../../core/settle.ts';
import type { Hold, LeaseEnding } from '../../jobs/job.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { tooContended } from '../contention.ts';
import { demandOf } from '../gate/entry-key.ts';
import {
  type Entry,
  type Gate,
  type GateWithPolicy,
  hasLapsed,
  holds,
  isBeingRefilled,
  waitersIn,
} from '../gate/gate.ts';
import { queueOfKey } from '../gate/gate-policy.ts';
import { hasFreeSlot, mustWait } from '../gate/gate-rules.ts';
import { inWrites } from '../gate/gate-store.ts';
import type { Recorded } from '../records/lease-records.ts';
import { lapseCode, queueDeadline, waiterExpiry } from '../records/lease-terms.ts';
import { isOwnLineFull } from '../tickets/own-waiters.ts';
import { type Ticket, ticketFor, ticketRef } from '../tickets/ticket.ts';
import type { GateKeeper } from '../upkeep/gate-keeper.ts';
import { withdraw } from '../upkeep/withdraw.ts';
import { endedHold, holdAt } from '../waiting/hold.ts';
import { nextStep, type Step, type TrackedLease, ticketOf } from './next-step.ts';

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
  async follow(
    name: string,
    leases: TrackedLease[],
    isFirstLook: boolean,
  ): Promise<GateWithPolicy> {
    const wereOpen = leases.filter(({ lease }) => !lease.ending);
    // A free slot nearly always means that a refill is under way, and held calls would only get in its way.
    const mayRefill = isFirstLook || this.#stores.watch.sameSeqForMs(name) >= stuckAfterMs;
    await this.#tend(await this.#keeper.withPolicy(name), wereOpen, mayRefill);
    for (let rounds = 0; rounds < maxRounds; rounds++) {
      const seen = await this.#keeper.withPolicy(name);
      const now = this.#stores.clock.now();
      const steps = wereOpen.flatMap((tracked) => {
        if (seen.gate.byKey.has(tracked.key)) foundInGate(tracked);
        const step = tracked.lease.ending ? undefined : nextStep(tracked, seen, now);
        if (isHeld(tracked, seen.gate, step)) {
          tracked.hold = holdAt(seen.gate, seen.policy, tracked.key, holdOf(tracked));
        }
        return step ? [{ tracked, step }] : [];
      });
      if (steps.length === 0) return seen;
      await this.#take(seen, steps);
    }
    throw tooContended(name);
  }

  /** Reads records again, to learn of a release or a revocation. Such a lease gives up its place. */
  async reread(leases: TrackedLease[]): Promise<void> {
    const latest = await this.#stores.records.getMany(leases.map(({ ref }) => ref));
    await settle(
      leases.map(async (tracked, index) => {
        const lost = { at: this.#stores.clock.now(), code: 'lease-expired' } as const;
        tracked.lease = latest[index]?.lease ?? { ...tracked.lease, ending: lost };
        const isPlaced = tracked.outside !== 'surely-nowhere';
        if (tracked.lease.ending && isPlaced) await withdraw(this.#stores, this.#keeper, tracked);
      }),
    );
  }

  /** Whoever waits, or has let its entry lapse, clears the way. A holder has no reason to. */
  async #tend(
    { gate, policy }: GateWithPolicy,
    leases: TrackedLease[],
    mayRefill: boolean,
  ): Promise<void> {
    const now = this.#stores.clock.now();
    const waiting = leases.filter(({ key }) => {
      const entry = gate.byKey.get(key);
      return !entry || !holds(gate, entry) || hasLapsed(entry, now);
    });
    if (waiting.length > 0) await this.#keeper.reclaim(gate);
    const couldRun = waiting.some(({ key, arrival }) => {
      const queue = queueOfKey(policy, key);
      return (
        arrival !== 'seeking' && queue !== undefined && gate.tally.isOpenTo(queue, demandOf(key))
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
  async #take(seen: GateWithPolicy, steps: { tracked: TrackedLease; step: Step }[]): Promise<void> {
    const { name } = seen.gate;
    const leasesTo = (kind: Step['do']) =>
      steps.filter(({ step }) => step.do === kind).map(({ tracked }) => tracked);
    const extensions = steps.flatMap(({ step }) =>
      step.do === 'extend' ? [{ ...step.entry, expiresAt: step.expiresAt }] : [],
    );
    await settle([
      this.#findTickets(name, leasesTo('findTicket')),
      this.#confirmAbsent(name, leasesTo('confirmAbsent')),
      ...inWrites(extensions).map((entries) =>
        this.#orReadGate(name, this.#stores.gates.extend(name, entries)),
      ),
      ...steps.map(({ tracked, step }) => this.#takeAlone(seen, tracked, step)),
    ]);
  }

  async #takeAlone(seen: GateWithPolicy, tracked: TrackedLease, step: Step): Promise<unknown> {
    const { gates, records, ticketsOf, clock } = this.#stores;
    const { gate } = seen;
    switch (step.do) {
      case 'append':
        return this.#append(seen, tracked);
      case 'fileTicket':
        return this.#fileTicket(seen, tracked);
      case 'noteQueued':
        return this.#adopt(
          tracked,
          records.noteQueued(tracked, tracked.lease.inUserLane, tracked.hold),
        );
      case 'noteGranted': {
        // A newcomer that gets its slot at once was only guessed to wait.
        const hasWaited = !tracked.isNew || tracked.callerMayBeGone;
        const hold = hasWaited ? endedHold(holdOf(tracked), gate) : undefined;
        return this.#adopt(tracked, records.noteGranted(tracked, clock.now(), hold));
      }
      case 'shorten':
        return this.#orReadGate(gate.name, gates.shorten(gate, step.entry, step.expiresAt));
      case 'renewTicket':
        tracked.outside = (await ticketsOf(gate.name).renew(step.ticket)) ? step.ticket : undefined;
        return;
      case 'changeLane':
        return this.#changeLane(gate, tracked, step.ticket);
      case 'giveUpEntry':
        return this.#giveUpEntry(gate, tracked, step.entry);
      case 'giveUpTicket':
        return this.#giveUpTicket(gate, tracked, step.ticket);
      case 'end':
        return this.#end(gate, tracked, step.ending);
    }
  }

  async #findTickets(name: string, leases: TrackedLease[]): Promise<void> {
    const found = await this.#stores.ticketsOf(name).getMany(leases.map(ticketRef));
    const byKey = new Map(found.map((ticket) => [ticket.key, ticket]));
    for (const tracked of leases) {
      tracked.outside = byKey.get(tracked.key) ?? 'no-ticket';
    }
  }

  async #confirmAbsent(name: string, leases: TrackedLease[]): Promise<void> {
    if (leases.length === 0) return;
    for (const tracked of leases) tracked.outside = 'surely-nowhere';
    await settle([this.#stores.gates.read(name), this.reread(leases)]);
  }

  async #append({ gate, policy }: GateWithPolicy, tracked: TrackedLease): Promise<void> {
    const { gates, clock } = this.#stores;
    const { key, lease, arrival } = tracked;
    const now = clock.now();
    const expiresAt = arrival === 'seeking' ? now + lease.ttlMs : waiterExpiry(lease, now);
    const append = gates.append(policy, { key, expiresAt }, { checkedIn: gate });
    if (await this.#orReadGate(gate.name, append)) {
      tracked.outside = undefined;
      await this.#joined(tracked);
    } else tracked.appendsLost = (tracked.appendsLost ?? 0) + 1;
  }

  async #fileTicket({ gate, policy }: GateWithPolicy, tracked: TrackedLease): Promise<void> {
    const { ticketsOf, clock } = this.#stores;
    const store = ticketsOf(gate.name);
    const queue = queueOfKey(policy, tracked.key);
    const isRefusedIn = async (gate: Gate) =>
      tracked.arrival === 'seeking' &&
      queue &&
      isOwnLineFull(store, { gate, queue, now: clock.now() }, tracked);
    // The look before spares a flood's writes. The one after sees those who were filing at the same time.
    if (
      queue &&
      mustWait(gate, policy, queue, demandOf(tracked.key)) &&
      (await isRefusedIn(gate))
    ) {
      tracked.refusal = 'own-line-full';
      return;
    }
    const guess = (gate.ticketsEverFiled.get(tracked.lease.queue) ?? 0) + 1;
    const ticket = ticketFor(tracked, waiterExpiry(tracked.lease, clock.now()), guess);
    await store.put(ticket);
    const announced = await this.#keeper.announce(gate.name, ticket.queue, [ticket.id]);
    ticket.number = announced.ticketsEverFiled.get(ticket.queue) ?? guess;
    tracked.outside = ticket;
    tracked.filedAtSeq = announced.seq;

    const isOverfull = queue && waitersIn(announced, queue) > (queue.maxQueued ?? Infinity);
    if (tracked.arrival === 'seeking' && isOverfull) tracked.refusal = 'queue-full';
    if (await isRefusedIn(announced)) tracked.refusal = 'own-line-full';
    await this.#joined(tracked);
    if (announced.byKey.has(ticket.key)) await this.#deleteTicket(gate.name, tracked, ticket);
    else if (ticket.number - guess > numberTolerance) await store.renew(ticket);
    const mayRefill = !queue || !isBeingRefilled(announced, policy, queue);
    await this.#tend(await this.#keeper.withPolicy(gate.name), [tracked], mayRefill);
  }

  /** A lease that joins again may have been released meanwhile, by a call that found no place to end. */
  async #joined(tracked: TrackedLease): Promise<void> {
    if (tracked.arrival === 'seeking') tracked.arrival = 'placed';
    else await this.reread([tracked]);
  }

  /** Its queue has gained or lost user lanes. With its ticket gone, it joins again at its rank. */
  async #changeLane(gate: Gate, tracked: TrackedLease, ticket: Ticket): Promise<void> {
    await this.#deleteTicket(gate.name, tracked, ticket);
    await this.#adopt(tracked, this.#stores.records.noteQueued(tracked, !tracked.lease.inUserLane));
  }

  async #giveUpEntry(gate: Gate, tracked: TrackedLease, entry: Entry): Promise<void> {
    const after = await this.#orReadGate(gate.name, this.#stores.gates.removeWaiter(gate, entry));
    if (!after) return;
    const ending = { at: this.#stores.clock.now(), code: 'queue-timeout' } as const;
    await settle([this.#end(gate, tracked, ending), this.#keeper.afterDeparture(after, entry.key)]);
  }

  /** If a refill was quicker, the lease has an entry after all, and is followed as such. */
  async #giveUpTicket(gate: Gate, tracked: TrackedLease, ticket: Ticket): Promise<void> {
    const now = this.#stores.clock.now();
    const after = await this.#deleteTicket(gate.name, tracked, ticket);
    if (after?.byKey.has(tracked.key)) return;
    if (now >= queueDeadline(tracked.lease)) tracked.refusal ??= 'queue-timeout';
    if (hasLapsed(ticket, now)) {
      await this.#end(gate, tracked, {
        at: ticket.expiresAt,
        code: lapseCode(tracked.lease, ticket.expiresAt),
      });
    }
  }

  async #deleteTicket(
    name: string,
    tracked: TrackedLease,
    ticket: Ticket,
  ): Promise<Gate | undefined> {
    const deleted = await this.#stores.ticketsOf(name).delete(ticket);
    const after = await this.#stores.gates.fence(name, { discount: deleted?.queue });
    tracked.outside = 'surely-nowhere';
    await this.#keeper.refill(name);
    return after;
  }

  async #end(gate: Gate, tracked: TrackedLease, ending: LeaseEnding): Promise<void> {
    const hold = endedHold(tracked.hold, gate);
    const ended = await this.#stores.records.end(tracked.ref, tracked.user, ending, { hold });
    tracked.lease = ended?.lease ?? { ...tracked.lease, ending };
  }

  /** Takes on a changed record. If the change did not apply, it finds out why. */
  async #adopt(tracked: TrackedLease, change: Promise<Recorded | undefined>): Promise<void> {
    const changed = await change;
    if (changed) tracked.lease = changed.lease;
    else await this.reread([tracked]);
  }

  async #orReadGate(name: string, write: Promise<Gate | undefined>): Promise<Gate | undefined> {
    const written = await write;
    if (!written) await this.#stores.gates.read(name);
    return written;
  }
}

/** Whether it has a place in line, or is being turned away for want of a slot. */
function isHeld(tracked: TrackedLease, gate: Gate, step: Step | undefined): boolean {
  if (tracked.lease.ending || tracked.lease.grantedAt !== undefined) return false;
  const entry = gate.byKey.get(tracked.key);
  if (entry) return !holds(gate, entry);
  if (step?.do !== 'end') return ticketOf(tracked) !== undefined;
  return step.ending.code === 'queue-timeout' || step.ending.code === 'queue-full';
}

const holdOf = ({ hold, lease }: TrackedLease): Hold | undefined => hold ?? lease.hold;

/** What was known of its ticket no longer counts, should it go missing from the gate again. */
function foundInGate(tracked: TrackedLease): void {
  tracked.outside = undefined;
  tracked.refusal = undefined;
}

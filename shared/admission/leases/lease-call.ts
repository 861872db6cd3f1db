import type { Lease } from '../../api/lease-routes.ts';
import type { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import { grantTime } from '../../jobs/job.ts';
import { gateNameOf } from '../../jobs/lease-id.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { type Gate, type GateWithPolicy, holds, positionOf } from '../gate/gate.ts';
import { type QueuePolicy, queueOfKey } from '../gate/gate-policy.ts';
import { byGate } from '../records/lease-records.ts';
import { queueDeadline } from '../records/lease-terms.ts';
import { estimatedPosition, positionSince } from '../waiting/line-estimates.ts';
import { waitReason } from '../waiting/wait-reason.ts';
import { comeBackMs, lookAgainMs, type Prospect } from '../waiting/wait-times.ts';
import type { LeaseFollower } from './lease-follower.ts';
import { endedProblem, grantedReport, queuedReport } from './lease-report.ts';
import { type TrackedLease, ticketOf } from './next-step.ts';

/** How often a held call reads its records and tickets again, to learn of a cancellation. */
const rereadEveryMs = 1500;

/** A grant this recent may be one whose reply was lost, so a call that finds it is not held. */
const freshGrantMs = 3000;

/** A gate that some of the call's leases are in, as the call last saw it. */
interface SeenGate {
  name: string;
  seen: GateWithPolicy;
}

/** One allocate or renewal: it brings its leases up to date, waits if that is worth it, and reports. */
export class LeaseCall {
  readonly #stores: AdmissionStores;
  readonly #follower: LeaseFollower;
  readonly #startedAt: number;
  /** Tickets' positions, each with the gate's departures when it was measured. */
  readonly #measured = new Map<TrackedLease, { position: number; departures: number }>();
  #gates = new Map<string, SeenGate>();
  #rereadAt: number;

  constructor(stores: AdmissionStores, follower: LeaseFollower, startedAt: number) {
    this.#stores = stores;
    this.#follower = follower;
    this.#startedAt = startedAt;
    this.#rereadAt = startedAt + rereadEveryMs;
  }

  /** The caller has just read or written each lease's gate. Reports are in the order of the leases. */
  async run(leases: TrackedLease[], waitMs: number): Promise<(Lease | Problem)[]> {
    const { clock } = this.#stores;
    const holdUntil = this.#startedAt + waitMs;
    const hasNews = () => leases.some((tracked) => this.#hasNews(tracked));
    await this.#look(leases, true);
    let wasHeld = false;
    while (!hasNews() && clock.now() < holdUntil && (await this.#hold(leases, holdUntil))) {
      wasHeld = true;
      for (const tracked of leases) tracked.callerMayBeGone = true;
      await this.#look(leases, false);
    }
    await this.#measure(leases.filter((tracked) => this.#needsMeasuring(tracked, wasHeld)));
    return leases.map((tracked) => this.#report(tracked, wasHeld && !hasNews()));
  }

  /** Waits until it is time for another look, unless no lease is near enough to the front to be worth it. */
  async #hold(leases: TrackedLease[], holdUntil: number): Promise<boolean> {
    const { clock, settings } = this.#stores;
    const waiters = leases.filter((tracked) => this.#isWaiting(tracked));
    // Where arrival decides the order, an estimate is enough to time a wait by.
    await this.#measure(
      waiters.filter((w) => this.#queueOf(w)?.reorders && !this.#measured.has(w)),
    );
    const prospects = waiters.map((tracked) => this.#prospect(tracked));
    const nearest = prospects.filter(({ position }) => position <= settings.heldWaiters);
    if (nearest.length === 0) return false;

    const wakeAt = Math.min(holdUntil, ...waiters.map(({ lease }) => queueDeadline(lease)));
    await this.#sleep(waiters, Math.min(...nearest.map(lookAgainMs)), wakeAt);
    if (clock.now() >= this.#rereadAt) {
      await this.#follower.reread(leases.filter(({ lease }) => !lease.ending));
      for (const tracked of waiters) tracked.outside = undefined;
      this.#measured.clear();
      this.#rereadAt = clock.now() + rereadEveryMs;
    }
    return true;
  }

  async #look(leases: TrackedLease[], isFirst: boolean): Promise<void> {
    const open = leases.filter(({ lease }) => !lease.ending);
    const seenGates = await settle(
      [...byGate(open)].map(async ([name, inGate]) => ({
        name,
        seen: await this.#follower.follow(name, inGate, isFirst),
      })),
    );
    this.#gates = new Map(seenGates.map((each) => [each.name, each]));
  }

  /** Sleeps until another call of this process shows news, or until it is time to read for itself. */
  async #sleep(waiters: TrackedLease[], lookAgainInMs: number, wakeAt: number): Promise<void> {
    const { watch, gates, clock } = this.#stores;
    const seenGates = [...new Set(waiters.map((tracked) => this.#gateOf(tracked)))];
    const isNews = (gate: Gate) =>
      waiters.some((tracked) => {
        const { name, seen } = this.#gateOf(tracked);
        const entry = gate.byKey.get(tracked.key);
        return (
          name === gate.name && (entry ? holds(gate, entry) : seen.gate.byKey.has(tracked.key))
        );
      });
    if (seenGates.some(({ seen }) => isNews(watch.newest(seen.gate)))) return;
    const names = seenGates.map(({ name }) => name);
    await watch.until(names, isNews, Math.max(Math.min(lookAgainInMs, wakeAt - clock.now()), 1));
    await settle(names.map((name) => watch.recent(name, lookAgainInMs / 2) ?? gates.read(name)));
  }

  /** For a ticket that was filed a moment ago, in a line that nothing reorders, the estimate is exact. */
  #needsMeasuring(tracked: TrackedLease, wasHeld: boolean): boolean {
    if (!this.#isWaiting(tracked) || (this.#measured.has(tracked) && !wasHeld)) return false;
    return (
      this.#queueOf(tracked)?.reorders || tracked.filedAtSeq !== this.#gateOf(tracked).seen.gate.seq
    );
  }

  async #measure(waiters: TrackedLease[]): Promise<void> {
    await settle(
      waiters.map(async (tracked) => {
        const { gate } = this.#gateOf(tracked).seen;
        const [ticket, queue] = [ticketOf(tracked), this.#queueOf(tracked)];
        if (!ticket || !queue) return;
        const position = await this.#stores.positions.of(gate, queue, ticket);
        this.#measured.set(tracked, { position, departures: gate.departures });
      }),
    );
  }

  #prospect(tracked: TrackedLease): Prospect {
    const { gate, policy } = this.#gateOf(tracked).seen;
    const { watch, clock } = this.#stores;
    return {
      position: this.#position(tracked, gate),
      paceMs: watch.paceMs(gate.name),
      bestPaceMs: watch.bestPaceMs(gate.name),
      slots: policy.slots,
      waitedMs: clock.now() - tracked.lease.createdAt,
    };
  }

  #position(tracked: TrackedLease, gate: Gate): number {
    const entry = gate.byKey.get(tracked.key);
    if (entry) return positionOf(gate, entry);
    const measured = this.#measured.get(tracked);
    if (measured) return positionSince(measured.position, gate.departures - measured.departures);
    const ticket = ticketOf(tracked);
    return ticket ? estimatedPosition(gate, ticket) : 1;
  }

  #report(tracked: TrackedLease, wasHeld: boolean): Lease | Problem {
    const { key, lease } = tracked;
    if (lease.ending) return endedProblem(lease, lease.ending);
    const { gate, policy } = this.#gateOf(tracked).seen;
    const times = { startedAt: this.#startedAt, now: this.#stores.clock.now() };
    const entry = gate.byKey.get(key);
    if (entry && holds(gate, entry)) {
      if (grantTime(lease) !== undefined) return grantedReport(tracked, entry, times);
      const { expiresAt } = entry;
      const reason = 'its slot is ready, and its next renewal gets it';
      return queuedReport(tracked, { position: 1, reason, retryAfterMs: 0, expiresAt }, times);
    }

    const expiresAt = (entry ?? ticketOf(tracked))?.expiresAt ?? times.now;
    const prospect = this.#prospect(tracked);
    const { heldWaiters } = this.#stores.settings;
    const wanted =
      wasHeld && prospect.position <= heldWaiters ? 0 : comeBackMs(prospect, heldWaiters);
    // It comes back with life to spare, unless its queue timeout is what ends that life.
    const latest = (expiresAt - times.now) * (expiresAt >= queueDeadline(lease) ? 1 : 2 / 3);
    const retryAfterMs = Math.max(Math.round(Math.min(wanted, latest)), 0);
    const reason = waitReason(gate, policy, key);
    return queuedReport(
      tracked,
      { position: prospect.position, ...reason, retryAfterMs, expiresAt },
      times,
    );
  }

  #isWaiting(tracked: TrackedLease): boolean {
    if (tracked.lease.ending) return false;
    const { gate } = this.#gateOf(tracked).seen;
    const entry = gate.byKey.get(tracked.key);
    return !entry || !holds(gate, entry);
  }

  #queueOf(tracked: TrackedLease): QueuePolicy | undefined {
    return queueOfKey(this.#gateOf(tracked).seen.policy, tracked.key);
  }

  #hasNews(tracked: TrackedLease): boolean {
    const { ending, grantedAt = 0 } = tracked.lease;
    if (ending || grantedAt > this.#startedAt - freshGrantMs) return true;
    return grantTime(tracked.lease) === undefined && !this.#isWaiting(tracked);
  }

  #gateOf({ ref }: TrackedLease): SeenGate {
    const found = this.#gates.get(gateNameOf(ref));
    if (!found) throw new Error('An open lease was not looked at.');
    return found;
  }
}

import type { Lease } from '../api/lease-routes.ts';
import type { Problem } from '../core/problem.ts';
import { settle } from '../core/settle.ts';
import { gateNameOf } from '../jobs/lease-id.ts';
import type { AdmissionStores } from './admission-stores.ts';
import { type Gate, holds, positionOf } from './gate.ts';
import { type QueuePolicy, queueOfKey } from './gate-policy.ts';
import type { LeaseFollower } from './lease-follower.ts';
import { byGate } from './lease-records.ts';
import { endedProblem, grantedReport, queuedReport, waitReason } from './lease-report.ts';
import { type Followed, ticketOf } from './lease-step.ts';
import { queueDeadline } from './lease-terms.ts';
import { estimatedPosition, positionSince } from './line-estimates.ts';
import type { Governed } from './upgrade-gate.ts';
import { comeBackMs, lookAgainMs, type Prospect } from './wait-times.ts';

/** How often a held call reads its records and tickets again, to learn of a cancellation. */
const rereadEveryMs = 1500;

/** A grant this recent may be one whose reply was lost, so a call that finds it is not held. */
const freshGrantMs = 3000;

/** A gate that some of the call's leases are in, as the call last saw it. */
interface Line {
  name: string;
  seen: Governed;
}

/** One allocate or renewal: it brings its leases up to date, waits if that is worth it, and reports. */
export class LeaseCall {
  readonly #stores: AdmissionStores;
  readonly #follower: LeaseFollower;
  readonly #startedAt: number;
  /** Tickets' positions, each with the gate's departures when it was measured. */
  readonly #measured = new Map<Followed, { position: number; departures: number }>();
  #lines = new Map<string, Line>();
  #rereadAt: number;

  constructor(stores: AdmissionStores, follower: LeaseFollower, startedAt: number) {
    this.#stores = stores;
    this.#follower = follower;
    this.#startedAt = startedAt;
    this.#rereadAt = startedAt + rereadEveryMs;
  }

  /** The caller has just read or written each lease's gate. Reports are in the order of the leases. */
  async run(leases: Followed[], waitMs: number): Promise<(Lease | Problem)[]> {
    const { clock } = this.#stores;
    const holdUntil = this.#startedAt + waitMs;
    const hasNews = () => leases.some((followed) => this.#hasNews(followed));
    await this.#look(leases, true);
    let wasHeld = false;
    while (!hasNews() && clock.now() < holdUntil && (await this.#hold(leases, holdUntil))) {
      wasHeld = true;
      await this.#look(leases, false);
    }
    await this.#measure(leases.filter((followed) => this.#needsMeasuring(followed, wasHeld)));
    return leases.map((followed) => this.#report(followed, wasHeld && !hasNews()));
  }

  /** Waits until it is time for another look, unless no lease is near enough to the front to be worth it. */
  async #hold(leases: Followed[], holdUntil: number): Promise<boolean> {
    const { clock, settings } = this.#stores;
    const waiters = leases.filter((followed) => this.#isWaiting(followed));
    // Where arrival decides the order, an estimate is enough to time a wait by.
    await this.#measure(
      waiters.filter((w) => this.#queueOf(w)?.reorders && !this.#measured.has(w)),
    );
    const prospects = waiters.map((followed) => this.#prospect(followed));
    const nearest = prospects.filter(({ position }) => position <= settings.heldWaiters);
    if (nearest.length === 0) return false;

    const wakeAt = Math.min(holdUntil, ...waiters.map(({ lease }) => queueDeadline(lease)));
    await this.#sleep(waiters, Math.min(...nearest.map(lookAgainMs)), wakeAt);
    if (clock.now() >= this.#rereadAt) {
      await this.#follower.reread(leases.filter(({ lease }) => !lease.ending));
      for (const followed of waiters) followed.outside = undefined;
      this.#measured.clear();
      this.#rereadAt = clock.now() + rereadEveryMs;
    }
    return true;
  }

  async #look(leases: Followed[], isFirst: boolean): Promise<void> {
    const open = leases.filter(({ lease }) => !lease.ending);
    const lines = await settle(
      [...byGate(open)].map(async ([name, inGate]) => ({
        name,
        seen: await this.#follower.follow(name, inGate, isFirst),
      })),
    );
    this.#lines = new Map(lines.map((line) => [line.name, line]));
  }

  /** Sleeps until another call of this process shows news, or until it is time to read for itself. */
  async #sleep(waiters: Followed[], lookAgainInMs: number, wakeAt: number): Promise<void> {
    const { watch, gates, clock } = this.#stores;
    const lines = [...new Set(waiters.map((followed) => this.#lineOf(followed)))];
    const isNews = (gate: Gate) =>
      waiters.some((followed) => {
        const { name, seen } = this.#lineOf(followed);
        const entry = gate.byKey.get(followed.key);
        return (
          name === gate.name && (entry ? holds(gate, entry) : seen.gate.byKey.has(followed.key))
        );
      });
    if (lines.some(({ seen }) => isNews(watch.newest(seen.gate)))) return;
    const names = lines.map(({ name }) => name);
    await watch.until(names, isNews, Math.max(Math.min(lookAgainInMs, wakeAt - clock.now()), 1));
    await settle(names.map((name) => watch.recent(name, lookAgainInMs / 2) ?? gates.read(name)));
  }

  /** For a ticket that was filed a moment ago, in a line that nothing reorders, the estimate is exact. */
  #needsMeasuring(followed: Followed, wasHeld: boolean): boolean {
    if (!this.#isWaiting(followed) || (this.#measured.has(followed) && !wasHeld)) return false;
    return (
      this.#queueOf(followed)?.reorders ||
      followed.filedAtSeq !== this.#lineOf(followed).seen.gate.seq
    );
  }

  async #measure(waiters: Followed[]): Promise<void> {
    await settle(
      waiters.map(async (followed) => {
        const { gate } = this.#lineOf(followed).seen;
        const [ticket, queue] = [ticketOf(followed), this.#queueOf(followed)];
        if (!ticket || !queue) return;
        const position = await this.#stores.positions.of(gate, queue, ticket);
        this.#measured.set(followed, { position, departures: gate.departures });
      }),
    );
  }

  #prospect(followed: Followed): Prospect {
    const { gate, policy } = this.#lineOf(followed).seen;
    const { watch, clock } = this.#stores;
    return {
      position: this.#position(followed, gate),
      paceMs: watch.paceMs(gate.name),
      bestPaceMs: watch.bestPaceMs(gate.name),
      slots: policy.slots,
      waitedMs: clock.now() - followed.lease.createdAt,
    };
  }

  #position(followed: Followed, gate: Gate): number {
    const entry = gate.byKey.get(followed.key);
    if (entry) return positionOf(gate, entry);
    const measured = this.#measured.get(followed);
    if (measured) return positionSince(measured.position, gate.departures - measured.departures);
    const ticket = ticketOf(followed);
    return ticket ? estimatedPosition(gate, ticket) : 1;
  }

  #report(followed: Followed, wasHeld: boolean): Lease | Problem {
    const { key, lease } = followed;
    if (lease.ending) return endedProblem(lease, lease.ending);
    const { gate, policy } = this.#lineOf(followed).seen;
    const times = { startedAt: this.#startedAt, now: this.#stores.clock.now() };
    const entry = gate.byKey.get(key);
    if (entry && holds(gate, entry)) return grantedReport(followed, entry, times);

    const expiresAt = (entry ?? ticketOf(followed))?.expiresAt ?? times.now;
    const prospect = this.#prospect(followed);
    const { heldWaiters } = this.#stores.settings;
    const wanted =
      wasHeld && prospect.position <= heldWaiters ? 0 : comeBackMs(prospect, heldWaiters);
    // It comes back with life to spare, unless its queue timeout is what ends that life.
    const latest = (expiresAt - times.now) * (expiresAt >= queueDeadline(lease) ? 1 : 2 / 3);
    const retryAfterMs = Math.max(Math.round(Math.min(wanted, latest)), 0);
    const reason = waitReason(gate, policy, key);
    return queuedReport(
      followed,
      { position: prospect.position, reason, retryAfterMs, expiresAt },
      times,
    );
  }

  #isWaiting(followed: Followed): boolean {
    if (followed.lease.ending) return false;
    const { gate } = this.#lineOf(followed).seen;
    const entry = gate.byKey.get(followed.key);
    return !entry || !holds(gate, entry);
  }

  #queueOf(followed: Followed): QueuePolicy | undefined {
    return queueOfKey(this.#lineOf(followed).seen.policy, followed.key);
  }

  #hasNews({ lease }: Followed): boolean {
    return lease.ending !== undefined || (lease.grantedAt ?? 0) > this.#startedAt - freshGrantMs;
  }

  #lineOf({ ref }: Followed): Line {
    const line = this.#lines.get(gateNameOf(ref));
    if (!line) throw new Error('An open lease was not looked at.');
    return line;
  }
}

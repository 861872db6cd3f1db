import type { Lease } from '../api/lease-routes.ts';
import type { Problem } from '../core/problem.ts';
import { settle } from '../core/settle.ts';
import type { AdmissionStores } from './admission-stores.ts';
import { type Gate, holds, positionOf } from './gate.ts';
import { queueOfKey } from './gate-policy.ts';
import type { LeaseFollower } from './lease-follower.ts';
import { gateNameOf } from './lease-id.ts';
import { endedProblem, grantedReport, queuedReport, waitReason } from './lease-report.ts';
import type { Followed } from './lease-step.ts';
import { queueDeadline } from './lease-terms.ts';
import { estimatedPosition } from './line-estimates.ts';
import type { Governed } from './upgrade-gate.ts';
import { comeBackMs, lookAgainMs, type Prospect } from './wait-times.ts';

/** How often a held call reads its records and tickets again, to learn of a cancellation. */
const rereadEveryMs = 1500;

/** A grant this recent may be one whose reply was lost, so a call that finds it is not held. */
const freshGrantMs = 3000;

/** One call's view of the leases that it has in one gate. */
interface Line {
  name: string;
  leases: Followed[];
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

  constructor(stores: AdmissionStores, follower: LeaseFollower, startedAt: number) {
    this.#stores = stores;
    this.#follower = follower;
    this.#startedAt = startedAt;
  }

  /** The caller has just read or written each lease's gate. Reports are in the order of the leases. */
  async run(leases: Followed[], waitMs: number): Promise<(Lease | Problem)[]> {
    const { clock, settings } = this.#stores;
    const holdUntil = this.#startedAt + waitMs;
    await this.#look(leases);
    let rereadAt = clock.now() + rereadEveryMs;
    for (let isFirstLook = true; ; isFirstLook = false) {
      const waiters = leases.filter((followed) => this.#isWaiting(followed));
      const hasNews = leases.some((followed) => this.#isNews(followed));
      const isLastLook = hasNews || clock.now() >= holdUntil;
      if (isFirstLook || isLastLook || this.#measured.size === 0)
        await this.#measure(waiters, isLastLook);
      const prospects = waiters.map((followed) => this.#prospect(followed));
      const nearest = prospects.filter(({ position }) => position <= settings.heldWaiters);
      if (isLastLook || nearest.length === 0) {
        const wasHeld = !hasNews && !isFirstLook;
        return leases.map((followed) => this.#report(followed, wasHeld));
      }

      const wakeAt = Math.min(holdUntil, ...waiters.map(({ lease }) => queueDeadline(lease)));
      await this.#sleep(waiters, Math.min(...nearest.map(lookAgainMs)), wakeAt);
      if (clock.now() >= rereadAt) {
        await this.#follower.reread(leases.filter(({ lease }) => !lease.ending));
        for (const followed of waiters) followed.ticket = undefined;
        this.#measured.clear();
        rereadAt = clock.now() + rereadEveryMs;
      }
      await this.#look(leases);
    }
  }

  async #look(leases: Followed[]): Promise<void> {
    const byGate = new Map<string, Followed[]>();
    for (const followed of leases.filter(({ lease }) => !lease.ending)) {
      const name = gateNameOf(followed.ref);
      const inGate = byGate.get(name) ?? [];
      byGate.set(name, inGate);
      inGate.push(followed);
    }
    const lines = await settle(
      [...byGate].map(async ([name, inGate]) => ({
        name,
        leases: inGate,
        seen: await this.#follower.follow(name, inGate),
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

  /**
   * Where arrival decides the order, an estimate is enough to time a wait by. For a ticket that was
   * filed a moment ago it is exact, so it is enough to report too.
   */
  async #measure(waiters: Followed[], isForReport: boolean): Promise<void> {
    await settle(
      waiters.map(async (followed) => {
        const { gate, policy } = this.#lineOf(followed).seen;
        const { key, ticket, filedAtSeq } = followed;
        const queue = queueOfKey(policy, key);
        if (typeof ticket !== 'object' || !queue) return;
        if (!queue.reorders && (!isForReport || filedAtSeq === gate.seq)) return;
        const position = await this.#stores.positions.of(gate, queue, ticket);
        this.#measured.set(followed, { position, departures: gate.departures });
      }),
    );
  }

  #prospect(followed: Followed): Prospect {
    const { gate, policy } = this.#lineOf(followed).seen;
    const paceMs = this.#stores.watch.paceMs(gate.name);
    return { position: this.#position(followed, gate), paceMs, slots: policy.slots };
  }

  #position(followed: Followed, gate: Gate): number {
    const entry = gate.byKey.get(followed.key);
    if (entry) return positionOf(gate, entry);
    const measured = this.#measured.get(followed);
    if (measured) return Math.max(measured.position - (gate.departures - measured.departures), 1);
    return typeof followed.ticket === 'object' ? estimatedPosition(gate, followed.ticket) : 1;
  }

  #report(followed: Followed, wasHeld: boolean): Lease | Problem {
    const { key, lease, ticket } = followed;
    if (lease.ending) return endedProblem(lease, lease.ending);
    const { gate, policy } = this.#lineOf(followed).seen;
    const times = { startedAt: this.#startedAt, now: this.#stores.clock.now() };
    const entry = gate.byKey.get(key);
    if (entry && holds(gate, entry)) return grantedReport(followed, entry, times);

    const expiresAt =
      entry?.expiresAt ?? (typeof ticket === 'object' ? ticket.expiresAt : times.now);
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

  #isNews({ lease }: Followed): boolean {
    return lease.ending !== undefined || (lease.grantedAt ?? 0) > this.#startedAt - freshGrantMs;
  }

  #lineOf({ ref }: Followed): Line {
    const line = this.#lines.get(gateNameOf(ref));
    if (!line) throw new Error('An open lease was not looked at.');
    return line;
  }
}

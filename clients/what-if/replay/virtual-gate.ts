import { Tally } from '../../../shared/admission/gate/gate.ts';
import {
  type GatePolicy,
  maxRefill,
  type QueuePolicy,
  refillBatch,
} from '../../../shared/admission/gate/gate-policy.ts';
import {
  admitNext,
  type Contender,
  type Standing,
} from '../../../shared/admission/tickets/next-in-line.ts';
import { Line } from './line.ts';

/** What a gate has of one queue. */
interface Member<Waiter extends Contender> extends Peaks {
  queue: QueuePolicy;
  line: Line<Waiter>;
  running: number;
  /** In the gate or outside it. */
  queued: number;
}

export interface Peaks {
  peakRunning: number;
  peakQueued: number;
}

/**
 * A gate and its tickets in memory. It takes the steps that `nextStep` and `GateKeeper` take, as they
 * come out when calls take no time and never overlap.
 */
export class VirtualGate<Waiter extends Contender> {
  readonly peaks: Peaks = { peakRunning: 0, peakQueued: 0 };
  readonly #policy: GatePolicy;
  readonly #onGrant: (waiter: Waiter) => void;
  readonly #standing: Standing = { tally: new Tally(), cursors: new Map() };
  readonly #members = new Map<string, Member<Waiter>>();
  #holders = 0;
  #queued = 0;
  /** The entries behind the holders, whose order can no longer change. */
  readonly #ahead: Waiter[] = [];

  constructor(policy: GatePolicy, onGrant: (waiter: Waiter) => void) {
    this.#policy = policy;
    this.#onGrant = onGrant;
    for (const queue of policy.queues) {
      const counts = { running: 0, queued: 0, peakRunning: 0, peakQueued: 0 };
      this.#members.set(queue.name, { queue, line: new Line(queue, this.#standing), ...counts });
    }
  }

  /** Gives a newcomer a slot or a place in line, or says why it gets neither. */
  arrive(waiter: Waiter, mayWait: boolean): 'queue-timeout' | 'queue-full' | undefined {
    const member = this.#member(waiter.queue);
    const { queue } = member;
    const isOpen = this.#standing.tally.isOpenTo(queue, waiter.user);
    const mayJoin = isOpen && this.#room() > 0 && !this.#hasTicketsToMove();
    const mustWait = !isOpen || !this.#hasFreeSlot();
    if (mustWait && !mayWait) return 'queue-timeout';
    if (mustWait && !mayJoin && member.queued >= (queue.maxQueued ?? Infinity)) return 'queue-full';

    this.#countQueued(member, 1);
    if (mayJoin) {
      this.#standing.tally.add(queue, waiter.user);
      this.#append(member, waiter);
    } else {
      member.line.add(waiter);
      if (!mustWait) this.#refill();
    }
    member.peakQueued = Math.max(member.peakQueued, member.queued);
    this.peaks.peakQueued = Math.max(this.peaks.peakQueued, this.#queued);
    return undefined;
  }

  release(holder: Waiter): void {
    const member = this.#member(holder.queue);
    member.running--;
    this.#holders--;
    const next = this.#ahead.shift();
    if (next) this.#grant(next);
    this.#afterDeparture(member, holder);
  }

  giveUp(waiter: Waiter): void {
    const member = this.#member(waiter.queue);
    this.#countQueued(member, -1);
    const at = this.#ahead.indexOf(waiter);
    if (at >= 0) {
      this.#ahead.splice(at, 1);
      this.#afterDeparture(member, waiter);
    } else {
      member.line.remove(waiter);
      this.#refill();
    }
  }

  /** On a queue that is not enforced, whether a newcomer is past one of its limits. */
  wouldWait(waiter: Waiter): boolean {
    const { queue } = this.#member(waiter.queue);
    const { enforce, limit, perUserLimit = Infinity } = queue.settings;
    if (enforce !== false) return false;
    const { tally } = this.#standing;
    return tally.inQueue(queue) >= limit || tally.ofUser(queue, waiter.user) >= perUserLimit;
  }

  peaksOf(queue: string): Peaks {
    const { peakRunning, peakQueued } = this.#member(queue);
    return { peakRunning, peakQueued };
  }

  #afterDeparture({ queue, line }: Member<Waiter>, { user }: Waiter): void {
    this.#standing.tally.add(queue, user, -1);
    line.recount(user);
    if (this.#hasFreeSlot() || this.#room() % refillBatch(this.#policy) === 0) this.#refill();
  }

  #refill(): void {
    const contendersOf = ({ name }: QueuePolicy) => this.#member(name).line.contenders();
    const isWorthIt = () => this.#hasFreeSlot() || this.#room() >= refillBatch(this.#policy);
    while (this.#queued > this.#ahead.length && isWorthIt()) {
      for (let need = Math.min(this.#room(), maxRefill); need > 0; need--) {
        const next = admitNext(this.#policy.queues, contendersOf, this.#standing);
        if (!next) return;
        const member = this.#member(next.queue);
        member.line.remove(next);
        this.#append(member, next);
      }
    }
  }

  /** The tally must count the waiter by now. */
  #append({ line }: Member<Waiter>, waiter: Waiter): void {
    line.recount(waiter.user);
    if (this.#hasFreeSlot()) this.#grant(waiter);
    else this.#ahead.push(waiter);
  }

  #grant(waiter: Waiter): void {
    const member = this.#member(waiter.queue);
    this.#countQueued(member, -1);
    member.peakRunning = Math.max(member.peakRunning, ++member.running);
    this.peaks.peakRunning = Math.max(this.peaks.peakRunning, ++this.#holders);
    this.#onGrant(waiter);
  }

  #countQueued(member: Member<Waiter>, change: number): void {
    member.queued += change;
    this.#queued += change;
  }

  #hasTicketsToMove(): boolean {
    return this.#policy.queues.some(
      (queue) => this.#member(queue.name).line.size > 0 && this.#standing.tally.isOpen(queue),
    );
  }

  #hasFreeSlot(): boolean {
    return this.#holders < this.#policy.slots;
  }

  #room(): number {
    return this.#policy.slots + this.#policy.lookahead - this.#holders - this.#ahead.length;
  }

  #member(queue: string): Member<Waiter> {
    return this.#members.get(queue) as Member<Waiter>;
  }
}

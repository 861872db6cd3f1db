import type { GatePolicy } from '../../../shared/admission/gate/gate-policy.ts';
import {
  admits,
  isRefillDue,
  isWorthRefilling,
  mustWait,
  type Occupancy,
  refillSize,
} from '../../../shared/admission/gate/gate-rules.ts';
import { Tally } from '../../../shared/admission/gate/tally.ts';
import type { Contender } from '../../../shared/admission/tickets/line.ts';
import { Lines } from '../../../shared/admission/tickets/lines.ts';
import { fullLimit } from '../../../shared/admission/waiting/wait-reason.ts';
export interface Peaks {
  peakRunning: number;
  peakQueued: number;
}

/** How many of a queue, or of the whole gate, run and wait. */
class Load implements Peaks {
  running = 0;
  /** In the gate or outside it. */
  queued = 0;
  peakRunning = 0;
  peakQueued = 0;
}

/**
 * A gate and its tickets in memory. It goes by the server's own rules and order, as they come out when
 * calls take no time and never overlap.
 */
export class VirtualGate<Waiter extends Contender> implements Occupancy {
  taken = 0;
  readonly tally = new Tally();
  readonly tickets = { has: (queue: string) => this.#lines.of(queue).line.size > 0 };
  readonly #policy: GatePolicy;
  readonly #onGrant: (waiter: Waiter) => void;
  readonly #lines: Lines<Waiter>;
  /** By queue: its own load, and the gate's. */
  readonly #loads: Map<string, [Load, Load]>;
  readonly #whole = new Load();
  /** The entries behind the holders, whose order can no longer change. */
  readonly #ahead: Waiter[] = [];

  constructor(policy: GatePolicy, onGrant: (waiter: Waiter) => void) {
    this.#policy = policy;
    this.#onGrant = onGrant;
    this.#lines = new Lines(policy.queues, { tally: this.tally, cursors: new Map() });
    this.#loads = new Map(policy.queues.map(({ name }) => [name, [new Load(), this.#whole]]));
  }

  /** Gives a newcomer a slot or a place in line, or says why it gets neither. */
  arrive(waiter: Waiter, mayWait: boolean): 'queue-timeout' | 'queue-full' | undefined {
    const { queue, line } = this.#lines.of(waiter.queue);
    const loads = this.#loadsOf(waiter.queue);
    const mayJoin = admits(this, this.#policy, queue, waiter.user);
    const waits = mustWait(this, this.#policy, queue, waiter.user);
    if (waits && !mayWait) return 'queue-timeout';
    if (waits && !mayJoin && loads[0].queued >= (queue.maxQueued ?? Infinity)) return 'queue-full';

    for (const load of loads) load.queued++;
    if (mayJoin) {
      this.#count(waiter, 1);
      this.#append(waiter);
    } else {
      line.add(waiter);
      if (!waits) this.#refill();
    }
    for (const load of loads) load.peakQueued = Math.max(load.peakQueued, load.queued);
    return undefined;
  }

  release(holder: Waiter): void {
    for (const load of this.#loadsOf(holder.queue)) load.running--;
    this.#depart(holder);
  }

  giveUp(waiter: Waiter): void {
    for (const load of this.#loadsOf(waiter.queue)) load.queued--;
    const at = this.#ahead.indexOf(waiter);
    if (at >= 0) {
      this.#ahead.splice(at, 1);
      this.#depart(waiter);
    } else {
      this.#lines.of(waiter.queue).line.remove(waiter);
      this.#refill();
    }
  }

  /** On a queue that is not enforced, whether a newcomer is past one of its limits. */
  wouldWait(waiter: Waiter): boolean {
    const { queue } = this.#lines.of(waiter.queue);
    return (
      queue.settings.enforce === false && fullLimit(this.tally, queue, waiter.user) !== undefined
    );
  }

  get peaks(): Peaks {
    return peaksIn(this.#whole);
  }

  peaksOf(queue: string): Peaks {
    return peaksIn(this.#loadsOf(queue)[0]);
  }

  #depart(waiter: Waiter): void {
    this.taken--;
    this.#count(waiter, -1);
    this.#grantWhatFits();
    if (isRefillDue(this, this.#policy)) this.#refill();
  }

  #refill(): void {
    while (isWorthRefilling(this, this.#policy)) {
      const joiners = this.#lines.take(refillSize(this, this.#policy));
      if (joiners.length === 0) return;
      for (const joiner of joiners) this.#append(joiner);
    }
  }

  #count(waiter: Waiter, change: number): void {
    const { queue, line } = this.#lines.of(waiter.queue);
    this.tally.add(queue, waiter.user, change);
    line.reconsider(waiter);
  }

  #append(waiter: Waiter): void {
    this.taken++;
    this.#ahead.push(waiter);
    this.#grantWhatFits();
  }

  #grantWhatFits(): void {
    for (
      let [next] = this.#ahead;
      next && this.#whole.running < this.#policy.slots;
      [next] = this.#ahead
    ) {
      this.#ahead.shift();
      for (const load of this.#loadsOf(next.queue)) {
        load.queued--;
        load.peakRunning = Math.max(load.peakRunning, ++load.running);
      }
      this.#onGrant(next);
    }
  }

  #loadsOf(queue: string): [Load, Load] {
    return this.#loads.get(queue) as [Load, Load];
  }
}

const peaksIn = ({ peakRunning, peakQueued }: Load): Peaks => ({ peakRunning, peakQueued });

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

/** How many slots of a queue or a capacity are in use, and how many queries wait. */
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
  /** By queue: its own load, and then those of its capacities. */
  readonly #loads = new Map<string, [Load, ...Load[]]>();
  readonly #inner = new Map<string, Load>();
  /** How many wait, by queue and user, where that is capped. */
  readonly #waiting = new Map<string, number>();
  readonly #whole = new Load();
  /** The entries behind the holders, whose order can no longer change. */
  readonly #ahead: Waiter[] = [];

  constructor(policy: GatePolicy, onGrant: (waiter: Waiter) => void) {
    this.#policy = policy;
    this.#onGrant = onGrant;
    this.#lines = new Lines(policy.queues, { tally: this.tally, cursors: new Map() });
    for (const { name, within } of policy.queues) {
      const inner = within.map((capacity) => {
        const load = this.#inner.get(capacity.name) ?? new Load();
        this.#inner.set(capacity.name, load);
        return load;
      });
      this.#loads.set(name, [new Load(), ...inner, this.#whole]);
    }
  }

  /** Gives a newcomer a slot or a place in line, or says why it gets neither. */
  arrive(waiter: Waiter, mayWait: boolean): 'queue-timeout' | 'queue-full' | undefined {
    const { queue, line } = this.#lines.of(waiter.queue);
    const loads = this.#loadsOf(waiter.queue);
    const mayJoin = admits(this, this.#policy, queue, waiter);
    const waits = mustWait(this, this.#policy, queue, waiter);
    if (waits && !mayWait) return 'queue-timeout';
    const { maxQueued = Infinity, maxQueuedPerUser } = queue;
    const isFull =
      loads[0].queued >= maxQueued ||
      (this.#waiting.get(lineOf(waiter)) ?? 0) >= (maxQueuedPerUser ?? Infinity);
    if (isFull && waits && !mayJoin) return 'queue-full';

    this.#countQueued(waiter, 1);
    if (mayJoin) {
      this.#count(waiter, waiter.slots);
      this.#append(waiter);
    } else {
      line.add(waiter);
      if (!waits) this.#refill();
      // It would fit, but may stand behind a wide one.
      if (isFull && line.removeIfLast(waiter)) {
        this.#countQueued(waiter, -1);
        return 'queue-full';
      }
    }
    for (const load of loads) load.peakQueued = Math.max(load.peakQueued, load.queued);
    return undefined;
  }

  release(holder: Waiter): void {
    for (const load of this.#loadsOf(holder.queue)) load.running -= holder.slots;
    this.#depart(holder);
  }

  giveUp(waiter: Waiter): void {
    this.#countQueued(waiter, -1);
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
    return queue.settings.enforce === false && fullLimit(this.tally, queue, waiter) !== undefined;
  }

  peaksOfCapacity(name: string): Peaks {
    return peaksIn(this.#inner.get(name) ?? this.#whole);
  }

  peaksOf(queue: string): Peaks {
    return peaksIn(this.#loadsOf(queue)[0]);
  }

  #depart(waiter: Waiter): void {
    this.taken -= waiter.slots;
    this.#count(waiter, -waiter.slots);
    this.#grantWhatFits();
    if (isRefillDue(this, this.#policy, waiter.slots)) this.#refill();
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
    this.taken += waiter.slots;
    this.#ahead.push(waiter);
    this.#grantWhatFits();
  }

  #grantWhatFits(): void {
    for (;;) {
      const [next] = this.#ahead;
      if (!next || this.#whole.running + next.slots > this.#policy.slots) return;
      this.#ahead.shift();
      this.#countQueued(next, -1);
      for (const load of this.#loadsOf(next.queue)) {
        load.running += next.slots;
        load.peakRunning = Math.max(load.peakRunning, load.running);
      }
      this.#onGrant(next);
    }
  }

  #countQueued(waiter: Waiter, change: number): void {
    for (const load of this.#loadsOf(waiter.queue)) load.queued += change;
    if (this.#lines.of(waiter.queue).queue.maxQueuedPerUser === undefined) return;
    this.#waiting.set(lineOf(waiter), (this.#waiting.get(lineOf(waiter)) ?? 0) + change);
  }

  #loadsOf(queue: string): [Load, ...Load[]] {
    return this.#loads.get(queue) as [Load, ...Load[]];
  }
}

const lineOf = ({ queue, user }: Contender) => `${queue} ${user}`;
const peaksIn = ({ peakRunning, peakQueued }: Load): Peaks => ({ peakRunning, peakQueued });

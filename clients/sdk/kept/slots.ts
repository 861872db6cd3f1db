import type { ClassStanding } from '../../../shared/api/sync-routes.ts';
import { timeToStopMs } from '../leases/holder.ts';
import type { KeptQuery } from './kept-query.ts';

/** A slot that a gateway holds. Times are on its own clock. */
export interface Slot {
  readonly number: number;
  readonly heldSince: number;
  /** Until then nobody else can have it. */
  expiresAt: number;
  /** When its query must be told to stop, so as to have stopped by the expiry. */
  stopAt: number;
  query?: KeptQuery;
  /** Set if no further query may start on it. */
  isSpent?: boolean;
  /** Set once its query's job record names it. */
  isNamed?: boolean;
}

/** A slot that Sluice never granted, for one query during an outage. */
export function inventedSlot(number: number, now: number): Slot {
  return { number, heldSince: now, expiresAt: 0, stopAt: 0, isSpent: true };
}

/**
 * The slots of one class. A slot that has been dropped is never listed or used again, which is what
 * makes it safe for any later call, however stale, to give it back.
 */
export class Slots {
  readonly #held = new Map<number, Slot>();
  /** The last to be used is the first to be used again, so that those not needed stay idle. */
  #idle: Slot[] = [];
  /** Whether one has been dropped that Sluice has not been told of. */
  hasDropped = false;

  get count(): number {
    return this.#held.size;
  }

  get idleCount(): number {
    return this.#idle.length;
  }

  all(): Slot[] {
    return [...this.#held.values()];
  }

  get(number: number): Slot | undefined {
    return this.#held.get(number);
  }

  add(number: number, now: number): Slot {
    const slot = { number, heldSince: now, expiresAt: 0, stopAt: 0 };
    this.#held.set(number, slot);
    this.#idle.push(slot);
    return slot;
  }

  /** A query that has been told to stop keeps its slot too, since it runs until it has stopped. */
  extend(slot: Slot, { lifeMs }: ClassStanding['held'][number], sentAt: number): void {
    if (sentAt + lifeMs <= slot.expiresAt) return;
    slot.expiresAt = sentAt + lifeMs;
    slot.stopAt = slot.expiresAt - timeToStopMs(lifeMs);
    const onRenewed = slot.query?.options.onRenewed;
    if (onRenewed) queueMicrotask(onRenewed);
  }

  /** An idle slot that is good until after this time. Those that are not are dropped. */
  take(goodAt: number): Slot | undefined {
    for (let slot = this.#idle.pop(); slot; slot = this.#idle.pop()) {
      if (goodAt < slot.stopAt) return slot;
      this.drop(slot);
    }
    return undefined;
  }

  /** Takes back a slot whose query has ended. */
  putBack(slot: Slot): void {
    slot.query = undefined;
    if (slot.isSpent) this.drop(slot);
    else this.#idle.push(slot);
  }

  drop(slot: Slot): void {
    slot.isSpent = true;
    if (!this.#held.delete(slot.number)) return;
    this.hasDropped = true;
    if (!slot.query) this.#idle = this.#idle.filter((idle) => idle !== slot);
  }

  /** Drops those that have been idle for longest, and says how many there were. */
  dropIdle(count: number): number {
    const dropped = this.#idle.splice(0, Math.max(count, 0));
    for (const slot of dropped) this.drop(slot);
    return dropped.length;
  }
}

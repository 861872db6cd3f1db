import { type Ask, maxAsks } from '../../../shared/api/sync-routes.ts';
import { turnMs } from './surroundings.ts';

/** A class's places in its queue's line. Each keeps the time of arrival that it was made with. */
export class Asks {
  /** By slot number, in the order of the line. */
  readonly #open = new Map<number, Ask>();
  #withdrawn: Ask[] = [];

  get count(): number {
    return this.#open.size;
  }

  get open(): Ask[] {
    return [...this.#open.values()];
  }

  /** Those that Sluice may not know to have been dropped. */
  get withdrawn(): Ask[] {
    return this.#withdrawn.slice(0, maxAsks);
  }

  /**
   * Makes there be `count`. `arrivalOf(n)` is when the waiter arrived that the nth stands for. An ask
   * that is a turn older than the first of them would let later waiters pass others, so it goes.
   */
  adjust(count: number, arrivalOf: (index: number) => number, newSlot: () => number): void {
    const firstAt = count > 0 ? arrivalOf(0) : Infinity;
    for (const ask of this.open) {
      const isServed = ask.arrivedAt < firstAt && this.count > count;
      if (isServed || ask.arrivedAt < firstAt - turnMs) this.#withdraw(ask);
    }
    for (const ask of this.open.slice(count)) this.#withdraw(ask);
    while (this.count < count) {
      const slot = newSlot();
      this.#open.set(slot, { slot, arrivedAt: arrivalOf(this.count) });
    }
  }

  /** Says whether this was an open ask. It no longer is. */
  fulfil(slot: number): boolean {
    return this.#open.delete(slot);
  }

  /** Sluice has answered a call that told of this many withdrawals. */
  confirmWithdrawn(count: number): void {
    this.#withdrawn = this.#withdrawn.slice(count);
  }

  #withdraw(ask: Ask): void {
    this.#open.delete(ask.slot);
    this.#withdrawn.push(ask);
  }
}

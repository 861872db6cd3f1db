import { type Ask, maxAsks } from '../../../shared/api/sync-routes.ts';
import { turnMs } from './surroundings.ts';

/**
 * How much older an ask may be than its class's first waiter. That lets the waiter pass others, but to
 * replace the ask sooner would lose its place among those that wait inside the gate.
 */
const maxLeadMs = 3 * turnMs;

/** A class's places in its queue's line. Each keeps the time of arrival that it was made with. */
export class Asks {
  /** By slot number, in the order of the line. */
  readonly #open = new Map<number, Ask>();
  #placed = new Set<number>();
  #withdrawn: Ask[] = [];

  get count(): number {
    return this.#open.size;
  }

  toSend(checksAll: boolean): Ask[] {
    if (checksAll) this.#placed.clear();
    const asks = [...this.#open.values()];
    return asks.map((ask) => (this.#placed.has(ask.slot) ? { ...ask, isPlaced: true } : ask));
  }

  /** Those that Sluice may not know to have been dropped. */
  get withdrawn(): Ask[] {
    return this.#withdrawn.slice(0, maxAsks);
  }

  /**
   * Makes there be `count`. `arrivalOf(n)` is when the waiter arrived that the nth stands for. If there
   * are too many, those whose waiters have been served go first.
   */
  adjust(count: number, arrivalOf: (index: number) => number, newSlot: () => number): void {
    const firstAt = count > 0 ? arrivalOf(0) : Infinity;
    for (const ask of this.#open.values()) {
      const isServed = ask.arrivedAt < firstAt && this.count > count;
      if (isServed || ask.arrivedAt < firstAt - maxLeadMs) this.#withdraw(ask);
    }
    for (const ask of [...this.#open.values()].slice(count)) this.#withdraw(ask);
    while (this.count < count) {
      const slot = newSlot();
      this.#open.set(slot, { slot, arrivedAt: arrivalOf(this.count) });
    }
  }

  /** Says whether this was an open ask. It no longer is. */
  fulfil(slot: number): boolean {
    return this.#open.delete(slot);
  }

  /** Sluice has answered a call that listed these. */
  confirm({ asks, withdrawn }: { asks: Ask[]; withdrawn: Ask[] }): void {
    this.#placed = new Set(asks.map(({ slot }) => slot));
    this.#withdrawn = this.#withdrawn.slice(withdrawn.length);
  }

  #withdraw(ask: Ask): void {
    this.#open.delete(ask.slot);
    this.#withdrawn.push(ask);
  }
}

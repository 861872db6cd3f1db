import { type Ask, maxAsks } from '../../../shared/api/sync-routes.ts';

export interface WantedAsks {
  count: number;
  /** When the waiter arrived that the nth stands for. */
  arrivalOf(index: number): number;
  /** How much older an ask may be than the first waiter. By so much, that waiter may pass others. */
  maxLeadMs: number;
}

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

  /** If there are too many, those whose waiters have been served go first. */
  adjust({ count, arrivalOf, maxLeadMs }: WantedAsks, newSlot: () => number): void {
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

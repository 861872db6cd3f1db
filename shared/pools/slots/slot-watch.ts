import type { Clock } from '../../core/clock.ts';
import type { Slot } from './rules/slot.ts';
import type { SlotStore } from './slot-store.ts';

interface Poll {
  slot: Promise<Slot | undefined>;
  hurry(): void;
}

/** Lets all of a process's waiters at a slot share one read. It runs only while one awaits it. */
export class SlotWatch {
  readonly #polls = new Map<string, Poll>();
  readonly #store: SlotStore;
  readonly #clock: Clock;

  constructor(store: SlotStore, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  /** The slot as the next read finds it. If none is planned, that is in `afterMs`. */
  next(slotId: string, afterMs: number): Promise<Slot | undefined> {
    const poll = this.#polls.get(slotId) ?? this.#plan(slotId, afterMs);
    return poll.slot;
  }

  /** Says that this process has changed the slot, so its waiters need not sleep on. */
  changed(slotId: string): void {
    this.#polls.get(slotId)?.hurry();
  }

  #plan(slotId: string, afterMs: number): Poll {
    let hurry = () => {};
    const due = new Promise<void>((resolve) => {
      const cancel = this.#clock.after(afterMs, resolve);
      hurry = () => {
        cancel();
        resolve();
      };
    });
    const slot = due.then(() => {
      this.#polls.delete(slotId);
      return this.#store.get(slotId);
    });
    const poll = { slot, hurry };
    this.#polls.set(slotId, poll);
    return poll;
  }
}

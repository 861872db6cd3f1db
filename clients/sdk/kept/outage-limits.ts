import type { Route } from './router.ts';
import type { SlotClass } from './slot-class.ts';
import type { Slot } from './slots.ts';

/** A running query, on a kept slot or on a lease of its own. */
export interface Run {
  readonly route: Route;
}

/**
 * Holds a gateway that keeps running to the slots that it last held in each queue, kept or leased.
 * Afterwards, it sets a slot aside for each query that still runs and that Sluice does not count.
 */
export class OutageLimits {
  readonly #classes: ReadonlyMap<string, SlotClass>;
  /** By queue, the kept slots at the last reply. */
  readonly #kept = new Map<string, number>();
  /** By queue, the leases that run, and how many there are with those that could not be released. */
  readonly #leased = new Map<string, { runs: Set<Run>; held: number }>();
  /** The runs that Sluice does not count, each with the slot that is set aside for it. */
  readonly #uncounted = new Map<Run, { slotClass: SlotClass; slot: Slot } | undefined>();

  constructor(classes: ReadonlyMap<string, SlotClass>) {
    this.#classes = classes;
  }

  noteReply(): void {
    this.#kept.clear();
    for (const { route, slots } of this.#classes.values()) {
      this.#kept.set(route.queue, (this.#kept.get(route.queue) ?? 0) + slots.count);
    }
    for (const leased of this.#leased.values()) leased.held = leased.runs.size;
  }

  noteLeased(run: Run): void {
    const leased = this.#leased.get(run.route.queue) ?? { runs: new Set(), held: 0 };
    this.#leased.set(run.route.queue, leased);
    leased.held = Math.max(leased.held, leased.runs.add(run).size);
  }

  /** Sluice has heard that a lease in this queue is released. */
  noteReleased(queue: string): void {
    const leased = this.#leased.get(queue);
    if (leased) leased.held = Math.max(leased.held - 1, leased.runs.size);
  }

  noteUncounted(run: Run): void {
    if (!this.#uncounted.has(run)) this.#uncounted.set(run, undefined);
  }

  /** Returns the class that gets back a slot that was set aside. */
  noteEnded(run: Run): SlotClass | undefined {
    this.#leased.get(run.route.queue)?.runs.delete(run);
    const aside = this.#uncounted.get(run);
    this.#uncounted.delete(run);
    aside?.slotClass.slots.putBack(aside.slot);
    return aside?.slotClass;
  }

  /** Whether a query runs in this queue that neither has a slot nor has had one set aside. */
  lacksSlot(queue: string): boolean {
    return this.#lacking(queue).length > 0;
  }

  /** Gives a class's idle slots to the runs that lack one, before any waiter can have them. */
  setAside(slotClass: SlotClass, now: number): void {
    for (const run of this.#lacking(slotClass.route.queue)) {
      const slot = slotClass.slots.take(now);
      if (!slot) return;
      this.#uncounted.set(run, { slotClass, slot });
    }
  }

  /** The class whose first waiter is to start now, during an outage, if the queue has room for it. */
  nextIn(queue: string): SlotClass | undefined {
    const classes = this.classesOf(queue);
    const { runs = [], held = 0 } = this.#leased.get(queue) ?? {};
    const leases = [...runs];
    const running = classes.reduce((sum, each) => sum + each.running.size, leases.length);
    if (running >= Math.max((this.#kept.get(queue) ?? 0) + held, 1)) return undefined;
    const mayStart = ({ route, line, running: own }: SlotClass) =>
      line.length > 0 &&
      running < route.queueLimit &&
      own.size + leases.filter((run) => run.route.classKey === route.classKey).length < route.limit;
    const arrival = ({ line }: SlotClass) => line.head()?.arrivedAt ?? 0;
    return classes
      .filter(mayStart)
      .sort((a, b) => b.route.priority - a.route.priority || arrival(a) - arrival(b))[0];
  }

  classesOf(queue: string): SlotClass[] {
    return [...this.#classes.values()].filter(({ route }) => route.queue === queue);
  }

  #lacking(queue: string): Run[] {
    if (this.#uncounted.size === 0) return [];
    return [...this.#uncounted].flatMap(([run, aside]) =>
      run.route.queue === queue && !aside?.slotClass.slots.get(aside.slot.number) ? run : [],
    );
  }
}

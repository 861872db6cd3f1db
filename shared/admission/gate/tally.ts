import { type Demand, queueTagOf, slotsOf, userTagOf } from './entry-key.ts';
import type { InnerCapacity, QueuePolicy } from './gate-policy.ts';

/** How many slots are taken by each queue, and by each user in it. */
export class Tally {
  /** By the queue's tag. */
  readonly #queues = new Map<string, { total: number; byUser: Map<string, number> }>();

  static of(entries: { key: string }[]): Tally {
    const tally = new Tally();
    for (const { key } of entries)
      tally.add({ tag: queueTagOf(key) }, userTagOf(key), slotsOf(key));
    return tally;
  }

  add({ tag }: Pick<QueuePolicy, 'tag'>, user: string, count: number): void {
    const counts = this.#queues.get(tag) ?? { total: 0, byUser: new Map() };
    this.#queues.set(tag, counts);
    counts.total += count;
    counts.byUser.set(user, (counts.byUser.get(user) ?? 0) + count);
  }

  inQueue(queue: QueuePolicy): number {
    return this.#queues.get(queue.tag)?.total ?? 0;
  }

  ofUser(queue: QueuePolicy, user: string): number {
    return this.#queues.get(queue.tag)?.byUser.get(user) ?? 0;
  }

  inCapacity({ tags }: Pick<InnerCapacity, 'tags'>): number {
    return tags.reduce((sum, tag) => sum + (this.#queues.get(tag)?.total ?? 0), 0);
  }

  fitsQueue(queue: QueuePolicy, slots: number): boolean {
    return !queue.isShut && this.inQueue(queue) + slots <= (queue.queueCap ?? Infinity);
  }

  fitsCapacity(capacity: InnerCapacity, slots: number): boolean {
    return this.inCapacity(capacity) + slots <= capacity.limit;
  }

  fitsUser(queue: QueuePolicy, { user, slots }: Demand): boolean {
    return this.ofUser(queue, user) + slots <= (queue.userCap ?? Infinity);
  }

  /** Whether the limits of a queue, and of the capacities inside its gate, leave it so many slots. */
  isOpen(queue: QueuePolicy, slots = 1): boolean {
    const fits = (capacity: InnerCapacity) => this.fitsCapacity(capacity, slots);
    return slots <= queue.widest && this.fitsQueue(queue, slots) && queue.within.every(fits);
  }

  isOpenTo(queue: QueuePolicy, demand: Demand): boolean {
    return this.isOpen(queue, demand.slots) && this.fitsUser(queue, demand);
  }
}

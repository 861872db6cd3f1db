import { queueTagOf, userTagOf } from './entry-key.ts';
import type { QueuePolicy } from './gate-policy.ts';
/** How many entries there are of each queue, and of each user in it. */
export class Tally {
  /** By the queue's tag. */
  readonly #queues = new Map<string, { total: number; byUser: Map<string, number> }>();

  static of(entries: { key: string }[]): Tally {
    const tally = new Tally();
    for (const { key } of entries) tally.add({ tag: queueTagOf(key) }, userTagOf(key), 1);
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

  /** Whether the queue's own limits let one more of its entries join. */
  isOpen(queue: QueuePolicy): boolean {
    return !queue.isShut && this.inQueue(queue) < (queue.queueCap ?? Infinity);
  }

  isOpenTo(queue: QueuePolicy, user: string): boolean {
    return this.isOpen(queue) && this.ofUser(queue, user) < (queue.userCap ?? Infinity);
  }
}

import type { Gate } from '../gate/gate.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import { Tally } from '../gate/tally.ts';
import { type Contender, Line, type Standing } from './line.ts';
/** A copy of a gate's standing, for `Lines` to change. */
export function standingOf(gate: Gate): Standing {
  return { tally: Tally.of(gate.entries), cursors: new Map(gate.cursors) };
}

/**
 * The lines of a gate's queues. It decides who goes next, for refills, positions and what-if replays
 * alike: the head of the queue that is furthest below its share, and among equals the first to arrive.
 */
export class Lines<Waiter extends Contender> {
  readonly #standing: Standing;
  readonly #members = new Map<string, { queue: QueuePolicy; line: Line<Waiter> }>();

  constructor(queues: QueuePolicy[], standing: Standing, waiters: Iterable<Waiter> = []) {
    this.#standing = standing;
    for (const queue of queues)
      this.#members.set(queue.name, { queue, line: new Line(queue, standing) });
    for (const waiter of [...waiters].sort((a, b) => (a.rank < b.rank ? -1 : 1))) {
      this.of(waiter.queue).line.add(waiter);
    }
  }

  of(queue: string): { queue: QueuePolicy; line: Line<Waiter> } {
    const member = this.#members.get(queue);
    if (!member) throw new Error(`${queue} is not a queue of this gate.`);
    return member;
  }

  /** Takes those who go next out of their lines, up to a count, and adds them to the standing. */
  take(count: number): Waiter[] {
    const taken: Waiter[] = [];
    while (taken.length < count) {
      const next = this.#next();
      if (!next) break;
      const { queue, line } = this.of(next.queue);
      this.#standing.tally.add(queue, next.user, 1);
      if (queue.fairShare) this.#standing.cursors.set(queue.name, next.user);
      line.remove(next);
      taken.push(next);
    }
    return taken;
  }

  #next(): Waiter | undefined {
    const { tally } = this.#standing;
    let best: { head: Waiter; use: number } | undefined;
    for (const { queue, line } of this.#members.values()) {
      const head = tally.isOpen(queue) ? line.head() : undefined;
      const use = tally.inQueue(queue) / queue.share;
      const isBetter =
        !best || use < best.use || (use === best.use && head && head.rank < best.head.rank);
      if (head && isBetter) best = { head, use };
    }
    return best?.head;
  }
}

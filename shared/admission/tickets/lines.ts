import type { Gate } from '../gate/gate.ts';
import type { InnerCapacity, QueuePolicy } from '../gate/gate-policy.ts';
import { Tally } from '../gate/tally.ts';
import { type Contender, Line, type Standing } from './line.ts';

/** A copy of a gate's standing, for `Lines` to change. */
export function standingOf(gate: Gate): Standing {
  return { tally: Tally.of(gate.entries), cursors: new Map(gate.cursors) };
}

interface Member<Waiter extends Contender> {
  queue: QueuePolicy;
  line: Line<Waiter>;
}

interface Branch<Waiter extends Contender> {
  capacity: InnerCapacity;
  nodes: Node<Waiter>[];
}

type Node<Waiter extends Contender> = Member<Waiter> | Branch<Waiter>;

/** A member's next waiter, and how much of its share the member uses. */
interface Bid<Waiter> {
  member: string;
  head: Waiter;
  use: number;
}

/**
 * The lines of a gate's queues. It decides who goes next, for refills, positions and what-if replays
 * alike. At each level of the capacities, that is the head of the member that is furthest below its
 * share. A head that is too wide for a limit holds up all who are under that limit, or narrower ones
 * would pass it for ever.
 *
 * Among equal members of the outermost capacity, the first to arrive goes first. Equal members of a
 * nested one take turns. A wide head cannot join the gate until its nested capacity has room, so it is
 * the turn that keeps its claim while the others' slots drain.
 */
export class Lines<Waiter extends Contender> {
  readonly #standing: Standing;
  readonly #members = new Map<string, Member<Waiter>>();
  readonly #root: Node<Waiter>[] = [];

  constructor(queues: QueuePolicy[], standing: Standing, waiters: Iterable<Waiter> = []) {
    this.#standing = standing;
    const branches = new Map<InnerCapacity, Node<Waiter>[]>();
    for (const queue of queues) {
      let nodes = this.#root;
      for (const capacity of queue.within) {
        const inside = branches.get(capacity) ?? [];
        if (!branches.has(capacity)) nodes.push({ capacity, nodes: inside });
        branches.set(capacity, inside);
        nodes = inside;
      }
      const member = { queue, line: new Line<Waiter>(queue, standing) };
      nodes.push(member);
      this.#members.set(queue.name, member);
    }
    for (const waiter of [...waiters].sort((a, b) => (a.rank < b.rank ? -1 : 1))) {
      this.of(waiter.queue).line.add(waiter);
    }
  }

  of(queue: string): Member<Waiter> {
    const member = this.#members.get(queue);
    if (!member) throw new Error(`${queue} is not a queue of this gate.`);
    return member;
  }

  /** Takes those who go next out of their lines, until they have so many slots, and counts them. */
  take(slots: number): Waiter[] {
    const taken: Waiter[] = [];
    for (let room = slots; room > 0; ) {
      const next = this.#nextAmong(this.#root);
      if (!next) break;
      const { queue, line } = this.of(next.queue);
      this.#standing.tally.add(queue, next.user, next.slots);
      if (queue.fairShare) this.#standing.cursors.set(queue.name, next.user);
      for (const [depth, capacity] of queue.within.entries()) {
        this.#standing.cursors.set(cursorOf(capacity), (queue.within[depth + 1] ?? queue).name);
      }
      line.remove(next);
      taken.push(next);
      room -= next.slots;
    }
    return taken;
  }

  /** Among equals, the first to arrive goes next; or with `lastTurn`, the next name after that one. */
  #nextAmong(nodes: Node<Waiter>[], lastTurn?: string): Waiter | undefined {
    const turnOf = ({ member, head }: Bid<Waiter>) =>
      lastTurn === undefined ? head.rank : `${Number(member <= lastTurn)}${member}`;
    let best: Bid<Waiter> | undefined;
    for (const node of nodes) {
      const bid = this.#bidOf(node);
      if (
        bid &&
        (!best || bid.use < best.use || (bid.use === best.use && turnOf(bid) < turnOf(best)))
      )
        best = bid;
    }
    return best?.head;
  }

  /** A member makes no bid unless its limit has room for its next waiter. */
  #bidOf(node: Node<Waiter>): Bid<Waiter> | undefined {
    const { tally, cursors } = this.#standing;
    if ('queue' in node) {
      const head = node.line.head();
      if (!head || !tally.fitsQueue(node.queue, head.slots)) return undefined;
      return { member: node.queue.name, head, use: tally.inQueue(node.queue) / node.queue.share };
    }
    const head = this.#nextAmong(node.nodes, cursors.get(cursorOf(node.capacity)) ?? '');
    if (!head || !tally.fitsCapacity(node.capacity, head.slots)) return undefined;
    return {
      member: node.capacity.name,
      head,
      use: tally.inCapacity(node.capacity) / node.capacity.share,
    };
  }
}

/** No queue's name begins with `~`. */
const cursorOf = ({ name }: InnerCapacity) => `~${name}`;

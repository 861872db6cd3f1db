import type { QueuePolicy } from '../../../shared/admission/gate/gate-policy.ts';
import type { Contender, Standing } from '../../../shared/admission/tickets/next-in-line.ts';
import { SortedList } from './sorted-list.ts';

/** What lanes sort by. */
interface Place {
  priority: number;
  /** With fair shares, how many entries the lane's user has. */
  entries: number;
  /** With fair shares the user, and otherwise the rank of the lane's head. */
  turn: string;
}

interface Link<Waiter> {
  waiter: Waiter;
  next?: Link<Waiter>;
}

interface Lane<Waiter> extends Place {
  /** Whether it is among the open lanes. */
  isOpen: boolean;
  head: Link<Waiter>;
  tail: Link<Waiter>;
}

/**
 * One queue's waiters outside the gate, in the lanes that their tickets would have.
 *
 * `admitNext` decides who goes next, by a scan. This keeps lanes sorted, so that it can hand that
 * scan the one or two heads that could win, however many wait.
 */
export class Line<Waiter extends Contender> {
  size = 0;
  readonly #queue: QueuePolicy;
  readonly #standing: Standing;
  readonly #lanesByUser = new Map<string, Lane<Waiter>[]>();
  /** The lanes whose user is not at the cap. */
  readonly #open = new SortedList<Lane<Waiter>, Place>(byPlace);

  constructor(queue: QueuePolicy, standing: Standing) {
    this.#queue = queue;
    this.#standing = standing;
  }

  contenders(): Waiter[] {
    const first = this.#open.first();
    if (!first) return [];
    if (!this.#queue.fairShare) return [first.head.waiter];
    const turn = this.#standing.cursors.get(this.#queue.name) ?? '';
    const next = this.#open.firstAfter({ priority: first.priority, entries: first.entries, turn });
    return next ? [first.head.waiter, next.head.waiter] : [first.head.waiter];
  }

  /** Waiters must be added in the order of their ranks. */
  add(waiter: Waiter): void {
    this.size++;
    const link = { waiter };
    const lanes = this.#lanesByUser.get(this.#ownerOf(waiter)) ?? [];
    const lane = lanes.find(({ priority }) => priority === waiter.priority);
    if (lane) {
      lane.tail.next = link;
      lane.tail = link;
      return;
    }
    const added = {
      priority: waiter.priority,
      entries: 0,
      turn: '',
      isOpen: false,
      head: link,
      tail: link,
    };
    this.#lanesByUser.set(this.#ownerOf(waiter), [...lanes, added]);
    this.#place(added);
  }

  /** It must head its lane. One that times out does, since a queue has one timeout for all. */
  remove(waiter: Waiter): void {
    const owner = this.#ownerOf(waiter);
    const lanes = this.#lanesByUser.get(owner) ?? [];
    const lane = lanes.find(({ head }) => head.waiter === waiter);
    if (!lane) throw new Error('Only the head of a lane can leave it.');
    this.size--;
    if (lane.head.next) {
      lane.head = lane.head.next;
      this.#place(lane);
      return;
    }
    this.#open.delete(lane);
    if (lanes.length === 1) this.#lanesByUser.delete(owner);
    else lanes.splice(lanes.indexOf(lane), 1);
  }

  /** To be called whenever the tally of a user in this queue has changed. */
  recount(user: string): void {
    for (const lane of this.#lanesByUser.get(user) ?? []) this.#place(lane);
  }

  /** Puts a lane where its head and its user's tally now have it. */
  #place(lane: Lane<Waiter>): void {
    const { hasUserLanes, fairShare, userCap = Infinity } = this.#queue;
    const { user, rank } = lane.head.waiter;
    const held = hasUserLanes ? this.#standing.tally.ofUser(this.#queue, user) : 0;
    const entries = fairShare ? held : 0;
    const turn = fairShare ? user : rank;
    const isOpen = held < userCap;
    if (entries === lane.entries && turn === lane.turn && isOpen === lane.isOpen) return;
    if (lane.isOpen) this.#open.delete(lane);
    lane.entries = entries;
    lane.turn = turn;
    lane.isOpen = isOpen;
    if (isOpen) this.#open.add(lane);
  }

  #ownerOf({ user }: Waiter): string {
    return this.#queue.hasUserLanes ? user : '';
  }
}

function byPlace(a: Place, b: Place): number {
  const lead = b.priority - a.priority || a.entries - b.entries;
  return lead || (a.turn < b.turn ? -1 : Number(a.turn !== b.turn));
}

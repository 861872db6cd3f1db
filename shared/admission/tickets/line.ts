import { SortedList } from '../../core/sorted-list.ts';
import type { Demand } from '../gate/entry-key.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';
import type { Tally } from '../gate/tally.ts';

/** A waiter, as far as the order of admission goes. */
export interface Contender extends Demand {
  queue: string;
  priority: number;
  /** Sorts by time of arrival. */
  rank: string;
}

/** The state that the order depends on. Admitting a waiter changes it. */
export interface Standing {
  tally: Tally;
  /** Who had the last turn: a user in a queue with fair shares, or a member of a nested capacity. */
  cursors: Map<string, string>;
}

/** What the users of a line sort by. */
interface Claim {
  priority: number;
  /** With fair shares, how many slots the user has. */
  held: number;
  /** With fair shares the user, and otherwise the rank of the user's next waiter, made unique. */
  turn: string;
}

interface Link<Waiter> {
  waiter: Waiter;
  next?: Link<Waiter>;
}

/** One user's waiters, or everyone's in a queue that does not tell users apart. */
interface Owner<Waiter> {
  /** One for each priority, highest first. Each is in order of arrival. */
  lanes: { head: Link<Waiter>; tail: Link<Waiter> }[];
  /** Absent while the user's cap has no room for their next waiter. Their others wait behind it. */
  claim?: Claim & { waiter: Waiter };
}

/**
 * One queue's waiters outside the gate. The highest priority goes first; then, with fair shares, the
 * user who has the fewest slots, in turn among equals; then the first to arrive.
 */
export class Line<Waiter extends Contender> {
  size = 0;
  readonly #queue: QueuePolicy;
  readonly #standing: Standing;
  readonly #owners = new Map<string, Owner<Waiter>>();
  readonly #claims = new SortedList<Claim & { waiter: Waiter }, Claim>(byClaim);

  constructor(queue: QueuePolicy, standing: Standing) {
    this.#queue = queue;
    this.#standing = standing;
  }

  /** Who goes next, among the users whose cap has room. */
  head(): Waiter | undefined {
    const first = this.#claims.first();
    if (!first || !this.#queue.fairShare) return first?.waiter;
    const { priority, held } = first;
    const turn = this.#standing.cursors.get(this.#queue.name) ?? '';
    const next = this.#claims.firstAfter({ priority, held, turn });
    return (next?.priority === priority && next.held === held ? next : first).waiter;
  }

  /** Waiters must be added in the order of their ranks. */
  add(waiter: Waiter): void {
    this.size++;
    const link = { waiter };
    const owner = this.#owners.get(this.#ownerOf(waiter)) ?? { lanes: [] };
    const lane = owner.lanes.find(({ head }) => head.waiter.priority === waiter.priority);
    if (lane) {
      lane.tail.next = link;
      lane.tail = link;
      return;
    }
    owner.lanes.push({ head: link, tail: link });
    owner.lanes.sort((a, b) => b.head.waiter.priority - a.head.waiter.priority);
    this.#owners.set(this.#ownerOf(waiter), owner);
    this.reconsider(waiter);
  }

  /** It must head its lane. One that times out does, since a queue has one timeout for all. */
  remove(waiter: Waiter): void {
    const lanes = this.#owners.get(this.#ownerOf(waiter))?.lanes ?? [];
    const lane = lanes.find(({ head }) => head.waiter === waiter);
    if (!lane) throw new Error('Only the head of a lane can leave it.');
    this.size--;
    if (lane.head.next) lane.head = lane.head.next;
    else lanes.splice(lanes.indexOf(lane), 1);
    this.reconsider(waiter);
  }

  /** Takes back the waiter that was added last, if it is still there. */
  removeIfLast(waiter: Waiter): boolean {
    const lanes = this.#owners.get(this.#ownerOf(waiter))?.lanes ?? [];
    const lane = lanes.find(({ tail }) => tail.waiter === waiter);
    if (!lane) return false;
    if (lane.head === lane.tail) this.remove(waiter);
    else {
      let before = lane.head;
      while (before.next && before.next !== lane.tail) before = before.next;
      before.next = undefined;
      lane.tail = before;
      this.size--;
    }
    return true;
  }

  /** To be called whenever the tally of this one's user has changed. */
  reconsider(of: Demand): void {
    const owner = this.#owners.get(this.#ownerOf(of));
    if (!owner) return;
    if (owner.claim) this.#claims.delete(owner.claim);
    const waiter = owner.lanes[0]?.head.waiter;
    owner.claim = waiter && this.#claimOf(waiter);
    if (owner.claim) this.#claims.add(owner.claim);
    if (!waiter) this.#owners.delete(this.#ownerOf(of));
  }

  #claimOf(waiter: Waiter): Owner<Waiter>['claim'] {
    const { fairShare } = this.#queue;
    const { user, rank, priority } = waiter;
    const held = this.#standing.tally.ofUser(this.#queue, user);
    if (!this.#standing.tally.fitsUser(this.#queue, waiter)) return undefined;
    return {
      priority,
      held: fairShare ? held : 0,
      turn: fairShare ? user : rank + this.#ownerOf(waiter),
      waiter,
    };
  }

  #ownerOf({ user }: Demand): string {
    return this.#queue.hasUserLanes ? user : '';
  }
}

function byClaim(a: Claim, b: Claim): number {
  const lead = b.priority - a.priority || a.held - b.held;
  return lead || (a.turn < b.turn ? -1 : Number(a.turn !== b.turn));
}

import type { Tally } from '../gate/gate.ts';
import type { QueuePolicy } from '../gate/gate-policy.ts';

/** A waiter, as far as the order of admission goes. */
export interface Contender {
  queue: string;
  user: string;
  priority: number;
  /** Sorts by time of arrival. */
  rank: string;
}

/** The state that the order depends on. Admitting a waiter changes it. */
export interface Standing {
  tally: Tally;
  /** For each queue with fair shares, the user who was admitted last. */
  cursors: Map<string, string>;
}

/**
 * Takes the waiter who gets the next slot, and counts it in the standing.
 *
 * The queue that is furthest below its share goes first. Within it, the highest priority does; then,
 * with fair shares, the user who has the fewest slots, in turn among equals; then the first to arrive.
 */
export function admitNext<Waiter extends Contender>(
  queues: QueuePolicy[],
  waitersOf: (queue: QueuePolicy) => Iterable<Waiter>,
  standing: Standing,
): Waiter | undefined {
  const { tally, cursors } = standing;
  let best: { queue: QueuePolicy; head: Waiter; use: number } | undefined;
  for (const queue of queues) {
    const use = tally.inQueue(queue) / queue.share;
    if (!tally.isOpen(queue) || (best && use > best.use)) continue;
    const head = headOf(queue, waitersOf(queue), standing);
    if (head && (!best || use < best.use || head.rank < best.head.rank))
      best = { queue, head, use };
  }
  if (!best) return undefined;
  tally.add(best.queue, best.head.user);
  if (best.queue.fairShare) cursors.set(best.queue.name, best.head.user);
  return best.head;
}

/** Takes waiters as `admitNext` does, up to a count, and returns them in that order. */
export function admitInOrder<Waiter extends Contender>(
  queues: QueuePolicy[],
  waiters: Waiter[],
  standing: Standing,
  count: number,
): Waiter[] {
  // Of one user's waiters at one priority, only the first can be next.
  const lanes = new Map<string, Waiter[]>();
  const laneOf = ({ queue, priority, user }: Waiter) => `${queue} ${priority} ${user}`;
  for (const waiter of waiters.toSorted((a, b) => (a.rank < b.rank ? 1 : -1))) {
    const lane = lanes.get(laneOf(waiter)) ?? [];
    lanes.set(laneOf(waiter), lane);
    lane.push(waiter);
  }
  const heads = new Map(queues.map(({ name }) => [name, new Set<Waiter>()]));
  const advance = (lane: Waiter[] = []) => {
    const head = lane.pop();
    if (head) heads.get(head.queue)?.add(head);
  };
  for (const lane of lanes.values()) advance(lane);

  const admitted: Waiter[] = [];
  while (admitted.length < count) {
    const next = admitNext(queues, ({ name }) => heads.get(name) ?? [], standing);
    if (!next) break;
    admitted.push(next);
    heads.get(next.queue)?.delete(next);
    advance(lanes.get(laneOf(next)));
  }
  return admitted;
}

function headOf<Waiter extends Contender>(
  queue: QueuePolicy,
  waiters: Iterable<Waiter>,
  standing: Standing,
): Waiter | undefined {
  let head: Waiter | undefined;
  for (const waiter of waiters) {
    if (head && !goesBefore(waiter, head, queue, standing)) continue;
    if (standing.tally.isOpenTo(queue, waiter.user)) head = waiter;
  }
  return head;
}

function goesBefore(a: Contender, b: Contender, queue: QueuePolicy, standing: Standing): boolean {
  if (a.priority !== b.priority) return a.priority > b.priority;
  if (!queue.fairShare || a.user === b.user) return a.rank < b.rank;
  const lead = standing.tally.ofUser(queue, a.user) - standing.tally.ofUser(queue, b.user);
  if (lead !== 0) return lead < 0;
  const cursor = standing.cursors.get(queue.name) ?? '';
  const aIsAhead = a.user > cursor;
  return aIsAhead === b.user > cursor ? a.user < b.user : aIsAhead;
}

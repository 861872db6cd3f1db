/** How a waiter stands, as far as timing goes. */
export interface Prospect {
  position: number;
  /** About how long lies between two departures. */
  paceMs: number;
  /** The same, at the queue's best of late. */
  bestPaceMs: number;
  slots: number;
  waitedMs: number;
}

/** How long a waiter near the front sleeps before it looks again: most of its estimated wait. */
export function lookAgainMs({ position, paceMs, slots }: Prospect): number {
  // Any number of holders may leave at once, so those who would replace them never sleep for long.
  const longest = position <= Math.max(slots, 1) ? 250 : 500;
  return clamp(0.6 * position * paceMs, 8 + 2 * position, longest);
}

/**
 * When a waiter that is not held open should come back: by the time that it nears the front.
 *
 * One that comes late idles a slot, which slows the pace, and so makes others come late. To break that
 * circle, it goes by the queue's best pace, and assumes a fast queue until it has waited long enough to
 * know better. The bound by position limits how long slots stay idle if the queue suddenly speeds up.
 */
export function comeBackMs(prospect: Prospect, heldWaiters: number): number {
  const { position, waitedMs } = prospect;
  const soonest = Math.max(lookAgainMs(prospect), 50);
  if (position <= heldWaiters) return soonest;
  const ahead = position - heldWaiters / 2;
  // A deployment that can hold no call open can take few polls, and they share a limit with renewals.
  // By the best pace its waiters would pass that limit, and some would be refused until they lapsed.
  const [thrift, paceMs] = heldWaiters === 0 ? [10, prospect.paceMs] : [1, prospect.bestPaceMs];
  const latest = clamp(waitedMs, 6 * thrift * ahead, 50 * thrift * ahead);
  return Math.max(clamp(0.8 * ahead * paceMs, 2 * ahead, latest), soonest);
}

function clamp(value: number, lowest: number, highest: number): number {
  return Math.round(Math.min(Math.max(value, lowest), highest));
}

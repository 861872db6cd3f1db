import type { HeldBy, WaitReason } from '../../api/fields.ts';
import { maxSlotsInLease } from '../../api/fields.ts';
import { pathOf } from '../../jobs/held-by.ts';
import { type Demand, demandOf } from '../gate/entry-key.ts';
import type { Gate } from '../gate/gate.ts';
import { type GatePolicy, type QueuePolicy, queueOfKey } from '../gate/gate-policy.ts';
import { Tally } from '../gate/tally.ts';

/** The innermost limit that has no room for a demand, short of its gate's. Without a user, no cap counts. */
export function fullLimit(
  tally: Tally,
  queue: QueuePolicy,
  { user, slots = 1 }: Partial<Demand> = {},
): HeldBy | undefined {
  const { name, settings } = queue;
  const { limit, perUserLimit = Infinity } = settings;
  if (user !== undefined && tally.ofUser(queue, user) + slots > perUserLimit) {
    return { kind: 'user', name, limit: perUserLimit };
  }
  if (tally.inQueue(queue) + slots > limit) return { kind: 'queue', name, limit };
  const full = queue.within.findLast((capacity) => !tally.fitsCapacity(capacity, slots));
  return full && { kind: 'capacity', name: full.name, limit: full.limit };
}

const holderTallies = new WeakMap<Gate, Tally>();

function tallyOfHolders(gate: Gate): Tally {
  const tally = holderTallies.get(gate) ?? Tally.of(gate.entries.slice(0, gate.holders));
  holderTallies.set(gate, tally);
  return tally;
}

/** What holds the waiter with this key. */
export function waitReason(gate: Gate, policy: GatePolicy, key: string): WaitReason {
  const queue = queueOfKey(policy, key);
  if (!queue) return { reason: 'its queue is being moved' };
  const demand = demandOf(key);
  const { reason, heldBy } = worded(limitOn(gate, policy, queue, demand), queue);
  return {
    reason: demand.slots > 1 ? `${reason}, and this query takes ${demand.slots}` : reason,
    heldBy,
  };
}

/** The same as data alone. Without a gate, only a queue that is shut is known to hold it. */
export function limitHolding(
  gate: Gate | undefined,
  policy: GatePolicy,
  key: string,
): HeldBy | undefined {
  const queue = queueOfKey(policy, key);
  if (queue && gate) return limitOn(gate, policy, queue, demandOf(key));
  return queue?.isShut ? queueReason(gate, policy, queue, false)?.heldBy : undefined;
}

function limitOn(gate: Gate, policy: GatePolicy, queue: QueuePolicy, demand: Demand): HeldBy {
  const full = pauseOf(queue) ?? fullLimit(tallyOfHolders(gate), queue, demand);
  if (full) return full;
  const nearest = nearestLimit(gate, policy, queue, demand.user);
  const held = gate.entries[gate.holders - 1]?.through ?? 0;
  return held + demand.slots > policy.slots ? nearest : { ...nearest, behindOthers: true };
}

/** The gate's limit, unless that has room. Then a wider waiter is ahead, at the one with the least. */
function nearestLimit(gate: Gate, policy: GatePolicy, queue: QueuePolicy, user?: string): HeldBy {
  for (let slots = 1; slots <= Math.min(policy.slots - gate.taken, maxSlotsInLease); slots++) {
    const full = fullLimit(gate.tally, queue, { user, slots });
    if (full) return full;
  }
  return gateLimit(policy, queue);
}

/** What holds a queue's line, or would hold a newcomer, as far as is known without naming a user. */
export function queueReason(
  gate: Gate | undefined,
  policy: GatePolicy,
  queue: QueuePolicy,
  hasWaiters: boolean,
): WaitReason | undefined {
  const { name, userCap, settings } = queue;
  const held =
    pauseOf(queue) ??
    (settings.enforce === false
      ? undefined
      : fullLimit(gate ? tallyOfHolders(gate) : new Tally(), queue)) ??
    ((gate?.taken ?? 0) >= policy.slots ? gateLimit(policy, queue) : undefined) ??
    (hasWaiters && userCap ? ({ kind: 'user', name, limit: userCap } as const) : undefined) ??
    (hasWaiters && gate ? nearestLimit(gate, policy, queue) : undefined);
  return held && worded(held, queue);
}

const pauseOf = ({ name, pause }: QueuePolicy): HeldBy | undefined =>
  pause && { kind: 'pause', name, limit: 0 };

function gateLimit({ capacity, slots }: GatePolicy, { name }: QueuePolicy): HeldBy {
  return {
    kind: capacity === undefined ? 'queue' : 'capacity',
    name: capacity ?? name,
    limit: slots,
  };
}

const subjects = { user: 'each user', queue: 'the queue', capacity: 'the shared capacity' };

function worded(heldBy: HeldBy, { pause }: QueuePolicy): WaitReason {
  const { kind, name, limit } = heldBy;
  const reason =
    kind === 'pause'
      ? `queues.${name} is paused${pause?.reason ? `: ${pause.reason}` : ''}`
      : `${pathOf(heldBy)}: ${subjects[kind]} may run ${limit} at once`;
  return { reason, heldBy };
}

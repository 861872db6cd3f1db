import type { HeldBy, WaitReason } from '../../api/fields.ts';
import { userTagOf } from '../gate/entry-key.ts';
import type { Gate } from '../gate/gate.ts';
import { type GatePolicy, type QueuePolicy, queueOfKey } from '../gate/gate-policy.ts';
import { Tally } from '../gate/tally.ts';

/** The narrowest of a queue's own limits that these entries have reached, for one more of this user's. */
export function fullLimit(tally: Tally, queue: QueuePolicy, user?: string): HeldBy | undefined {
  const { name, settings } = queue;
  const { limit, perUserLimit = Infinity } = settings;
  if (user !== undefined && tally.ofUser(queue, user) >= perUserLimit) {
    return { kind: 'user', name, limit: perUserLimit };
  }
  return tally.inQueue(queue) >= limit ? { kind: 'queue', name, limit } : undefined;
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
  const full = fullLimit(tallyOfHolders(gate), queue, userTagOf(key));
  return worded(pauseOf(queue) ?? full ?? gateLimit(policy, queue), queue);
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
    (hasWaiters && userCap ? ({ kind: 'user', name, limit: userCap } as const) : undefined);
  return held && worded(held, queue);
}

/** Where a limit is set in the configuration. */
export function pathOf({ kind, name }: HeldBy): string {
  if (kind === 'capacity') return `capacities.${name}.limit`;
  return `queues.${name}.${kind === 'user' ? 'perUserLimit' : 'limit'}`;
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

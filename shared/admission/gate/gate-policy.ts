import { capacitiesOver, rootCapacityOf, widestLease } from '../../config/capacities.ts';
import type { Config } from '../../config/config.ts';
import type { ConfigState, Pause } from '../../config/config-store.ts';
import { builtInQueues, type QueueSettings } from '../../config/queue-settings.ts';
import { digest } from '../../core/digest.ts';
import { gateNameOf } from '../../jobs/lease-id.ts';
import { queueTag, queueTagOf } from './entry-key.ts';

/** What the configuration asks of one gate. */
export interface GatePolicy {
  gate: string;
  capacity?: string;
  /** Equal for two policies that let the same entries join. A gate stores the one that it obeys. */
  id: string;
  revision: number;
  slots: number;
  /** How many more may wait in the gate, in an order that can no longer change. */
  lookahead: number;
  /** Empty for a gate that the configuration no longer has. */
  queues: QueuePolicy[];
}

export interface QueuePolicy {
  name: string;
  tag: string;
  settings: QueueSettings;
  share: number;
  /** The capacities that it draws on inside its gate's own, outermost first. */
  within: InnerCapacity[];
  /** The most slots that one lease may take. */
  widest: number;
  pauses: Pause[];
  /** The one that waiters are told of. */
  pause?: Pause;
  /** Whether nothing may join, since it is paused or has no slots. */
  isShut: boolean;
  /** The most slots that it may have, if its gate has room for more. */
  queueCap?: number;
  /** The most slots that one user may have in it. */
  userCap?: number;
  maxQueued?: number;
  maxQueuedPerUser?: number;
  /** All that the rules can give a lease of this queue. */
  priorities: number[];
  fairShare: boolean;
  /** Whether each user's tickets are filed apart, so that a refill can step over them. */
  hasUserLanes: boolean;
  /** Whether a later arrival may go before an earlier one. */
  reorders: boolean;
}

export interface InnerCapacity {
  name: string;
  limit: number;
  share: number;
  /** Those of all the queues that draw on it. */
  tags: string[];
}

/** A queue that is not enforced still has a gate, to count with. This bounds that item's size. */
const unenforcedSlots = 2000;

type State = Pick<ConfigState, 'config' | 'pauses' | 'revision'>;
const policies = new WeakMap<State, Map<string, GatePolicy>>();

/** The policy of every gate that the configuration has, by the gate's name. */
export function gatePolicies(state: State): Map<string, GatePolicy> {
  let byGate = policies.get(state);
  if (!byGate) {
    byGate = new Map(derivePolicies(state).map((policy) => [policy.gate, policy]));
    policies.set(state, byGate);
  }
  return byGate;
}

export function policyOfGate(state: State, gate: string): GatePolicy {
  const retired = { gate, id: 'retired', revision: state.revision, slots: 0, lookahead: 0 };
  return gatePolicies(state).get(gate) ?? { ...retired, queues: [] };
}

export function policyOfQueue(state: State, queue: string): GatePolicy {
  return policyOfGate(state, gateNameOf({ queue, capacity: rootCapacityOf(state.config, queue) }));
}

export function queueNamed({ queues }: GatePolicy, name: string): QueuePolicy | undefined {
  return queues.find((queue) => queue.name === name);
}

/** The most slots that a queue could have at once. */
export function mostSlotsOf(
  { slots }: GatePolicy,
  { queueCap = slots, within }: QueuePolicy,
): number {
  return Math.min(slots, queueCap, ...within.map(({ limit }) => limit));
}

/** The queue of an entry or a ticket, unless that has left this gate. */
export function queueOfKey({ queues }: GatePolicy, key: string): QueuePolicy | undefined {
  const tag = queueTagOf(key);
  return queues.find((queue) => queue.tag === tag);
}

function derivePolicies(state: State): GatePolicy[] {
  const { config } = state;
  const priorities = prioritiesByQueue(config);
  const inner = new Map<string, InnerCapacity>();
  const members = new Map<string, { capacity?: string; queues: QueuePolicy[] }>();
  for (const [name, settings] of Object.entries(config.queues)) {
    const capacity = rootCapacityOf(config, name);
    const gate = gateNameOf({ queue: name, capacity });
    const queue = queuePolicy(state, name, settings, [...(priorities.get(name) ?? [0])]);
    queue.within = innerCapacities(config, queue, inner);
    members.set(gate, { capacity, queues: [...(members.get(gate)?.queues ?? []), queue] });
  }
  return [...members].map(([gate, { capacity, queues }]) => {
    const size = gateSize(config, capacity, queues);
    // Sluice 0.1.0 must get the same id for any configuration that it can read, or it would rewrite the gate.
    const caps = queues.map(({ name, isShut, queueCap, userCap, within }) => [
      ...[name, isShut, queueCap, userCap],
      ...within.map((each) => [each.name, each.limit]),
    ]);
    const id = digest(JSON.stringify([size, caps.sort()]), 8);
    return { gate, capacity, id, revision: state.revision, ...size, queues };
  });
}

function queuePolicy(
  { config, pauses }: State,
  name: string,
  settings: QueueSettings,
  priorities: number[],
): QueuePolicy {
  const enforced = settings.enforce === false ? undefined : settings;
  const { perUserLimit: userCap, fairShare = false, maxQueued, maxQueuedPerUser } = enforced ?? {};
  const own = pauses.filter(({ queue }) => queue === name);
  const pause = own.find(({ reason }) => reason) ?? own[0];
  const over = capacitiesOver(config, name).flatMap((each) => config.capacities[each] ?? []);
  const root = over.at(-1);
  const hasUserLanes = fairShare || userCap !== undefined || maxQueuedPerUser !== undefined;
  return {
    name,
    tag: queueTag(name, rootCapacityOf(config, name)),
    settings,
    share: over[0]?.shares[name] ?? 1,
    within: [],
    widest: enforced ? widestLease(config, name).slots : Infinity,
    pauses: own,
    pause,
    isShut: pause !== undefined || [enforced, ...over].some((each) => each?.limit === 0),
    queueCap: root && settings.limit < root.limit ? settings.limit : undefined,
    userCap,
    maxQueued,
    maxQueuedPerUser,
    priorities,
    fairShare,
    hasUserLanes,
    reorders: hasUserLanes || priorities.length > 1,
  };
}

/** `known` has one object for each capacity, which gains this queue's tag. */
function innerCapacities(
  config: Config,
  { name, tag }: QueuePolicy,
  known: Map<string, InnerCapacity>,
): InnerCapacity[] {
  const over = capacitiesOver(config, name).reverse();
  return over.slice(1).map((each, index) => {
    const limit = config.capacities[each]?.limit ?? 0;
    const share = config.capacities[over[index] ?? '']?.shares[each] ?? 1;
    const capacity = known.get(each) ?? { name: each, limit, share, tags: [] };
    known.set(each, capacity);
    capacity.tags.push(tag);
    return capacity;
  });
}

function gateSize(config: Config, capacity: string | undefined, queues: QueuePolicy[]) {
  const mostQueued = Math.min(
    ...queues.flatMap((queue) => [queue.maxQueued ?? Infinity, queue.maxQueuedPerUser ?? Infinity]),
  );
  const shared = capacity === undefined ? undefined : config.capacities[capacity];
  const [only] = queues;
  if (shared || !only) {
    return { slots: shared?.limit ?? 0, lookahead: Math.min(shared?.lookahead ?? 0, mostQueued) };
  }
  const { enforce, limit, lookahead } = only.settings;
  if (enforce === false) return { slots: unenforcedSlots, lookahead: 0 };
  // A small queue looks less far ahead, which keeps its gate within one write unit.
  const usual = limit <= 10 ? 10 : 48;
  return {
    slots: limit,
    lookahead: Math.min(lookahead ?? (only.reorders ? 0 : usual), mostQueued),
  };
}

/** A rule with a priority and no queue can apply to any built-in queue, and to direct requests. */
function prioritiesByQueue({ rules, queues }: Config): Map<string, Set<number>> {
  const anyQueue = [
    ...builtInQueues,
    ...Object.keys(queues).filter((name) => queues[name]?.direct),
  ];
  const byQueue = new Map<string, Set<number>>();
  for (const { priority, queue } of rules) {
    if (!priority) continue;
    for (const name of queue === undefined ? anyQueue : [queue]) {
      byQueue.set(name, (byQueue.get(name) ?? new Set([0])).add(priority));
    }
  }
  return byQueue;
}

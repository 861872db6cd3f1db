import { type Config, capacityOf } from '../../config/config.ts';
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
  /** How many entries hold a slot. */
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
  pause?: Pause;
  /** Whether nothing may join, since it is paused or has no slots. */
  isShut: boolean;
  /** The most entries that it may have, if its gate has room for more. */
  queueCap?: number;
  /** The most entries that one user may have in it. */
  userCap?: number;
  maxQueued?: number;
  fairShare: boolean;
  /** Whether each user's tickets are filed apart, so that a refill can step over them. */
  hasUserLanes: boolean;
  /** Whether a later arrival may go before an earlier one. */
  reorders: boolean;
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
  return policyOfGate(state, gateNameOf({ queue, capacity: capacityOf(state.config, queue) }));
}

/** The queue of an entry or a ticket, unless that has left this gate. */
export function queueOfKey({ queues }: GatePolicy, key: string): QueuePolicy | undefined {
  const tag = queueTagOf(key);
  return queues.find((queue) => queue.tag === tag);
}

function derivePolicies(state: State): GatePolicy[] {
  const { config } = state;
  const prioritized = prioritizedQueues(config);
  const members = new Map<string, { capacity?: string; queues: QueuePolicy[] }>();
  for (const [name, settings] of Object.entries(config.queues)) {
    const capacity = capacityOf(config, name);
    const gate = gateNameOf({ queue: name, capacity });
    const queue = queuePolicy(state, name, settings, capacity);
    queue.reorders ||= prioritized.has(name);
    members.set(gate, { capacity, queues: [...(members.get(gate)?.queues ?? []), queue] });
  }
  return [...members].map(([gate, { capacity, queues }]) => {
    const size = gateSize(config, capacity, queues);
    const caps = queues.map(({ name, isShut, queueCap, userCap }) => [
      name,
      isShut,
      queueCap,
      userCap,
    ]);
    const id = digest(JSON.stringify([size, caps.sort()]), 8);
    return { gate, capacity, id, revision: state.revision, ...size, queues };
  });
}

function queuePolicy(
  { config, pauses }: State,
  name: string,
  settings: QueueSettings,
  capacity: string | undefined,
): QueuePolicy {
  const isEnforced = settings.enforce !== false;
  const pause = pauses.find(({ queue }) => queue === name);
  const shared = capacity === undefined ? undefined : config.capacities[capacity];
  const userCap = isEnforced ? settings.perUserLimit : undefined;
  const fairShare = isEnforced && settings.fairShare === true;
  const hasUserLanes = fairShare || userCap !== undefined;
  return {
    name,
    tag: queueTag(name, capacity),
    settings,
    share: shared?.shares[name] ?? 1,
    pause,
    isShut: pause !== undefined || (isEnforced && settings.limit === 0) || shared?.limit === 0,
    queueCap: shared && settings.limit < shared.limit ? settings.limit : undefined,
    userCap,
    maxQueued: isEnforced ? settings.maxQueued : undefined,
    fairShare,
    hasUserLanes,
    reorders: hasUserLanes,
  };
}

function gateSize(config: Config, capacity: string | undefined, queues: QueuePolicy[]) {
  const mostQueued = Math.min(...queues.map(({ maxQueued }) => maxQueued ?? Infinity));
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
function prioritizedQueues({ rules, queues }: Config): Set<string> {
  const direct = Object.keys(queues).filter((name) => queues[name]?.direct);
  return new Set(
    rules.flatMap(({ priority, queue }) =>
      priority ? (queue ?? [...builtInQueues, ...direct]) : [],
    ),
  );
}

import type { QueuePause, QueueStatus } from '../../api/queue-routes.ts';
import { queueSettings } from '../../config/config.ts';
import type { ConfigState, Pause } from '../../config/config-store.ts';
import { Problem } from '../../core/problem.ts';
import { settle } from '../../core/settle.ts';
import type { AdmissionStores } from '../admission-stores.ts';
import { entriesOf, type Gate, hasLapsed, holds } from '../gate/gate.ts';
import { type GatePolicy, policyOfQueue, type QueuePolicy } from '../gate/gate-policy.ts';
import { Tally } from '../gate/tally.ts';
import { LocalLines, reportsOn } from '../kept/local-lines.ts';
import { isKept } from '../kept/slot-key.ts';
import { arrivalTime } from '../tickets/ticket.ts';
import { pageSize } from '../tickets/ticket-scan.ts';
import { queueReason } from '../waiting/wait-reason.ts';

/** The totals of these queues, or else of all, in the order of the configuration. */
export async function queueStatuses(
  stores: AdmissionStores,
  names?: string[],
): Promise<QueueStatus[]> {
  const state = await stores.config.current();
  const queues = (names ?? Object.keys(state.config.queues)).map((name) => findQueue(state, name));
  const gates = await stores.gates.readMany(queues.map(({ policy }) => policy.gate));
  const byName = new Map(gates.map((gate) => [gate.name, gate]));
  return settle(
    queues.map(({ policy, queue }) => statusOf(stores, byName.get(policy.gate), policy, queue)),
  );
}

export async function queueStatus(stores: AdmissionStores, name: string): Promise<QueueStatus> {
  const { policy, queue } = findQueue(await stores.config.current(), name);
  return statusOf(stores, await stores.gates.read(policy.gate), policy, queue);
}

/** The totals of a queue whose gate this call has just written, which spares reading that again. */
export async function statusAfterChange(
  stores: AdmissionStores,
  name: string,
): Promise<QueueStatus> {
  const { policy, queue } = findQueue(await stores.config.current(), name);
  return statusOf(stores, stores.watch.recent(policy.gate), policy, queue);
}

export function findQueue(
  state: ConfigState,
  name: string,
): { policy: GatePolicy; queue: QueuePolicy } {
  const policy = queueSettings(state.config, name) && policyOfQueue(state, name);
  const queue = policy?.queues.find((candidate) => candidate.name === name);
  if (policy && queue) return { policy, queue };
  throw new Problem(
    'not-found',
    'There is no queue of this name. Case counts. List them with `sluice queues` or GET /v1/queues.',
  );
}

export async function statusOf(
  stores: AdmissionStores,
  gate: Gate | undefined,
  policy: GatePolicy,
  queue: QueuePolicy,
): Promise<QueueStatus> {
  const now = stores.clock.now();
  const { limit, enforce = true, perUserLimit, fairShare } = queue.settings;
  const { maxQueued, maxQueuedPerUser, memoryPerSlotBytes } = queue.settings;
  const holders =
    gate?.entries.slice(0, gate.holders).filter((entry) => !hasLapsed(entry, now)) ?? [];
  const holding = Tally.of(holders);
  const reports = await reportsOn(stores, gate);
  const linesOf = (each: QueuePolicy) =>
    gate && new LocalLines(reports, { gate, policy }, each, now);
  const kept = Tally.of(holders.filter(({ key }) => isKept(key)));
  const idleIn = (each: QueuePolicy) => kept.inQueue(each) - (linesOf(each)?.sum('running') ?? 0);
  for (const each of policy.queues) holding.add(each, '', -idleIn(each));
  const local = linesOf(queue);
  const { queued, oldestAt } =
    gate && local
      ? await countWaiters(stores, gate, queue, local, now)
      : { queued: 0, oldestAt: now };
  const root = { limit: policy.slots, share: undefined, tags: policy.queues.map(({ tag }) => tag) };
  const capacities =
    policy.capacity === undefined
      ? undefined
      : [...queue.within.toReversed(), { name: policy.capacity, ...root }].map(
          ({ name, limit, share, tags }) => ({
            name,
            limit,
            running: holding.inCapacity({ tags }),
            weight: share,
          }),
        );
  return {
    name: queue.name,
    limit,
    running: holding.inQueue(queue),
    keptIdle: kept.inQueue(queue) > 0 ? idleIn(queue) : undefined,
    queued,
    oldestWaitMs: Math.max(now - oldestAt, 0),
    paused: queue.pause !== undefined,
    pauseReason: queue.pause?.reason,
    pauses: queue.pause && queue.pauses.map(pauseView),
    ...queueReason(gate, policy, queue, queued > 0),
    enforce,
    ...{ perUserLimit, fairShare, maxQueued, maxQueuedPerUser, memoryPerSlotBytes },
    weight: capacities && queue.share,
    capacity: capacities?.[0],
    capacities,
  };
}

function pauseView({ by, at, reason }: Pause): QueuePause {
  return { by, at: at === undefined ? undefined : new Date(at).toISOString(), reason };
}

/**
 * A line of up to one page is counted exactly. Past that, the gate's own count stands. Gateways' asks
 * are not queries, so their local lines are counted in their place.
 */
async function countWaiters(
  stores: AdmissionStores,
  gate: Gate,
  queue: QueuePolicy,
  local: LocalLines,
  now: number,
) {
  const inside = entriesOf(gate, queue).filter(
    (entry) => !holds(gate, entry) && !hasLapsed(entry, now),
  );
  const plain = inside.filter(({ key }) => !isKept(key));
  const counted = gate.tickets.get(queue.name);
  const [first, front] = await settle([
    plain[0] && stores.records.ofEntry(gate.name, plain[0].key),
    counted === undefined ? undefined : stores.ticketsOf(gate.name).page(queue.name, pageSize),
  ]);
  const outside = (front?.tickets ?? []).filter(
    (ticket) =>
      !isKept(ticket.key) &&
      !hasLapsed(ticket, now) &&
      !gate.byKey.has(ticket.key) &&
      !gate.moved.has(ticket.id),
  );
  const asksOutside = Math.max(local.sum('asks') - (inside.length - plain.length), 0);
  const estimate = front?.more ? (counted ?? 0) - asksOutside : 0;
  return {
    queued: plain.length + Math.max(estimate, outside.length) + local.sum('waiting'),
    oldestAt: Math.min(
      now - local.oldestWaitMs,
      first?.lease.createdAt ?? now,
      ...outside.map(({ rank }) => arrivalTime(rank)),
    ),
  };
}

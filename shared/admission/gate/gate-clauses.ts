import { attribute, type Changes, type Expression, expr } from '../../platform/expression.ts';
import { groupsOf, queueGroup, storedKeys } from './entry-key.ts';
import type { Entry, Gate } from './gate.ts';
import { cappedGroups, keysByGroup, seqUnit, stamp, stampOf } from './gate-item.ts';
import type { GatePolicy, QueuePolicy } from './gate-policy.ts';

/* The paths, conditions and changes that `GateStore` makes its writes from. */

export const entry = (key: string) => expr`#entries.${attribute(key)}`;
export const tickets = (queue: string) => expr`#tickets.${attribute(queue)}`;
export const everFiled = (queue: string) => expr`#marks.${attribute(queue)}`;

export const exists = expr`attribute_exists(#pk)`;
export const notFrozen = expr`attribute_not_exists(#upgradingTo)`;
export const obeying = (policy: GatePolicy) => ({
  samePolicy: expr`(#policyId = ${policy.id} OR #revision = ${policy.revision})`,
  notFrozen,
});

/** Nothing has joined since the snapshot, and no ticket has been withdrawn. */
export const hasSeq = (seq: number) => expr`#seq = ${stamp(seq)}`;

export const isUnchanged = (seen: Entry) => expr`${entry(seen.key)} = ${stampOf(seen)}`;

export const hasAtMost = (group: string, count: number) =>
  expr`(attribute_not_exists(${attribute(group)}) OR size(${attribute(group)}) <= ${count})`;

/** A queue's tickets do not hold up a newcomer to another queue while their own is full. */
export function noTicketCanJoin({ name, tag, queueCap }: QueuePolicy): Expression {
  const hasNone = expr`attribute_not_exists(${tickets(name)})`;
  if (queueCap === undefined) return hasNone;
  return expr`(${hasNone} OR size(${attribute(queueGroup(tag))}) >= ${queueCap})`;
}

/** A waiter gets a slot only through departures, or a new policy. */
export function stillWaits(gate: Gate, waiter: Entry) {
  return {
    notRenewed: isUnchanged(waiter),
    tooFewLeft: expr`#departures < ${gate.departures + waiter.through - gate.slots}`,
    samePolicy: expr`#revision = ${gate.revision} AND #policyId = ${gate.policyId}`,
  };
}

export const setEntry = (key: string, value: unknown) =>
  storedKeys(key).map((each) => expr`${entry(each)} = ${value}`);
export const raiseSeq = (count: number) => expr`#seq = #seq + ${BigInt(count) * seqUnit}`;
export const raiseEverFiled = (queue: string, count = 1) =>
  expr`${everFiled(queue)} = if_not_exists(${everFiled(queue)}, ${0}) + ${count}`;
export const countTickets = (queue: string, change: number) =>
  expr`${tickets(queue)} = if_not_exists(${tickets(queue)}, ${0}) + ${change}`;

export function joinGroups(policy: GatePolicy, joiners: { key: string }[]): Expression[] {
  return setClauses(cappedGroups(policy, joiners));
}

/** Leaving a group that the gate does not keep does nothing, so a departure needs no policy. */
export function departure(keys: string[]): Changes {
  const stored = keys.flatMap(storedKeys);
  return {
    remove: stored.map(entry),
    add: [expr`#departures ${stored.length}`],
    delete: setClauses(keysByGroup(keys, groupsOf)),
  };
}

function setClauses(byGroup: Map<string, Set<string>>): Expression[] {
  return [...byGroup].map(([group, keys]) => expr`${attribute(group)} ${keys}`);
}

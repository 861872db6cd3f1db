import { maxQueuedForOneUser, type QueueSettings } from '../../../shared/config/queue-settings.ts';
import type { Differences } from './differences.ts';
import type { Group } from './resource-groups.ts';

/** What a group becomes. It has the `path` of the highest group that it stands for. */
export type Member = Queue | Capacity;

interface Limited {
  path: string;
  /** Never above the limit of a group around it, so it holds wherever the member is moved. */
  limit: number;
  weight: number;
}

export interface Queue extends Limited {
  /** The group whose queries it takes. */
  leaf: string;
  settings: Omit<QueueSettings, 'limit'>;
}

export interface Capacity extends Limited {
  members: Member[];
}

/** The least of each cap, over a group and those around it. */
interface Caps {
  limit: number;
  maxQueued: number;
  perUser?: { limit: number; maxQueued: number };
}

const uncapped = { limit: Number.POSITIVE_INFINITY, maxQueued: Number.POSITIVE_INFINITY };

/**
 * Turns groups into a tree of queues and capacities. A group that takes queries becomes a queue, one
 * with several members becomes a capacity, and one with a single member is merged with it.
 */
export function groupTree(roots: Group[], selected: Set<string>, differences: Differences) {
  function convert(group: Group, around: Caps, parent?: Group): Member {
    const { path, subGroups } = group;
    const caps = capsOf(group, around);
    differences.allLeftOut(path, group.others);
    listTemplate(group, parent, differences);
    listPolicy(group, differences);
    const weight = weightOf(group, parent, differences);

    const members = subGroups.map((each) => convert(each, caps, group));
    if (members.length > 0 && selected.has(path)) {
      const how = 'also gets a queue of its own, though Trino runs queries only in a leaf';
      differences.changed(path, 'name', group.name, `has subGroups and a selector. It ${how}`);
    }
    if (members.length === 0 || selected.has(path)) members.push(queueOf(path, caps, differences));
    if (members[0] && members.length === 1) return { ...members[0], path, weight };
    const capacity = { path, limit: caps.limit, weight, members };
    listSharedCaps(group, capacity, caps, differences);
    return capacity;
  }
  return roots.map((root) => convert(root, uncapped));
}

export const queuesIn = (member: Member): Queue[] =>
  'members' in member ? member.members.flatMap(queuesIn) : [member];

export const sum = (amounts: number[]) => amounts.reduce((total, each) => total + each, 0);

export const variable = /\$\{(\w+)\}/g;

const variablesOf = ({ name }: Group) => [...name.matchAll(variable)].map((match) => match[1]);
const isForEachUser = (group: Group) => variablesOf(group).includes('USER');

function capsOf(group: Group, around: Caps): Caps {
  const within = ({ limit, maxQueued }: Caps) => ({
    limit: Math.min(limit, group.limit),
    maxQueued: Math.min(maxQueued, group.maxQueued),
  });
  return around.perUser || isForEachUser(group)
    ? { ...around, perUser: within(around.perUser ?? uncapped) }
    : within(around);
}

function queueOf(path: string, { perUser, ...caps }: Caps, differences: Differences): Queue {
  // If no user may run or wait, nobody may.
  const limit = perUser?.limit === 0 ? 0 : caps.limit;
  const maxQueued = perUser?.maxQueued === 0 ? 0 : caps.maxQueued;
  const lowered = (amount: number, most: number) => {
    if (amount > most) {
      differences.changed(path, 'maxQueued', amount, `becomes ${most}, the most in Sluice`);
    }
    return Math.min(amount, most);
  };
  const settings: Queue['settings'] = {};
  if (Number.isFinite(maxQueued)) settings.maxQueued = lowered(maxQueued, 1_000_000);
  if (perUser) {
    if (perUser.limit < limit) settings.perUserLimit = perUser.limit;
    if (perUser.maxQueued < maxQueued) {
      settings.maxQueuedPerUser = lowered(perUser.maxQueued, maxQueuedForOneUser);
    }
    settings.fairShare = true;
  }
  return { path, leaf: path, limit, weight: 1, settings };
}

function listTemplate(group: Group, parent: Group | undefined, differences: Differences): void {
  const list = (how: string) => differences.changed(group.path, 'name', group.name, how);
  const others = variablesOf(group).filter((name) => name !== 'USER');
  if (others.length > 0) {
    list(`makes a group for each ${others.join(' and ')}. Here they all share one group's limits`);
  }
  if (isForEachUser(group) && parent && parent.subGroups.length > 1) {
    list('gives each user a share beside the other groups. Here all its users have one together');
  }
}

function listPolicy(group: Group, differences: Differences): void {
  const { path, policy, subGroups } = group;
  const isContested =
    subGroups.length > 1 || subGroups.some((each) => variablesOf(each).length > 0);
  const list = (how: string) =>
    differences.changed(path, 'schedulingPolicy', policy ?? 'fair', how);
  if (policy === 'query_priority' || (subGroups.length === 0 && policy && policy !== 'fair')) {
    list('is left out: a priority comes from a rule, and not from the session');
  } else if (!isContested) {
    if (policy && policy !== 'fair') list('is left out: it has only one group to choose from');
  } else if (policy !== 'weighted_fair') {
    const inTrino = policy === 'weighted' ? 'draws lots' : 'takes turns';
    list(`${inTrino}. Here whoever runs the fewest queries for their weight goes next`);
  }
}

function weightOf(group: Group, parent: Group | undefined, differences: Differences): number {
  if (group.weight === undefined) return 1;
  const hasSiblings = parent !== undefined && parent.subGroups.length > 1;
  if (hasSiblings && parent.policy?.startsWith('weighted')) return group.weight;
  const why = hasSiblings
    ? `Trino ignores it too, since the policy of ${parent.path} has no weights`
    : 'it shares a limit with no group of another weight';
  differences.leftOut(group.path, 'schedulingWeight', group.weight, why);
  return 1;
}

/** A capacity caps only what runs, and only for all users together. */
function listSharedCaps(group: Group, capacity: Capacity, caps: Caps, differences: Differences) {
  const how = 'holds for each of its queues, and not for their sum';
  const waiters = sum(queuesIn(capacity).map(({ settings }) => settings.maxQueued ?? Infinity));
  if (caps.perUser) differences.changed(group.path, 'hardConcurrencyLimit', group.limit, how);
  if (waiters > (caps.perUser ? 0 : caps.maxQueued)) {
    differences.changed(group.path, 'maxQueued', group.maxQueued, how);
  }
}

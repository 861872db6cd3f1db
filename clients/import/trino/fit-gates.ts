import { maxCapacityDepth } from '../../../shared/config/capacities.ts';
import { maxQueuesInGate, maxSlotsInGate } from '../../../shared/config/queue-settings.ts';
import type { Differences } from './differences.ts';
import { type Member, queuesIn, sum } from './group-tree.ts';

const limitKey = 'hardConcurrencyLimit';

/** Reshapes a tree that has more slots, queues or levels than one gate can hold. */
export function fitGates(root: Member, differences: Differences): Member[] {
  const { path, limit } = root;
  const isForEachUser = !Number.isFinite(limit);
  const list = (how: string) =>
    differences.changed(path, limitKey, isForEachUser ? 'for each user' : limit, how);
  if ('members' in root) {
    const isReached = isForEachUser || sum(root.members.map((member) => member.limit)) > limit;
    if (queuesIn(root).length > maxQueuesInGate || (limit > maxSlotsInGate && !isReached)) {
      const how = isReached
        ? `holds for each of its groups, and not for their sum: at most ${maxQueuesInGate} queues share a limit`
        : 'is left out with the weights under it: its groups cannot pass it together';
      list(how);
      return root.members.flatMap((member) => fitGates(member, differences));
    }
  }
  if (limit > maxSlotsInGate) {
    const change = isForEachUser ? 'gains a limit for all users of' : 'becomes';
    list(`${change} ${maxSlotsInGate}, the most for one queue or capacity`);
  }
  return fitLevels(root, 1, differences);
}

function fitLevels(member: Member, depth: number, differences: Differences): Member[] {
  const limit = Math.min(member.limit, maxSlotsInGate);
  if (!('members' in member)) {
    const { perUserLimit, ...rest } = member.settings;
    const isIdle = perUserLimit !== undefined && perUserLimit >= limit;
    return [{ ...member, limit, settings: isIdle ? rest : member.settings }];
  }
  const members = member.members.flatMap((each) => fitLevels(each, depth + 1, differences));
  if (depth <= maxCapacityDepth) return [{ ...member, limit, members }];
  const how = `holds for each of its queues, and not for their sum: capacities nest ${maxCapacityDepth} deep`;
  differences.changed(member.path, limitKey, limit, how);
  const total = sum(members.map(({ weight }) => weight));
  return members.map((each) => ({ ...each, weight: (member.weight * each.weight) / total }));
}

import { type CapacitySettings, maxQueuesInGate, type QueueSettings } from './queue-settings.ts';

export const maxCapacityDepth = 4;

interface Tree {
  queues: Record<string, QueueSettings>;
  capacities: Record<string, CapacitySettings>;
}

type Fault = [path: string[], cause: string];

/** The capacities that a queue draws on, from the one that names it out to the root. */
export function capacitiesOver(config: Tree, queue: string): string[] {
  return ancestry(config, parentsIn(config).ofQueue.get(queue));
}

/** The outermost capacity that a queue draws on, if any. All of its queues share one gate. */
export function rootCapacityOf(config: Tree, queue: string): string | undefined {
  return capacitiesOver(config, queue).at(-1);
}

/** The most slots that one lease of an enforced queue can take, and the setting that says so. */
export function widestLease(config: Tree, queue: string): { slots: number; path: string } {
  const { limit = 0, perUserLimit = Infinity } = config.queues[queue] ?? {};
  let widest = { slots: limit, path: `queues.${queue}.limit` };
  if (perUserLimit < limit) widest = { slots: perUserLimit, path: `queues.${queue}.perUserLimit` };
  for (const name of capacitiesOver(config, queue)) {
    const slots = config.capacities[name]?.limit ?? 0;
    if (slots < widest.slots) widest = { slots, path: `capacities.${name}.limit` };
  }
  // A limit of 0 is a way to hold a queue, so a lease of one slot waits.
  return { ...widest, slots: Math.max(widest.slots, 1) };
}

/** What keeps the capacities from being trees that each fit in a gate. */
export function* capacityFaults(config: Tree): Generator<Fault> {
  const { ofQueue, ofCapacity } = parentsIn(config);
  for (const [name, { shares, lookahead }] of Object.entries(config.capacities)) {
    for (const member of Object.keys(shares)) {
      const path = ['capacities', name, 'shares', member];
      const [kind, first] = Object.hasOwn(config.queues, member)
        ? ['queue', ofQueue.get(member)]
        : ['capacity', ofCapacity.get(member)];
      if (first === undefined) yield [path, 'there is no such queue or capacity'];
      else if (first !== name) yield [path, `this ${kind} already draws on ${first}`];
    }
    const [, ...outer] = ancestry(config, name);
    if (outer.includes(name)) yield [['capacities', name], 'it is inside itself'];
    else if (outer.length >= maxCapacityDepth)
      yield [['capacities', name], `capacities nest at most ${maxCapacityDepth} deep`];
    else if (outer.length > 0 && lookahead !== undefined) {
      yield [
        ['capacities', name, 'lookahead'],
        `set it on the outermost capacity, ${outer.at(-1)}`,
      ];
    }
  }
  const sizes = new Map<string, number>();
  for (const queue of ofQueue.keys()) {
    const root = rootCapacityOf(config, queue) ?? '';
    sizes.set(root, (sizes.get(root) ?? 0) + 1);
    if (sizes.get(root) === maxQueuesInGate + 1) {
      yield [
        ['capacities', root, 'shares'],
        `at most ${maxQueuesInGate} queues share a capacity, with those inside it`,
      ];
    }
  }
}

/** It stops one past the greatest depth, so that it ends on a document with a cycle. */
function ancestry(config: Tree, innermost: string | undefined): string[] {
  const names: string[] = [];
  for (let name = innermost; name !== undefined && names.length <= maxCapacityDepth; ) {
    names.push(name);
    name = parentsIn(config).ofCapacity.get(name);
  }
  return names;
}

const parents = new WeakMap<Tree, Record<'ofQueue' | 'ofCapacity', Map<string, string>>>();

/** A name in `shares` means a queue if there is one, and otherwise a capacity. */
function parentsIn(config: Tree) {
  const { queues, capacities } = config;
  const known = parents.get(config);
  if (known) return known;
  const found = { ofQueue: new Map<string, string>(), ofCapacity: new Map<string, string>() };
  for (const [name, { shares }] of Object.entries(capacities).reverse()) {
    for (const member of Object.keys(shares)) {
      if (Object.hasOwn(queues, member)) found.ofQueue.set(member, name);
      else if (Object.hasOwn(capacities, member)) found.ofCapacity.set(member, name);
    }
  }
  parents.set(config, found);
  return found;
}

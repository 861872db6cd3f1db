import type { Key, StoredItem } from '../../platform/table.ts';
import { groupsOf, isFiller, slotsOf, storedKeys } from './entry-key.ts';
import type { Entry, Gate } from './gate.ts';
import { type GatePolicy, queueOfKey } from './gate-policy.ts';
import { Tally } from './tally.ts';

/** A gate as it is stored. The fields are those of `Gate`, apart from the ones described here. */
export interface GateItem extends StoredItem {
  version: number;
  /** A stamp for each of an entry's `storedKeys`. */
  entries: Record<string, Stamp>;
  /** A stamp with only the next sequence number in it. */
  seq: Stamp;
  slots: number;
  /** After a limit was lowered: entries up to this sequence number held a slot, and still do. */
  heldThrough?: number;
  departures: number;
  policyId: string;
  revision: number;
  upgradingTo?: number;
  tickets: Record<string, number>;
  /** The gate's `ticketsEverFiled`. */
  marks: Record<string, number>;
  moved?: Set<string>;
  cursors: Record<string, string>;
  /** The keys in each group that has a cap. A condition can take a set's size, but cannot count. */
  [group: `${'q' | 'u'}:${string}`]: Set<string>;
}

/**
 * An entry as one decimal number: its sequence number, 13 digits of expiry, and a digit that says
 * whether it is provisional. That is half the size of a list, and an update can work it out as
 * `seq + :rest` without knowing the sequence number.
 */
export type Stamp = bigint | number;

export const seqUnit = 10n ** 14n;

export function stamp(seq: number, expiresAt = 0, provisional = false): bigint {
  return BigInt(seq) * seqUnit + BigInt(expiresAt * 10 + Number(provisional));
}

export const stampOf = (entry: Entry): bigint =>
  stamp(entry.seq, entry.expiresAt, entry.provisional);

const partitionPrefix = 'gate#';
export const gateKey = (name: string): Key => ({ pk: partitionPrefix + name, sk: 'gate' });

export function toGate(item: GateItem): Gate {
  const entries = Object.entries(item.entries)
    .filter(([key]) => !isFiller(key))
    .map(toEntry);
  entries.sort((a, b) => a.seq - b.seq);
  let taken = 0;
  for (const [index, entry] of entries.entries()) {
    taken += slotsOf(entry.key);
    entry.index = index;
    entry.through = taken;
  }
  const holds = ({ seq, through }: Entry) =>
    through <= item.slots || seq <= (item.heldThrough ?? 0);
  let tally: Tally | undefined;
  return {
    name: item.pk.slice(partitionPrefix.length),
    version: item.version,
    entries,
    taken,
    get tally() {
      tally ??= Tally.of(entries);
      return tally;
    },
    byKey: new Map(entries.map((entry) => [entry.key, entry])),
    holders: entries.findLastIndex(holds) + 1,
    slots: item.slots,
    seq: Number(BigInt(item.seq) / seqUnit),
    departures: item.departures,
    policyId: item.policyId,
    revision: item.revision,
    upgradingTo: item.upgradingTo,
    tickets: new Map(Object.entries(item.tickets)),
    ticketsEverFiled: new Map(Object.entries(item.marks)),
    moved: item.moved ?? new Set(),
    cursors: new Map(Object.entries(item.cursors)),
    stored: item,
  };
}

function toEntry([key, value]: [string, Stamp]): Entry {
  const rest = Number(BigInt(value) % seqUnit);
  const seq = Number(BigInt(value) / seqUnit);
  return {
    key,
    seq,
    index: 0,
    through: 0,
    expiresAt: Math.floor(rest / 10),
    provisional: rest % 10 === 1,
  };
}

/** What a whole gate is written from, when it is created or given a new policy. */
export type GateContents = Pick<
  Gate,
  | 'version'
  | 'entries'
  | 'holders'
  | 'seq'
  | 'departures'
  | 'tickets'
  | 'ticketsEverFiled'
  | 'moved'
  | 'stored'
>;

export function toGateItem(gate: GateContents, policy: GatePolicy): GateItem {
  const lastHolder = gate.entries[gate.holders - 1];
  const withoutGroups = Object.entries(gate.stored).filter(([name]) => !/^[qu]:/.test(name));
  return {
    ...Object.fromEntries(withoutGroups),
    ...gateKey(policy.gate),
    format: 1,
    version: gate.version,
    entries: Object.fromEntries(
      gate.entries.flatMap((entry) => storedKeys(entry.key).map((key) => [key, stampOf(entry)])),
    ),
    seq: stamp(gate.seq),
    slots: policy.slots,
    heldThrough: lastHolder && lastHolder.through > policy.slots ? lastHolder.seq : undefined,
    departures: gate.departures,
    policyId: policy.id,
    revision: policy.revision,
    upgradingTo: undefined,
    tickets: Object.fromEntries(gate.tickets),
    marks: Object.fromEntries(gate.ticketsEverFiled),
    moved: gate.moved.size > 0 ? gate.moved : undefined,
    cursors: {},
    ...Object.fromEntries(cappedGroups(policy, gate.entries)),
  };
}

/** The capped groups that an entry with this key counts in. */
export function capsOn(policy: GatePolicy, key: string): { group: string; cap: number }[] {
  const queue = queueOfKey(policy, key);
  const caps = [queue?.queueCap, queue?.userCap];
  return groupsOf(key).flatMap((group, index) => {
    const cap = caps[index];
    return cap === undefined ? [] : [{ group, cap }];
  });
}

/** The stored keys that these entries have in each capped group. */
export function cappedGroups(policy: GatePolicy, entries: { key: string }[]) {
  const keys = entries.map(({ key }) => key);
  return keysByGroup(keys, (key) => capsOn(policy, key).map(({ group }) => group));
}

export function keysByGroup(
  keys: string[],
  groups: (key: string) => string[],
): Map<string, Set<string>> {
  const byGroup = new Map<string, Set<string>>();
  for (const key of keys.flatMap(storedKeys)) {
    for (const group of groups(key)) byGroup.set(group, (byGroup.get(group) ?? new Set()).add(key));
  }
  return byGroup;
}

import { SharedRuns } from '../../core/shared-runs.ts';
import {
  attribute,
  type Changes,
  type Condition,
  condition,
  expr,
  isAsSeen,
} from '../../platform/expression.ts';
import type { OnNewer } from '../../platform/stored-format.ts';
import type { Table } from '../../platform/table.ts';
import { slotsOf } from './entry-key.ts';
import type { Entry, Gate } from './gate.ts';
import {
  countTickets,
  departure,
  entry,
  everFiled,
  exists,
  hasAtMost,
  hasSeq,
  isUnchanged,
  joinGroups,
  noTicketCanJoin,
  notFrozen,
  obeying,
  raiseEverFiled,
  raiseSeq,
  setEntry,
  stillWaits,
  tickets,
} from './gate-clauses.ts';
import {
  capsOn,
  type GateContents,
  type GateItem,
  gateKey,
  stamp,
  toGate,
  toGateItem,
} from './gate-item.ts';
import { type GatePolicy, queueOfKey } from './gate-policy.ts';
import type { GateWatch } from './gate-watch.ts';

/** An entry that has yet to join. */
export type Joiner = Pick<Entry, 'key' | 'expiresAt'>;

/** How many stored keys one write may name, within DynamoDB's 4 KB for an expression. */
export const maxKeysInWrite = 50;

/** Splits entries into as few writes as can name them, in order. */
export function inWrites<Named extends { key: string }>(entries: Named[]): Named[][] {
  const writes: Named[][] = [];
  let room = 0;
  for (const named of entries) {
    if (slotsOf(named.key) > room) {
      writes.push([]);
      room = maxKeysInWrite;
    }
    room -= slotsOf(named.key);
    writes.at(-1)?.push(named);
  }
  return writes;
}

type Written = Promise<Gate | undefined>;

/**
 * Every read and write of a gate. A write returns the gate after it, or `undefined` if its condition
 * failed. Each is safe if it lands twice, or late.
 */
export class GateStore {
  readonly #table: Table;
  readonly #watch: GateWatch;
  readonly #reads: SharedRuns<Gate | undefined>;

  constructor(table: Table, watch: GateWatch) {
    this.#table = table;
    this.#watch = watch;
    this.#reads = new SharedRuns(async (name) => this.#seen(await table.get(gateKey(name))));
  }

  /** One read answers for all of this process's callers. */
  read(name: string): Promise<Gate | undefined> {
    return this.#reads.run(name);
  }

  /** The gates that exist. They are not shown to the watch, which is for gates with waiters. */
  async readMany(names: string[], onNewer?: OnNewer): Promise<Gate[]> {
    return (await this.#table.getMany<GateItem>(names.map(gateKey), onNewer)).map(toGate);
  }

  /**
   * Adds a newcomer at the back, if there is room and it passes nobody. Its queue must not be shut.
   *
   * A condition cannot count the slots of a capacity inside the gate. For a queue in one, the caller
   * checks those in a snapshot, and the write requires that nothing has joined since.
   */
  append(
    policy: GatePolicy,
    { key, expiresAt }: Joiner,
    { provisional = false, checkedIn }: AppendOptions,
  ): Written {
    const slots = slotsOf(key);
    const isNested = (queueOfKey(policy, key)?.within.length ?? 0) > 0;
    const value = expr`#seq + ${stamp(0, expiresAt, provisional)}`;
    return this.#write(
      policy.gate,
      { set: [...setEntry(key, value), raiseSeq(1)], add: joinGroups(policy, [{ key }]) },
      condition('gate.append', {
        ...obeying(policy),
        hasRoom: expr`size(#entries) <= ${policy.slots + policy.lookahead - slots}`,
        isNew: expr`attribute_not_exists(${entry(key)})`,
        withinCaps: capsOn(policy, key).map(({ group, cap }) => hasAtMost(group, cap - slots)),
        passesNobody: policy.queues.filter(({ isShut }) => !isShut).map(noTicketCanJoin),
        nobodyJoined: isNested ? hasSeq(checkedIn?.seq ?? 0) : [],
      }),
    );
  }

  /** Adds tickets at the back. Departures since the snapshot do not fail it: they only leave more room. */
  refill(gate: Gate, policy: GatePolicy, refill: Refill): Written {
    const { joiners, moved, gone, cursors } = refill;
    return this.#write(
      gate.name,
      {
        set: [
          ...atBack(gate, joiners),
          raiseSeq(joiners.length + 1),
          expr`#moved = ${new Set(moved.map(({ id }) => id))}`,
          ...[...gone].map(([queue, count]) => countTickets(queue, -count)),
          ...[...cursors].map(([queue, user]) => expr`#cursors.${attribute(queue)} = ${user}`),
        ],
        add: joinGroups(policy, joiners),
      },
      condition('gate.refill', { ...obeying(policy), nobodyJoinedOrWithdrew: hasSeq(gate.seq) }),
    );
  }

  /** Adds several newcomers at the back, whom the snapshot admits. Departures since then do not fail it. */
  join(gate: Gate, policy: GatePolicy, joiners: Joiner[]): Written {
    return this.#write(
      gate.name,
      {
        set: [...atBack(gate, joiners), raiseSeq(joiners.length)],
        add: joinGroups(policy, joiners),
      },
      condition('gate.join', { ...obeying(policy), nobodyJoined: hasSeq(gate.seq) }),
    );
  }

  /** Raises expiries, and never lowers one. It fails as a whole if any of the entries has left. */
  extend(name: string, entries: Pick<Entry, 'key' | 'seq' | 'expiresAt'>[]): Written {
    const set = entries.flatMap(({ key, seq, expiresAt }) => setEntry(key, stamp(seq, expiresAt)));
    const onlyRaises = entries.map(
      ({ key, seq, expiresAt }) =>
        expr`${entry(key)} BETWEEN ${stamp(seq)} AND ${stamp(seq, expiresAt)}`,
    );
    return this.#write(name, { set }, condition('gate.extend', { onlyRaises }));
  }

  /** Lowers the expiry of an entry that joined with a holder's life, but has to wait. */
  shorten(gate: Gate, waiter: Entry, expiresAt: number): Written {
    const set = setEntry(waiter.key, stamp(waiter.seq, expiresAt));
    return this.#write(gate.name, { set }, condition('gate.shorten', stillWaits(gate, waiter)));
  }

  /** Takes an entry out, whether it holds or waits. Only its owner or an admin may ask for this. */
  remove(name: string, key: string): Written {
    const isThere = expr`attribute_exists(${entry(key)})`;
    return this.#write(name, departure([key]), condition('gate.remove', { isThere }));
  }

  /** Takes an entry out, unless it may have got a slot since the snapshot. */
  removeWaiter(gate: Gate, waiter: Entry): Written {
    const when = condition('gate.removeWaiter', stillWaits(gate, waiter));
    return this.#write(gate.name, departure([waiter.key]), when);
  }

  /** Takes entries out, unless any has been renewed since it was seen. */
  removeUnchanged(name: string, entries: Entry[]): Written {
    const keys = entries.map(({ key }) => key);
    const when = condition('gate.removeUnchanged', { notRenewed: entries.map(isUnchanged) });
    return this.#write(name, departure(keys), when);
  }

  /** Counts a queue's new tickets. Put them first, so that no refill can miss them. */
  announce(name: string, queue: string, ...ticketIds: string[]): Written {
    const set = [countTickets(queue, ticketIds.length), raiseEverFiled(queue, ticketIds.length)];
    const changes = { set, delete: [expr`#moved ${new Set(ticketIds)}`] };
    return this.#write(name, changes, condition('gate.announce', { exists, notFrozen }));
  }

  /** Says that a queue has no tickets, unless one has been announced since the snapshot. */
  clearTickets(gate: Gate, queue: string, forgetMoved: boolean): Written {
    const noNewerTicket = isAsSeen(everFiled(queue), gate.ticketsEverFiled.get(queue));
    const noNewerRefill = hasSeq(gate.seq);
    const remove = forgetMoved ? [tickets(queue), expr`#moved`] : [tickets(queue)];
    return this.#write(
      gate.name,
      { remove },
      condition('gate.clearTickets', { noNewerTicket, noNewerRefill }),
    );
  }

  /**
   * Sets a queue's count of tickets, which drifts when writes land twice. The snapshot must be from
   * before they were counted, and no ticket may have come or gone since.
   */
  recount(gate: Gate, queue: string, count: number): Written {
    const set = [expr`${tickets(queue)} = ${count}`, raiseEverFiled(queue)];
    const noneCame = isAsSeen(everFiled(queue), gate.ticketsEverFiled.get(queue));
    const noneWent = isAsSeen(tickets(queue), gate.tickets.get(queue));
    return this.#write(
      gate.name,
      { set },
      condition('gate.recount', { exists, noneCame, noneWent }),
    );
  }

  /** Takes tickets that have been deleted off a queue's count. */
  discount(name: string, queue: string, count: number): Written {
    const hasTickets = expr`attribute_exists(${tickets(queue)})`;
    return this.#write(
      name,
      { set: [countTickets(queue, -count)] },
      condition('gate.discount', { hasTickets }),
    );
  }

  /**
   * Call this after deleting a ticket. It makes any refill fail that has read the ticket and has yet to
   * write. With `key`, it also takes out the entry that a quicker refill may have made. The caller must
   * then refill the gate, in place of the refill that failed.
   */
  fence(name: string, { key, discount }: { key?: string; discount?: string }): Written {
    const set = discount === undefined ? [raiseSeq(1)] : [raiseSeq(1), countTickets(discount, -1)];
    return this.#write(
      name,
      { ...(key !== undefined && departure([key])), set },
      condition('gate.fence', { exists }),
    );
  }

  /**
   * Stops all joining until the gate has been rewritten for this revision or a later one. It succeeds
   * once for each revision: every further write would fail the rewrite of another server.
   */
  freeze(name: string, revision: number): Written {
    const isOlder = expr`#revision < ${revision}`;
    const notYetFrozen = expr`(${notFrozen} OR #upgradingTo < ${revision})`;
    const set = [expr`#upgradingTo = ${revision}`];
    return this.#write(name, { set }, condition('gate.freeze', { isOlder, notYetFrozen }));
  }

  /** Writes a whole gate, in place of the version before it. */
  async rewrite(contents: GateContents, policy: GatePolicy): Written {
    const item = toGateItem(contents, policy);
    const isNext = expr`(attribute_not_exists(#pk) OR #version = ${contents.version - 1})`;
    return (await this.#table.put(item, condition('gate.rewrite', { isNext })))
      ? this.#seen(item)
      : undefined;
  }

  async #write(name: string, changes: Changes, when: Condition): Written {
    const add = [...(changes.add ?? []), expr`#version ${1}`];
    return this.#seen(await this.#table.update<GateItem>(gateKey(name), { ...changes, add }, when));
  }

  #seen(item: GateItem | undefined): Gate | undefined {
    const gate = item && toGate(item);
    if (gate) this.#watch.show(gate);
    return gate;
  }
}

interface AppendOptions {
  provisional?: boolean;
  /** A snapshot in which the newcomer's capacities had room for it. */
  checkedIn: Gate | undefined;
}

export interface Refill {
  joiners: Joiner[];
  /** The gate's new list of moved tickets. It is not empty. */
  moved: { id: string }[];
  /** How many tickets each queue loses. */
  gone: Map<string, number>;
  cursors: Map<string, string>;
}

/** Stamps entries that join at the back of a snapshot, in order. */
function atBack(gate: Gate, joiners: Joiner[]) {
  return joiners.flatMap(({ key, expiresAt }, i) => setEntry(key, stamp(gate.seq + i, expiresAt)));
}

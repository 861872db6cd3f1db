import {
  attribute,
  type Changes,
  condition,
  type Expression,
  expr,
  isAsSeen,
} from '../../platform/expression.ts';
import type { OnNewer } from '../../platform/stored-format.ts';
import { pages, type StoredItem, type Table, withPrefix } from '../../platform/table.ts';
import { keyOf, parentOf } from './rules/ids.ts';
import {
  type Engine,
  type Failure,
  type Found,
  type Gone,
  isLiveSession,
  type Slot,
  type SlotName,
} from './rules/slot.ts';

interface SlotItem extends StoredItem, Omit<Slot, 'id' | 'engines' | 'gone'> {
  engines: Record<string, Omit<Engine, 'id'>>;
  /** An attribute for each, since the first release's items have no map to put them in. */
  [engine: `gone:${string}`]: Gone;
}

const path = ({ id }: Engine) => expr`#engines.${attribute(id)}`;
const field = (engine: Engine, name: keyof Engine) => expr(['', `.#${name}`], path(engine));
const session = (engine: Engine, key: string) => expr`${path(engine)}.#sessions.${attribute(key)}`;
const gonePath = (engineId: string) => attribute(`gone:${engineId.slice(-16)}`);

const hasNoHandle = (engine: Engine) => expr`attribute_not_exists(${field(engine, 'handle')})`;
const isInSameState = (engine: Engine) => expr`${field(engine, 'state')} = ${engine.state}`;
const hasNotCalled = (engine: Engine) => expr`${field(engine, 'expiresAt')} = ${engine.expiresAt}`;
const noLaunchSince = (slot: Slot) => expr`#lastEngineId = ${slot.lastEngineId}`;

/** What must still be true of an engine for it to be removed, besides that its state is the same. */
const guards = {
  sameState: () => ({}),
  silent: (engine: Engine) => ({ hasNotCalled: hasNotCalled(engine) }),
  unclaimed: (engine: Engine) => ({
    isUnclaimed: expr`attribute_not_exists(${field(engine, 'isClaimed')})`,
  }),
  unused: (engine: Engine) => ({
    hasNoSessions: expr`size(${field(engine, 'sessions')}) = ${0}`,
    noSessionEnded: expr`${field(engine, 'usedAt')} = ${engine.usedAt}`,
  }),
};

export type Guard = keyof typeof guards;

/** The condition of a write that is right only while the engine's state is as it was read. */
const inSameState = (label: string, engine: Engine, more = {}) =>
  condition(label, { isInSameState: isInSameState(engine), ...more });

/** As many as fit DynamoDB's 4 KB for an expression. */
const maxSessionsInWrite = 64;
const slotsInPage = 250;
/** Each may add 4 KB to an item, and every session's write is charged by the whole item. */
const maxGoneInSlot = 3;

/**
 * Slots, an item each. A write returns the slot as it left it, or `undefined` if the slot was not as
 * the caller had read it. A write that lands twice, or late, cuts no life short and revives no engine.
 */
export class SlotStore {
  readonly #table: Table;

  constructor(table: Table) {
    this.#table = table;
  }

  async get(slotId: string): Promise<Slot | undefined> {
    const item = await this.#table.get<SlotItem>(keyOf('slots', slotId));
    return item && toSlot(item);
  }

  async getMany(slotIds: string[]): Promise<Slot[]> {
    const keys = slotIds.map((id) => keyOf('slots', id));
    return (await this.#table.getMany<SlotItem>(keys)).map(toSlot);
  }

  /** Pages of the slots of a pool, a tenant or a shard, in the order of their ids. */
  async *under(prefix: string, from = prefix, onNewer?: OnNewer): AsyncGenerator<Slot[], void> {
    const range = { ...withPrefix(prefix), from };
    const query = { partition: keyOf('slots', prefix).pk, range, limit: slotsInPage, onNewer };
    for await (const items of pages<SlotItem>(this.#table, query)) yield items.map(toSlot);
  }

  /** Takes the lock of a slot that was seen with no serving engine, or with no item. */
  async lock(name: SlotName, seen: Slot | undefined, engine: Engine): Promise<Slot | undefined> {
    const { id, ...stored } = engine;
    if (seen) {
      const set = [
        expr`${path(engine)} = ${stored}`,
        expr`#lastEngineId = ${id}`,
        expr`#lastLockEndsAt = ${engine.expiresAt}`,
      ];
      return this.#change(
        engine,
        { set },
        condition('slot.lock', { noLaunchSince: noLaunchSince(seen) }),
      );
    }
    const { id: slotId, ...names } = name;
    const item: SlotItem = {
      ...keyOf('slots', slotId),
      format: 1,
      ...names,
      engines: { [id]: stored },
      lastEngineId: id,
      lastLockEndsAt: engine.expiresAt,
    };
    const when = condition('slot.create', { isNew: expr`attribute_not_exists(#pk)` });
    return (await this.#table.put(item, when)) ? toSlot(item) : undefined;
  }

  markClaimed(engine: Engine) {
    const set = assignments(engine, { isClaimed: true });
    return this.#change(engine, { set }, inSameState('engine.markClaimed', engine));
  }

  /** `sessions` are given these expiries in the same write. */
  register(engine: Engine, ready: Partial<Engine>, sessions: Engine['sessions']) {
    const set = [
      ...assignments(engine, { ...ready, state: 'ready' }),
      ...Object.entries(sessions).map(([key, at]) => expr`${session(engine, key)} = ${at}`),
    ];
    const remove = [field(engine, 'token'), expr`#failure`];
    const noneEnded = Object.keys(sessions).map(
      (key) => expr`attribute_exists(${session(engine, key)})`,
    );
    return this.#change(
      engine,
      { set, remove },
      inSameState('engine.register', engine, { noneEnded }),
    );
  }

  giveLastChance(engine: Engine, lastChanceEndsAt: number) {
    const set = assignments(engine, { lastChanceEndsAt });
    const when = condition('engine.giveLastChance', { hasNotCalled: hasNotCalled(engine) });
    return this.#change(engine, { set }, when);
  }

  extend(engine: Engine, expiresAt: number, sessionsKeptUntil?: number) {
    const onlyRises = expr`${field(engine, 'expiresAt')} <= ${expiresAt}`;
    const set = assignments(engine, { expiresAt, ...(sessionsKeptUntil && { sessionsKeptUntil }) });
    return this.#change(engine, { set }, inSameState('engine.extend', engine, { onlyRises }));
  }

  drain(engine: Engine, drainEndsAt: number) {
    const set = assignments(engine, { state: 'draining', drainEndsAt });
    return this.#change(engine, { set }, inSameState('engine.drain', engine));
  }

  remove({ slot, engine }: Found, guard: Guard, failure?: Failure, gone?: Gone) {
    const set = [
      ...(failure ? [expr`#failure = ${failure}`] : []),
      ...(gone ? [expr`${gonePath(engine.id)} = ${gone}`] : []),
    ];
    const crowdedOut = gone ? slot.gone.slice(0, 1 - maxGoneInSlot) : [];
    const remove = [path(engine), ...crowdedOut.map(({ id }) => gonePath(id))];
    const when = inSameState(`engine.remove.${guard}`, engine, guards[guard](engine));
    return this.#change(engine, { set, remove }, when);
  }

  noteOutput(gone: Gone, output: string) {
    const when = condition('gone.note', { exists: expr`attribute_exists(${gonePath(gone.id)})` });
    return this.#change(gone, { set: [expr`${gonePath(gone.id)}.#output = ${output}`] }, when);
  }

  forget(gone: Gone) {
    const when = condition('gone.forget', { exists: expr`attribute_exists(${gonePath(gone.id)})` });
    return this.#change(gone, { remove: [gonePath(gone.id)] }, when);
  }

  /** Of all who find that a worker is due, one succeeds. */
  markAsked(engine: Engine, now: number) {
    const nobodyAsked = isAsSeen(field(engine, 'workerAskedAt'), engine.workerAskedAt);
    const set = assignments(engine, { workerAskedAt: now });
    return this.#change(engine, { set }, inSameState('engine.markAsked', engine, { nobodyAsked }));
  }

  note(engine: Engine, notes: Pick<Engine, 'waitingFor' | 'isWarm'>) {
    const set = assignments(engine, notes);
    return this.#change(engine, { set }, inSameState('engine.note', engine));
  }

  beginStart({ slot, engine }: Found, endsAt: number) {
    const when = inSameState('start.begin', engine, {
      hasNoHandle: hasNoHandle(engine),
      noStartSince: isAsSeen(expr`#start.#endsAt`, slot.start?.endsAt),
    });
    return this.#change(engine, { set: [expr`#start = ${{ engineId: engine.id, endsAt }}`] }, when);
  }

  endStart(engine: Engine, endsAt: number) {
    const isOurs = [expr`#start.#engineId = ${engine.id}`, expr`#start.#endsAt = ${endsAt}`];
    return this.#change(engine, { remove: [expr`#start`] }, condition('start.end', { isOurs }));
  }

  /** The first handle that is recorded is the engine's for good. */
  recordHandle(engine: Engine, handle: string) {
    const when = inSameState('engine.recordHandle', engine, { hasNoHandle: hasNoHandle(engine) });
    const changes = { set: assignments(engine, { handle }), remove: [expr`#start`] };
    return this.#change(engine, changes, when);
  }

  /** Adds a session to an engine that has fewer than `limit`, or renews it if it is there. */
  join(engine: Engine, key: string, expiresAt: number, limit: number) {
    const entry = session(engine, key);
    const takesSessions = expr`${field(engine, 'state')} IN (${'launching'}, ${'ready'})`;
    const hasRoom = expr`size(${field(engine, 'sessions')}) < ${limit}`;
    const isNewAndFits = expr`attribute_not_exists(${entry}) AND ${hasRoom}`;
    const fitsOrRenews = expr`(${isNewAndFits} OR ${entry} <= ${expiresAt})`;
    const when = condition('session.join', { takesSessions, fitsOrRenews });
    return this.#change(engine, { set: [expr`${entry} = ${expiresAt}`] }, when);
  }

  renewSession(engine: Engine, key: string, expiresAt: number) {
    const entry = session(engine, key);
    const when = condition('session.renew', { onlyRises: expr`${entry} <= ${expiresAt}` });
    return this.#change(engine, { set: [expr`${entry} = ${expiresAt}`] }, when);
  }

  endSession(engine: Engine, key: string, now: number) {
    const entry = session(engine, key);
    const changes = { set: assignments(engine, { usedAt: now }), remove: [entry] };
    const when = condition('session.end', { exists: expr`attribute_exists(${entry})` });
    return this.#change(engine, changes, when);
  }

  /** Removes the oldest lapsed sessions, as many as one write can, unless one was renewed. */
  clearLapsedSessions(engine: Engine, now: number) {
    const lapsed = Object.entries(engine.sessions).filter(
      ([key]) => !isLiveSession(engine, key, now),
    );
    if (lapsed.length === 0) return undefined;
    const oldest = lapsed.toSorted(([, a], [, b]) => a - b).slice(0, maxSessionsInWrite);
    const noneRenewed = oldest.map(([key, at]) => expr`${session(engine, key)} = ${at}`);
    const set = assignments(engine, { lapsedAt: Math.max(...oldest.map(([, at]) => at)) });
    const remove = oldest.map(([key]) => session(engine, key));
    return this.#change(engine, { set, remove }, condition('session.clear', { noneRenewed }));
  }

  /** Deletes the item of a slot that was seen empty. */
  async dispose(slot: Slot): Promise<boolean> {
    const when = condition('slot.delete', { noLaunchSince: noLaunchSince(slot) });
    return (await this.#table.delete(keyOf('slots', slot.id), when)) !== undefined;
  }

  async #change(
    engine: { id: string },
    changes: Changes,
    when: Expression,
  ): Promise<Slot | undefined> {
    const key = keyOf('slots', parentOf(engine.id));
    const item = await this.#table.update<SlotItem>(key, changes, when);
    return item && toSlot(item);
  }
}

function assignments(engine: Engine, values: Partial<Engine>): Expression[] {
  return Object.entries(values).map(
    ([name, value]) => expr`${path(engine)}.${attribute(name)} = ${value}`,
  );
}

function toSlot({ pk: _pk, sk, format: _format, engines, ...slot }: SlotItem): Slot {
  const inOrder = Object.entries(engines).sort(([a], [b]) => (a < b ? -1 : 1));
  const gone = Object.keys(slot)
    .filter((name): name is `gone:${string}` => name.startsWith('gone:'))
    .flatMap((name) => slot[name] ?? [])
    .sort((a, b) => a.goneAt - b.goneAt);
  return { ...slot, id: sk, gone, engines: inOrder.map(([id, engine]) => ({ ...engine, id })) };
}

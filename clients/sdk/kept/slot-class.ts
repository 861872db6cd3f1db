import {
  type ClassRequest,
  type ClassStanding,
  maxAsks,
  maxKeptSlots,
  stintMs,
} from '../../../shared/api/sync-routes.ts';
import { Asks } from './asks.ts';
import { Demand } from './demand.ts';
import type { KeptQuery } from './kept-query.ts';
import { LocalLine } from './local-line.ts';
import type { Route } from './router.ts';
import { type Slot, Slots } from './slots.ts';

/** No query starts on news older than this, which bounds how late a pause can take hold. */
export const maxSilenceMs = 5000;

/**
 * Each ask may be an item in the table, so a long line gets no more than this. It must be well above a
 * gate's lookahead, where the order is that of joining, or the busiest gateway would wait the longest.
 */
const maxAsksInLine = 100;

/** What a class needs to know to make its part of a call. */
export interface Occasion {
  now: number;
  /** Whether the class still has enough queries to keep idle slots for. */
  pays: boolean;
  /** Turns a time on the gateway's clock into one on Sluice's. */
  toSluiceTime(time: number): number;
  newSlot(): number;
  /** Whether Sluice is to look up and renew the asks that it has been told of before. */
  checksAsks: boolean;
}

/** The slots that a gateway keeps for one queue, priority and user, and the line that waits for them. */
export class SlotClass {
  readonly line = new LocalLine();
  readonly slots = new Slots();
  readonly running = new Set<KeptQuery>();
  /** What Sluice last said, with what has been given back since taken off. */
  standing: ClassStanding | undefined;
  /** For the next report. */
  timedOut = 0;
  longestWaitMs = 0;
  readonly #asks = new Asks();
  readonly #demand = new Demand();
  #heardAt = -Infinity;
  /** When an ask was last granted, or the first was made. */
  #askingSince = 0;

  /** `route` is that of its latest query. */
  constructor(public route: Route) {}

  get isEmpty(): boolean {
    const { slots, line, running } = this;
    const asks = this.#asks.count + this.#asks.withdrawn.length;
    return slots.count + line.length + running.size + asks === 0 && !slots.hasDropped;
  }

  /** Whether Sluice has lately said that it can have no more slots for now. */
  isFull(now: number): boolean {
    return this.standing?.free === 0 && now - this.#heardAt < maxSilenceMs;
  }

  /** Whether its queries come one at a time, while others wait for its slots. */
  isWasteful(now: number): boolean {
    return (this.standing?.othersWaiting ?? 0) > 0 && this.#peak(now) <= 1;
  }

  /** Starts waiters on idle slots. The clock is checked each time, since a timer may be late. */
  dispatch(now: number, onStart: (query: KeptQuery, now: number) => void) {
    this.#peak(now);
    if (now - this.#heardAt >= maxSilenceMs) return;
    for (let query = this.line.head(); query; query = this.line.head()) {
      const slot = this.slots.take(now);
      if (!slot) return;
      this.start(query, slot, now);
      onStart(query, now);
    }
  }

  start(query: KeptQuery, slot: Slot | undefined, now: number): void {
    if (slot) slot.query = query;
    query.start(slot, now);
    this.line.left(query);
    this.running.add(query);
    this.longestWaitMs = Math.max(this.longestWaitMs, now - query.arrivedAt);
  }

  /** Frees the slot of a query that has ended. It goes to others if it is owed, and has had its stint. */
  finish(query: KeptQuery, now: number, untilCallMs: number): void {
    const { slot, startedAt = now } = query;
    this.running.delete(query);
    this.#demand.noteRun(now - startedAt, now);
    if (!slot) return;
    const { standing } = this;
    if (standing && standing.owed > 0) {
      const hasHadStint = standing.owedNow > 0 || now - slot.heldSince >= stintMs;
      // A slot that is given up stands idle until the next call, in which a short query could end.
      slot.isSpent ||= hasHadStint && untilCallMs <= Math.max(this.#demand.meanRunMs, 5);
      if (slot.isSpent) this.#paid(1);
    }
    slot.isSpent ||= query.loss !== undefined;
    this.slots.putBack(slot);
  }

  /** Decides what to give back and what to ask for, and lists all that it has. */
  request({
    now,
    pays,
    toSluiceTime,
    newSlot,
    checksAsks,
  }: Occasion): Omit<ClassRequest, 'jobIds'> {
    const { slots, line, standing } = this;
    const target = pays ? withHeadroom(this.#peak(now)) : 0;
    this.#paid(slots.dropIdle(standing?.othersWaiting ?? 0));
    if (line.length === 0 && slots.count > target * 1.25) slots.dropIdle(slots.count - target);
    slots.hasDropped = false;

    const meanRunMs = this.#meanRunMs(now);
    const waiters = line.all();
    const count = this.#asksWanted(now, meanRunMs);
    const waitersPerAsk = Math.min(stintMs / meanRunMs, waiters.length / count);
    const arrivalOf = (index: number) =>
      toSluiceTime(waiters[Math.floor(index * waitersPerAsk)]?.arrivedAt ?? now);
    if (this.#asks.count === 0) this.#askingSince = now;
    // Inside a gate the order is that of joining, so an ask that is replaced there loses its place.
    const hasPlaceToLose = this.route.lookahead > 0 && slots.count < this.route.limit;
    this.#asks.adjust({ count, arrivalOf, maxLeadMs: (hasPlaceToLose ? 3 : 1) * stintMs }, newSlot);
    return {
      queue: this.route.queue,
      priority: this.route.priority,
      user: this.route.classUser,
      held: slots.all().map(({ number }) => number),
      asks: this.#asks.toSend(checksAsks),
      spares: Array.from({ length: this.#sparesWanted(now, target) }, newSlot),
      withdrawn: this.#asks.withdrawn,
      running: this.running.size,
      waiting: line.length,
      oldestWaitMs: Math.round(this.#oldestWaitMs(now)),
      meanRunMs: Math.round(meanRunMs * 100) / 100,
      timedOut: this.timedOut,
      longestWaitMs: Math.floor(this.longestWaitMs),
    };
  }

  /** Takes in the answer to `sent`. Returns the running queries whose slots have been taken away. */
  hear(sent: ClassRequest, standing: ClassStanding, sentAt: number, now: number): KeptQuery[] {
    const { slots } = this;
    const spares = new Set(sent.spares);
    const gone = new Set(slots.all());
    for (const held of standing.held) {
      const wasAsked = this.#asks.fulfil(held.slot);
      if (wasAsked) this.#askingSince = now;
      const isNew = wasAsked || spares.has(held.slot);
      const slot = isNew ? slots.add(held.slot, now) : slots.get(held.slot);
      if (!slot) continue;
      gone.delete(slot);
      slots.extend(slot, held, sentAt);
    }
    for (const slot of gone) slots.drop(slot);
    this.#asks.confirm(sent);
    this.#heardAt = sentAt;
    this.standing = { ...standing };
    // What was dropped while the call was under way has yet to reach those who wait.
    this.#paid(sent.held.filter((number) => !slots.get(number)).length);
    if (!standing.mayStart) {
      for (const slot of slots.all()) slot.isSpent = true;
      slots.dropIdle(Infinity);
    }
    return [...gone].flatMap(({ query }) => query ?? []);
  }

  /** How long after one call it needs the next. */
  paceMs(now: number, pays: boolean): number {
    const { standing, slots, line } = this;
    if (!standing) return 0;
    const isIdleInVain = slots.idleCount > 0 && (standing.othersWaiting > 0 || !pays);
    const isWanted = standing.othersWaiting > 0 || !pays || line.length > 0;
    if (isIdleInVain || (slots.hasDropped && isWanted)) return 0;
    if (line.length > 0 && !this.isFull(now)) return 0;
    if (this.#asks.count === 0 && this.#asksWanted(now, this.#demand.meanRunMs) > 0) return 0;
    if (this.#asks.count > 0 && slots.count < this.route.limit) {
      return Math.min(Math.max((now - this.#askingSince) / 4, 20), 250);
    }
    if (!pays && line.length === 0) return Infinity;
    if (standing.owed > 0) return 100;
    return Math.min(250 + (3000 * standing.free) / Math.max(this.route.limit, 1), 1000);
  }

  /** An ask stands for a stint's worth of work. While its line is short, it asks for no more than its share. */
  #asksWanted(now: number, meanRunMs: number): number {
    const share = this.#oldestWaitMs(now) < stintMs ? this.standing?.share : undefined;
    const forWork = Math.ceil((this.line.length * meanRunMs) / stintMs);
    const lacking = share === undefined ? Infinity : share - this.slots.count;
    return Math.max(Math.min(forWork, lacking, maxAsksInLine), 0);
  }

  /** While the gate has room: a slot for each waiter, and some in reserve out of half of that room. */
  #sparesWanted(now: number, target: number): number {
    if (this.isFull(now)) return 0;
    const { slots, line, standing } = this;
    const usable = slots.all().filter(({ isSpent }) => !isSpent).length;
    const needed = line.length - slots.idleCount;
    const inReserve = Math.min(target - usable, (standing?.free ?? 0) / 2);
    const wanted = Math.floor(Math.max(needed, inReserve)) - this.#asks.count;
    const room = Math.min(this.route.limit, maxKeptSlots) - slots.count - this.#asks.count;
    return Math.max(Math.min(wanted, room, maxAsks), 0);
  }

  /** Queries that are still running count too, or a class whose queries have turned long would not ask. */
  #meanRunMs(now: number): number {
    let totalMs = 0;
    for (const { startedAt = now } of this.running) totalMs += Math.min(now - startedAt, stintMs);
    const soFarMs = totalMs / Math.max(this.running.size, 1);
    return Math.max(this.#demand.meanRunMs, soFarMs === stintMs ? stintMs : 0, 0.01);
  }

  #paid(count: number): void {
    const { standing } = this;
    if (!standing) return;
    standing.owed -= count;
    standing.owedNow -= count;
  }

  #oldestWaitMs(now: number): number {
    return now - (this.line.head()?.arrivedAt ?? now);
  }

  #peak(now: number): number {
    return this.#demand.peak(this.running.size + this.line.length, now);
  }
}

/** Demand varies by about its square root, and a query that finds no idle slot costs a call. */
const withHeadroom = (peak: number) => peak + Math.max(Math.floor(Math.sqrt(peak)) - 1, 0);

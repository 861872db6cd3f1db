import type { QueuedLease } from '../../../shared/api/lease-routes.ts';
import { type ClassStanding, maxClasses, stintMs } from '../../../shared/api/sync-routes.ts';
import { mainLimit } from '../../../shared/jobs/held-by.ts';
import { memoryLimit } from '../../../shared/routing/route-query.ts';
import { type ErrorCode, NotAdmittedError } from '../errors.ts';
import { type Ending, withAnnotation } from '../leases/lease.ts';
import { whyNotRenewed } from '../leases/loss.ts';
import { onAbort } from '../timing.ts';
import type { History } from './history.ts';
import type { EndCode, KeptQuery, QueryHost } from './kept-query.ts';
import type { Outage } from './outage.ts';
import { OutageLimits, type Run } from './outage-limits.ts';
import { Repeater } from './repeater.ts';
import type { Route, Router } from './router.ts';
import { SlotClass } from './slot-class.ts';
import { inventedSlot } from './slots.ts';
import type { Surroundings } from './surroundings.ts';

/** What the local queues need of the loop that calls Sluice. */
export interface Syncing {
  router: Router | undefined;
  outage: Outage;
  newSlot(): number;
  /** Whether the queue was not paused or shut when Sluice last spoke. */
  isOpen(queue: string): boolean;
  /** How long it is until a call could be sent. */
  untilCallMs(now: number): number;
  /** The class may need a call sooner than it did. */
  review(slotClass: SlotClass, now: number): void;
}

/** Why a class's queries wait, and how many wait besides them. */
type Wait = Pick<ClassStanding, 'reason' | 'heldBy' | 'queuedElsewhere' | 'userQueuedElsewhere'>;

/** Deadlines are looked at together, at most this often, so that no query needs a timer. */
const leastTickMs = 20;

/** A gateway's classes, and the life of each query in them from its arrival to its end. */
export class LocalQueues implements QueryHost {
  readonly classes = new Map<string, SlotClass>();
  readonly outageLimits = new OutageLimits(this.classes);
  readonly now: () => number;
  readonly #world: Surroundings;
  readonly #history: History;
  readonly #syncing: Syncing;
  readonly #ticks: Repeater;
  #nextDeadline = Infinity;
  #tickedAt = -Infinity;

  constructor(world: Surroundings, history: History, syncing: Syncing) {
    this.now = world.clock.now;
    this.#world = world;
    this.#history = history;
    this.#syncing = syncing;
    const dueAt = () => Math.max(this.#nextDeadline, this.#tickedAt + leastTickMs);
    this.#ticks = new Repeater(world.clock, dueAt, () => this.tick());
  }

  /** Starts a query on an idle slot, or else puts it in its class's line. */
  enter(query: KeptQuery, now: number): void {
    const { route, options } = query;
    if (route.reject !== undefined) {
      const detail = `The rule "${route.rule}" rejects this query: ${route.reject}`;
      this.#refuse(query, 'rejected-by-rule', detail, route.reject);
      return;
    }
    const slotClass = this.classes.get(route.classKey) ?? new SlotClass(route);
    this.classes.set(route.classKey, slotClass);
    slotClass.route = route;
    slotClass.line.push(query);
    this.dispatch(slotClass, now);
    if (options.signal) {
      query.stopListening ??= onAbort(options.signal, (reason) => this.#cancel(query, reason));
    }
    this.#expect(now + Math.min(stintMs, route.maxRunMs, query.queueTimeoutMs || Infinity));
    if (query.state !== 'waiting') return;
    const wait = this.#waitOf(slotClass, now);
    if (wait) this.#place(slotClass, query, slotClass.line.length, wait);
    this.#syncing.review(slotClass, now);
  }

  dispatch(slotClass: SlotClass, now: number): void {
    if (this.#syncing.outage.keepsRunning) {
      if (slotClass.line.length > 0) this.#dispatchInOutage(slotClass.route.queue, now);
      return;
    }
    this.outageLimits.setAside(slotClass, now);
    slotClass.dispatch(now, this.#started);
  }

  /** After a run has ended, lets a waiter have its place in an outage, or the slot that was set aside for it. */
  afterRun(run: Run, now: number): void {
    const lender = this.outageLimits.noteEnded(run);
    if (this.#syncing.outage.keepsRunning) this.#dispatchInOutage(run.route.queue, now);
    if (!lender) return;
    this.dispatch(lender, now);
    this.#syncing.review(lender, now);
  }

  /** A query whose class has no idle slot runs on one that Sluice does not know of. */
  #dispatchInOutage(queue: string, now: number): void {
    while (this.#syncing.isOpen(queue)) {
      const slotClass = this.outageLimits.nextIn(queue);
      const query = slotClass?.line.head();
      if (!slotClass || !query) return;
      const idle = slotClass.slots.take(now);
      if (!idle) this.outageLimits.noteUncounted(query);
      slotClass.start(query, idle ?? inventedSlot(this.#syncing.newSlot(), now), now);
      this.#started(query, now);
    }
  }

  /** Whether a query could enter without making more classes than one call may list. */
  hasRoomFor({ classKey, reject }: Route): boolean {
    return this.classes.size < maxClasses || this.classes.has(classKey) || reject !== undefined;
  }

  /**
   * Puts a waiter that has been taken out of its line where it now belongs. With no route, or no room
   * for its class, it gets a lease of its own.
   */
  reroute(query: KeptQuery, route: Route | undefined, now: number): void {
    if (route && this.hasRoomFor(route)) {
      query.route = route;
      this.enter(query, now);
      return;
    }
    const { options } = query;
    query.state = 'ended';
    query.stopListening?.();
    if (query.hasRecord) this.#end(query, { at: now, code: 'released', outcome: 'canceled' });
    query.admit(this.#world.acquireAlone(options));
  }

  /** Call this after a reply. A query that was waiting when that call was sent is now known to lack a slot. */
  placeWaiters(slotClass: SlotClass, sentAt: number, now: number): void {
    const wait = slotClass.line.length > 0 && this.#waitOf(slotClass, now);
    if (!wait) return;
    let position = 0;
    for (const query of [...slotClass.line.all()]) {
      if (query.state !== 'waiting' || (query.arrivedAt > sentAt && !query.isPlaced)) continue;
      this.#place(slotClass, query, position + 1, wait);
      if (query.state === 'waiting') position++;
    }
  }

  release(query: KeptQuery, ending: Ending): void {
    const { outcome, error } = withAnnotation(ending, query.annotation);
    const now = this.now();
    this.#checkAt(query, now);
    const slotClass = this.classes.get(query.route.classKey);
    slotClass?.finish(query, now, this.#syncing.untilCallMs(now));
    const isCutShort = query.loss !== undefined && outcome !== 'completed';
    this.#end(query, {
      at: now,
      code: isCutShort ? (query.loss?.code as EndCode) : 'released',
      outcome,
      error,
    });
    if (this.#syncing.outage.mayKeepRunning) this.afterRun(query, now);
    if (!slotClass) return;
    this.dispatch(slotClass, now);
    this.#syncing.review(slotClass, now);
  }

  newJobId(query: KeptQuery): string {
    return this.#history.name(query);
  }

  check(query: KeptQuery): void {
    if (query.state === 'running') this.#checkAt(query, this.now());
  }

  annotated(query: KeptQuery): void {
    this.#history.changed(query, true);
  }

  memoryLimitOf({ route, request }: KeptQuery): number | null {
    const config = this.#syncing.router?.rules.config;
    return (config && memoryLimit(config, route.queue, request.maxMemoryBytes)) ?? null;
  }

  /** Ends a query that someone else has revoked or released. */
  stop(query: KeptQuery, code: ErrorCode, detail: string): void {
    if (query.state === 'running') query.lose(code, detail);
    else if (query.state === 'waiting') this.#refuse(query, code as EndCode, detail);
  }

  /** Sees to every deadline that has passed. */
  tick(): void {
    const now = this.now();
    this.#tickedAt = now;
    this.#nextDeadline = Infinity;
    const unrecorded: KeptQuery[] = [];
    for (const slotClass of this.classes.values()) {
      this.dispatch(slotClass, now);
      for (const query of [...slotClass.running, ...slotClass.line.all()]) {
        if (query.state === 'running') this.#checkAt(query, now);
        else if (query.state === 'waiting') this.#checkWaiter(slotClass, query, now);
        if (query.state === 'ended' || (query.hasRecord && (!query.slot || query.slot.isNamed)))
          continue;
        unrecorded.push(query);
        this.#expect(Math.max(query.arrivedAt + stintMs, now + stintMs / 4));
      }
      this.#syncing.review(slotClass, now);
    }
    this.#history.review(unrecorded, now);
  }

  close(): void {
    this.#ticks.stop();
  }

  readonly #started = (query: KeptQuery, now: number): void => {
    this.#history.changed(query);
    this.#expect(Math.min(now + stintMs, query.slot?.stopAt ?? Infinity));
  };

  #expect(deadline: number): void {
    if (deadline >= this.#nextDeadline) return;
    this.#nextDeadline = deadline;
    this.#ticks.wake();
  }

  #checkAt(query: KeptQuery, now: number): void {
    const { slot, route, startedAt = now } = query;
    if (!slot) return;
    const { outage } = this.#syncing;
    const stopAt = outage.sparesRunning ? Infinity : slot.stopAt;
    if (now >= startedAt + route.maxRunMs) {
      query.lose(
        'runtime-exceeded',
        `${route.queue} lets a query run for ${route.maxRunMs / 1000} s.`,
      );
    } else if (now >= stopAt) {
      query.lose('lease-expired', whyNotRenewed(outage.error), outage.error);
    }
    if (!query.loss) this.#expect(Math.min(stopAt, startedAt + route.maxRunMs));
  }

  #checkWaiter(slotClass: SlotClass, query: KeptQuery, now: number): void {
    const timeoutAt = query.arrivedAt + query.queueTimeoutMs;
    const giveUpAt = this.#syncing.outage.giveUpAt(query);
    if (now >= timeoutAt && query.isPlaced) {
      this.#timeOut(slotClass, query);
    } else if (now < giveUpAt) {
      this.#expect(Math.min(giveUpAt, now < timeoutAt ? timeoutAt : Infinity));
    } else if (query.options.whenUnavailable === 'run') {
      slotClass.start(query, undefined, now);
    } else {
      const error = this.#syncing.outage.error;
      this.#endWaiter(query, { at: now, code: 'lease-expired', error }, error);
    }
  }

  /** `undefined` unless it is known that the class can have no more slots for now. */
  #waitOf(slotClass: SlotClass, now: number): Wait | undefined {
    if (!this.#syncing.outage.keepsRunning) {
      return slotClass.isFull(now) ? slotClass.standing : undefined;
    }
    const { queue, classUser } = slotClass.route;
    const others = this.outageLimits.classesOf(queue).filter((other) => other !== slotClass);
    const waitingIn = (some: SlotClass[]) => some.reduce((sum, { line }) => sum + line.length, 0);
    return {
      reason: 'Sluice cannot be reached',
      queuedElsewhere: waitingIn(others),
      userQueuedElsewhere: waitingIn(others.filter(({ route }) => route.classUser === classUser)),
    };
  }

  /** The query has to wait: it is refused if it may not, and otherwise its caller is told why. */
  #place(slotClass: SlotClass, query: KeptQuery, position: number, wait: Wait): void {
    const { route, options } = query;
    const isNew = !query.isPlaced;
    query.isPlaced = true;
    query.heldBy = mainLimit(query.heldBy, wait.heldBy);
    const isOwnFull = position + wait.userQueuedElsewhere > route.maxQueuedPerUser;
    if (isNew && (isOwnFull || position + wait.queuedElsewhere > route.maxQueued)) {
      const setting = isOwnFull ? 'maxQueuedPerUser' : 'maxQueued';
      const detail = `queues.${route.queue}.${setting} is reached. Allocate again later.`;
      this.#refuse(query, 'queue-full', detail, `queues.${route.queue}.${setting} is reached.`);
    } else if (isNew && this.now() >= query.arrivedAt + query.queueTimeoutMs) {
      this.#timeOut(slotClass, query);
    } else if (options.onQueued && query.toldReason !== wait.reason) {
      query.toldReason = wait.reason;
      const place: QueuedLease = {
        state: 'queued',
        ...{ leaseId: query.leaseId, jobId: query.jobId, attempt: 0, slots: 1 },
        ...{ queue: route.queue, rule: route.rule, priority: route.priority },
        memoryLimitBytes: this.memoryLimitOf(query),
        ...{ position, reason: wait.reason, heldBy: wait.heldBy },
        ...{ expiresInMs: this.#world.retryForMs, heldMs: 0, retryAfterMs: 0, wakeKey: '' },
      };
      try {
        options.onQueued(place);
      } catch (error) {
        this.#cancel(query, error);
      }
    }
  }

  #timeOut(slotClass: SlotClass, query: KeptQuery): void {
    slotClass.timedOut++;
    const detail = `${query.route.queue} had no slot within ${query.queueTimeoutMs / 1000} s.`;
    this.#refuse(query, 'queue-timeout', detail);
  }

  #cancel(query: KeptQuery, reason: unknown): void {
    if (query.state === 'running') query.work.abort(reason);
    if (query.state !== 'waiting') return;
    this.#endWaiter(query, { at: this.now(), code: 'released', outcome: 'canceled' }, reason);
  }

  #refuse(query: KeptQuery, code: EndCode, detail: string, error?: string): void {
    this.#endWaiter(query, { at: this.now(), code, error }, new NotAdmittedError(code, detail));
  }

  #endWaiter(query: KeptQuery, ending: NonNullable<KeptQuery['ending']>, thrown: unknown): void {
    this.#end(query, ending);
    query.refuse(thrown);
    const slotClass = this.classes.get(query.route.classKey);
    query.line?.left(query);
    if (slotClass) this.#syncing.review(slotClass, ending.at);
  }

  #end(query: KeptQuery, ending: NonNullable<KeptQuery['ending']>): void {
    query.end(ending);
    this.#history.ended(query, ending);
  }
}

import type { LeaseRequest } from '../../../shared/api/lease-routes.ts';
import {
  type ClassRequest,
  type Rules,
  rulesSchema,
  type SyncReply,
  stintMs,
} from '../../../shared/api/sync-routes.ts';
import { type ErrorCode, hasCode, messageOf } from '../errors.ts';
import type { Earnings } from './earnings.ts';
import type { History } from './history.ts';
import type { Link } from './link.ts';
import { LocalQueues, type Syncing } from './local-queues.ts';
import { Outage } from './outage.ts';
import { Repeater } from './repeater.ts';
import { type Route, Router } from './router.ts';
import { maxSilenceMs, type SlotClass } from './slot-class.ts';
import type { KeepOptions, Surroundings } from './surroundings.ts';

/** After Sluice has refused to let this gateway keep slots, it asks again this much later. */
const askAgainAfterMs = 60_000;
/** About how long a call takes. */
const callMs = 25;

/** For a gateway that is to keep running, and has never reached Sluice. */
const assumedRules = rulesSchema.parse({
  revision: 0,
  config: {},
  shut: [],
  caller: { user: 'gateway', groups: [] },
});

/** The loop that tells Sluice what all of a gateway's classes have and want, and hands out its answers. */
export class SlotSync implements Syncing {
  readonly queues: LocalQueues;
  readonly outage: Outage;
  router: Router | undefined;
  readonly #world: Surroundings;
  readonly #link: Link;
  readonly #history: History;
  readonly #earnings: Earnings;
  readonly #calls: Repeater;
  #callCount = 0;
  #nextSlot = 0;
  #sentAt = -Infinity;
  #heardAt = -Infinity;
  #reportedAt = -Infinity;
  #reportedLoad = 0;
  #asksCheckedAt = -Infinity;
  #refusedUntil = -Infinity;
  /** Whether the stored report still shows a class. */
  #isReported = false;
  #stoppedJobs: string[] = [];
  #rulesFetched: { promise: Promise<void>; resolve(): void } | undefined;
  #onIdle: (() => void) | undefined;
  #isClosing = false;

  constructor(
    world: Surroundings,
    { ttlSeconds, duringOutage, onOutage }: KeepOptions & { ttlSeconds: number },
    link: Link,
    history: History,
    earnings: Earnings,
  ) {
    this.#world = world;
    this.#link = link;
    this.#history = history;
    this.#earnings = earnings;
    this.outage = new Outage(
      world.retryForMs,
      ttlSeconds * 1000,
      duringOutage === 'keep-running',
      onOutage,
    );
    this.queues = new LocalQueues(world, history, this);
    this.#calls = new Repeater(
      world.clock,
      () => this.#dueAt(),
      () => this.#call(),
    );
  }

  isOffered(now: number): boolean {
    return now >= this.#refusedUntil;
  }

  hasFreshRules(now: number): boolean {
    if (now - this.#heardAt >= stintMs) void this.fetchRules();
    return now - this.#heardAt < maxSilenceMs;
  }

  route(request: LeaseRequest, now: number): Route | undefined {
    return this.router?.route(request, this.#link.toSluiceTime(now));
  }

  /** Resolves after the next call, whether or not that succeeds. */
  fetchRules(): Promise<void> {
    if (!this.#rulesFetched) {
      let resolve = () => {};
      const promise = new Promise<void>((settle) => {
        resolve = settle;
      });
      this.#rulesFetched = { promise, resolve };
      this.#calls.wake();
    }
    return this.#rulesFetched.promise;
  }

  readonly newSlot = (): number => this.#nextSlot++;

  isOpen(queue: string): boolean {
    return this.router?.rules.shut.includes(queue) === false;
  }

  untilCallMs(now: number): number {
    const busyMs = this.#calls.isRunning ? callMs : 0;
    return Math.max(this.#sentAt + this.#link.minGapMs - now, busyMs);
  }

  review(slotClass: SlotClass, now: number): void {
    if (!this.#calls.isRunning) this.#calls.wake(this.#dueFor(slotClass, now));
    this.#closeIfIdle();
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    await this.#rulesFetched?.promise;
    if (!this.#isIdle()) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    this.queues.close();
    await this.#calls.drain(this.#world.retryForMs);
    this.#calls.stop();
  }

  #closeIfIdle(): void {
    if (this.#onIdle && this.#isIdle()) this.#onIdle();
  }

  #isIdle(): boolean {
    return [...this.queues.classes.values()].every((c) => c.running.size + c.line.length === 0);
  }

  #pays({ route }: SlotClass, now: number): boolean {
    return !this.#isClosing && this.#earnings.pays(route.classKey, now);
  }

  #dueFor(slotClass: SlotClass, now: number): number {
    const paceMs = slotClass.isEmpty ? 0 : slotClass.paceMs(now, this.#pays(slotClass, now));
    return this.#sentAt + Math.max(Math.min(paceMs, this.outage.ttlMs / 6), this.#link.minGapMs);
  }

  #dueAt(): number {
    const now = this.#world.clock.now();
    const classes = [...this.queues.classes.values()];
    const isLastDue = classes.length === 0 && this.#isReported;
    if (this.#rulesFetched || isLastDue) return this.#sentAt + this.#link.minGapMs;
    return Math.min(...classes.map((slotClass) => this.#dueFor(slotClass, now)));
  }

  async #call(): Promise<void> {
    const { clock } = this.#world;
    const sentAt = clock.now();
    this.#sentAt = sentAt;
    const parts = this.#requests(sentAt);
    const heard = this.#stoppedJobs;
    const isQuiet = parts.length === 0;
    // Other gateways work out their shares from the report, so a large change does not wait.
    const hasShifted = Math.abs(loadOf(parts) - this.#reportedLoad) > 1 + this.#reportedLoad / 4;
    const isReportDue =
      sentAt - this.#reportedAt >= stintMs * 0.9 || heard.length > 0 || hasShifted;
    const report = isQuiet ? this.#isReported : isReportDue || !this.#isReported;
    const classes = parts.map(({ request }) => request);
    const slots = {
      call: this.#callCount++,
      nextSlot: this.#nextSlot,
      revision: this.router?.rules === assumedRules ? undefined : this.router?.rules.revision,
      ttlSeconds: this.outage.ttlMs / 1000,
      ...{ report, classes, heard },
    };
    try {
      const reply = await this.#link.call({ slots });
      if (report) this.#noteReported(parts, sentAt);
      this.#hear(reply, parts, sentAt);
    } catch (error) {
      this.#fail(error, parts, sentAt);
      throw error;
    } finally {
      this.#rulesFetched?.resolve();
      this.#rulesFetched = undefined;
    }
    if (isQuiet && report) void this.#history.flush();
  }

  #requests(now: number): Part[] {
    const { classes } = this.queues;
    const { toSluiceTime } = this.#link;
    const { newSlot } = this;
    const checksAsks = now - this.#asksCheckedAt >= this.outage.ttlMs / 6;
    if (checksAsks) this.#asksCheckedAt = now;
    const recorded = [...this.#history.open.values()];
    return [...classes].flatMap(([key, slotClass]) => {
      if (slotClass.isEmpty) {
        classes.delete(key);
        return [];
      }
      const pays = this.#pays(slotClass, now) || this.outage.keepsRunning;
      const jobIds = recorded.flatMap(({ route, jobId }) => (route.classKey === key ? jobId : []));
      const request = {
        ...slotClass.request({ now, pays, toSluiceTime, newSlot, checksAsks }),
        jobIds,
      };
      return { slotClass, request };
    });
  }

  #noteReported(parts: Part[], sentAt: number): void {
    this.#reportedAt = sentAt;
    this.#reportedLoad = loadOf(parts);
    this.#isReported = parts.length > 0;
    for (const { slotClass, request } of parts) {
      slotClass.timedOut -= request.timedOut;
      slotClass.longestWaitMs = 0;
    }
  }

  #hear(reply: SyncReply, parts: Part[], sentAt: number): void {
    const { queues, outage } = this;
    const now = this.#world.clock.now();
    outage.noteReply(now);
    this.#heardAt = sentAt;
    // These come first, so that a query whose slot was freed by force hears why.
    this.#stoppedJobs = reply.stopped.map(({ jobId }) => jobId);
    for (const { jobId, code, detail } of reply.stopped) {
      const query = this.#history.open.get(jobId);
      if (query) queues.stop(query, code as ErrorCode, detail);
    }
    for (const [index, { slotClass, request }] of parts.entries()) {
      const standing = reply.classes[index];
      const slotless = standing ? slotClass.hear(request, standing, sentAt, now) : [];
      for (const query of slotless) {
        if (!outage.mayKeepRunning) query.lose('lease-expired', 'Its slot has gone.');
        else if (query.loss?.code !== 'revoked') queues.outageLimits.noteUncounted(query);
      }
    }
    if (outage.mayKeepRunning) queues.outageLimits.noteReply();
    if (reply.rules) this.#adopt(reply.rules, now);
    for (const { slotClass } of parts) {
      queues.dispatch(slotClass, now);
      queues.placeWaiters(slotClass, sentAt, now);
      const { classKey, classUser } = slotClass.route;
      const isWasteful = classUser !== undefined && slotClass.isWasteful(now);
      if (isWasteful) this.#earnings.noteWaste(classKey, now);
    }
  }

  /** Waiters are routed again, since the rules that sent them to their lines may have been old. */
  #adopt(sent: Rules, now: number): void {
    const { data: rules } = rulesSchema.safeParse(sent);
    if (!rules) {
      this.#giveUp('Its rules have settings that this release of the SDK does not know.', now);
      return;
    }
    this.router = new Router(rules);
    // A gate's new policy may have turned asks out.
    this.#asksCheckedAt = -Infinity;
    this.#rerouteWaiters(now);
  }

  #rerouteWaiters(now: number): void {
    const waiters = [...this.queues.classes.values()].flatMap(({ line }) => line.clear());
    for (const query of waiters.sort((a, b) => a.arrivedAt - b.arrivedAt)) {
      if (query.state !== 'waiting') continue;
      const route = this.route(query.request, now);
      // A record pins its query's queue, as a lease's does.
      const isPinned = route && query.hasRecord && route.queue !== query.route.queue;
      this.queues.reroute(query, (isPinned && this.router?.pinned(query.route)) || route, now);
    }
    this.#closeIfIdle();
  }

  #fail(error: unknown, parts: Part[], sentAt: number): void {
    // The call may not have told Sluice what they had dropped.
    for (const { slotClass } of parts) slotClass.slots.hasDropped = true;
    const now = this.#world.clock.now();
    this.outage.noteFailure(error, sentAt, now);
    if (hasCode(error, 'forbidden', 'not-found')) this.#giveUp(messageOf(error), sentAt);
    if (this.outage.holdsQueries) this.router ??= new Router(assumedRules);
    this.queues.tick();
    if (this.outage.keepsRunning) {
      for (const slotClass of this.queues.classes.values()) {
        this.queues.placeWaiters(slotClass, now, now);
      }
    }
    // Slots that have not been renewed for so long have expired, so there is nothing left to give back.
    if (sentAt - this.#heardAt > 2 * this.outage.ttlMs && !this.outage.keepsRunning) this.#forget();
  }

  #forget(): void {
    const { classes } = this.queues;
    for (const [key, { running, line }] of classes) {
      if (running.size + line.length === 0) classes.delete(key);
    }
    this.#isReported &&= classes.size > 0;
  }

  #giveUp(cause: string, now: number): void {
    if (this.#refusedUntil === -Infinity) {
      this.#world.warn(
        `Sluice keeps no slots for this client, so each query makes calls. ${cause}`,
      );
    }
    this.#refusedUntil = now + askAgainAfterMs;
    this.router = undefined;
    this.#rerouteWaiters(now);
  }
}

interface Part {
  slotClass: SlotClass;
  request: ClassRequest;
}

const loadOf = (parts: Part[]) =>
  parts.reduce((sum, { request }) => sum + request.running + request.waiting, 0);

import { compile } from 'zod';
import { leaseRoutes } from '../../../shared/api/lease-routes.ts';
import { hasCode } from '../errors.ts';
import { type Lease, type LeaseOptions, requestOf } from '../leases/lease.ts';
import { unlessAborted } from '../timing.ts';
import { Earnings } from './earnings.ts';
import { History } from './history.ts';
import { KeptQuery } from './kept-query.ts';
import { Link } from './link.ts';
import type { LocalQueues } from './local-queues.ts';
import type { Route } from './router.ts';
import { SlotSync } from './slot-sync.ts';
import type { KeepOptions, Surroundings } from './surroundings.ts';

/** It checks every query, and is several times quicker once compiled. */
const requestSchema = compile(leaseRoutes.allocate.body);

/** The account that every query earns for, until there are rules to tell classes apart. */
const anyClass = '';

/**
 * Admits a gateway's queries on slots that it keeps between them. It chooses each query's path: a
 * local line where that pays, and otherwise a lease of its own. docs/kept-slots.md explains the whole.
 */
export class SlotKeeper {
  readonly #world: Surroundings;
  readonly #earnings = new Earnings();
  readonly #history: History;
  readonly #sync: SlotSync;
  readonly #queues: LocalQueues;
  readonly #ttlSeconds: number;
  #closed: Promise<void> | undefined;

  constructor(world: Surroundings, { ttlSeconds = 30, ...rest }: KeepOptions = {}) {
    const link = new Link(world);
    const options = { ttlSeconds, ...rest };
    this.#world = world;
    this.#ttlSeconds = ttlSeconds;
    this.#history = new History(world, link);
    this.#sync = new SlotSync(world, options, link, this.#history, this.#earnings);
    this.#queues = this.#sync.queues;
    if (this.#sync.outage.mayKeepRunning) void this.#sync.fetchRules();
  }

  acquire(options: LeaseOptions): Promise<Lease> {
    const { jobId, attempt, ttlSeconds = this.#ttlSeconds, signal } = options;
    const hasOwnTerms = jobId !== undefined || attempt || ttlSeconds !== this.#ttlSeconds;
    // The server says best what is wrong with a request.
    const request = !hasOwnTerms && requestSchema.safeParse(requestOf(options)).data;
    const now = this.#world.clock.now();
    if (!request || signal?.aborted || this.#closed || !this.#sync.isOffered(now)) {
      return this.#world.acquireAlone(options);
    }
    if (!this.#sync.router) return this.#acquireOnceRouted(options, now);
    const route = this.#sync.route(request, now);
    if (!route) return this.#world.acquireAlone(options);
    if (!this.#keeps(route, now))
      return this.#earnings.watch(route.classKey, request, this.#acquireAlone(options, route));
    const query = new KeptQuery(this.#queues, request, options, route, now);
    this.#queues.enter(query, now);
    return query.admitted;
  }

  queueOf(options: LeaseOptions): string | undefined {
    const now = this.#world.clock.now();
    const request = requestSchema.safeParse(requestOf(options)).data;
    // This asks for newer rules if it is time to. Until they come, the last ones are the best guess.
    if (!this.#closed && this.#sync.isOffered(now)) this.#sync.hasFreshRules(now);
    return (request && this.#sync.route(request, now)?.queue) || undefined;
  }

  /** Sees that a query with a profile gets a job record. Returns its user, if it is one of these. */
  recordProfiled(jobId: string): string | undefined {
    return this.#history.recordProfiled(jobId);
  }

  /** Waits for the queries that it has taken, gives every slot back, and sends the rest of the log. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    await this.#sync.close();
    await this.#history.flush();
    this.#history.stop();
    if (!this.#history.isEmpty) {
      this.#world.warn('Sluice could not be reached, so the last of the query log is lost.');
    }
  }

  /** Whether a query joins a local line. One that has waiters always takes it: calls might never catch up. */
  #keeps(route: Route, now: number): boolean {
    const { classKey, queue, reject } = route;
    const pays = this.#earnings.earn(classKey, now) || this.#mustKeep(queue);
    if (reject !== undefined)
      return this.#sync.outage.keepsRunning || (pays && this.#sync.hasFreshRules(now));
    if (pays) return this.#queues.hasRoomFor(route);
    return (this.#queues.classes.get(classKey)?.line.length ?? 0) > 0;
  }

  /** Whether a lease of its own could run a query beside others that Sluice does not count. */
  #mustKeep(queue: string): boolean {
    return this.#sync.outage.holdsQueries || this.#queues.outageLimits.lacksSlot(queue);
  }

  /** A gateway that keeps running through an outage does so in its local lines, where that has a bound. */
  #acquireAlone(options: LeaseOptions, route: Route): Promise<Lease> {
    const { outage } = this.#sync;
    return outage.mayKeepRunning
      ? this.#acquireCounted(options, route)
      : this.#world.acquireAlone(options);
  }

  /** Gets a lease of its own that counts among the slots that the gateway holds in an outage. */
  async #acquireCounted(options: LeaseOptions, route: Route): Promise<Lease> {
    const { clock, retryForMs } = this.#world;
    const { outage } = this.#sync;
    const { outageLimits } = this.#queues;
    const run = { route };
    let isReleased = false;
    const onLost: LeaseOptions['onLost'] = (error) => {
      if (error.code === 'lease-expired' && !isReleased) outageLimits.noteUncounted(run);
      options.onLost?.(error);
    };
    let lease: Lease;
    try {
      lease = await this.#world.acquireAlone({ ...options, onLost, whenUnavailable: 'fail' });
    } catch (error) {
      const hasNoLine = outage.holdsQueries && !this.#queues.hasRoomFor(route);
      if (!hasCode(error, 'unavailable') || hasNoLine) throw error;
      outage.noteFailure(error, clock.now() - retryForMs, clock.now());
      return this.acquire(options);
    }
    run.route = { ...route, queue: lease.queue ?? route.queue };
    // It waited through an outage, and a query that started meanwhile has taken its place.
    if (outageLimits.lacksSlot(route.queue) && this.#queues.hasRoomFor(route)) {
      isReleased = true;
      void lease.release({ outcome: 'canceled' });
      return this.acquire(options);
    }
    outageLimits.noteLeased(run);
    const release = lease.release.bind(lease);
    lease.release = async (ending) => {
      if (isReleased) return release(ending);
      isReleased = true;
      this.#queues.afterRun(run, clock.now());
      const isHeard = await release(ending);
      if (isHeard) outageLimits.noteReleased(run.route.queue);
      return isHeard;
    };
    return lease;
  }

  async #acquireOnceRouted(options: LeaseOptions, now: number): Promise<Lease> {
    const isBusy = this.#earnings.earn(anyClass, now);
    if (!isBusy && !this.#sync.outage.mayKeepRunning) return this.#world.acquireAlone(options);
    await unlessAborted(options.signal, (resolve) => {
      void this.#sync.fetchRules().then(resolve);
      return () => {};
    });
    return this.#sync.router ? this.acquire(options) : this.#world.acquireAlone(options);
  }
}

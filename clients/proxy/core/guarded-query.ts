import { hasCode, messageOf } from '../../sdk/errors.ts';
import type { Lease, LeaseOptions } from '../../sdk/leases/lease.ts';
import { delay, now } from '../../sdk/timing.ts';
import type { Guard } from './guard.ts';
import type { Predictor } from './predictor.ts';
import type { Ending, Execution, Query } from './query.ts';
import { Stop, stopOf } from './stop.ts';

const cancelAgainAfterMs = 200;

/** An `AbortController` is slow to make, and nearly all go unused, so they are handed on. */
const spareControllers: AbortController[] = [];

/** One query in a guard's care. */
export class GuardedQuery {
  state: 'waiting' | 'running' | 'ended' = 'waiting';
  /** It never fails. It may resolve before Sluice has heard that the slot is free. */
  readonly ended: Promise<Ending>;
  /** Resolves once Sluice has heard, or could not be told. */
  readonly released: Promise<void>;
  readonly #guard: Guard;
  readonly #query: Query;
  readonly #execution: Execution;
  readonly #arrivedAt = now();
  readonly #waiting = spareControllers.pop() ?? new AbortController();
  #resolve!: (ending: Ending) => void;
  #stop: Stop | undefined;
  #queue = '';
  #hasSlot = false;
  /** Tells the predictor that the statement now running has ended. */
  #noteEnd: ReturnType<Predictor['begin']> | undefined;

  constructor(guard: Guard, query: Query, execution: Execution) {
    this.#guard = guard;
    this.#query = query;
    this.#execution = execution;
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    guard.open.add(this);
    this.released = this.#admit();
  }

  get hasStarted(): boolean {
    return this.state !== 'waiting';
  }

  /** Takes a waiter out of its line, or cancels a running query in the engine until it has stopped. */
  stop(stop: Stop): void {
    if (this.#stop || this.state === 'ended') return;
    this.#stop = stop;
    if (this.state === 'running') void this.#cancelUntilStopped(stop);
    else {
      this.#end({ ran: false, stop }, stop.reason);
      this.#waiting.abort(stop);
    }
  }

  /** Runs a waiter now, with no slot, because it holds a lock that a running query waits for. */
  breakLockCycle(): void {
    if (this.state !== 'waiting') return;
    const { metrics, log } = this.#guard.options;
    metrics.pastLimit.inc({ cause: 'lock-cycle' });
    log.warn('A query runs past its limit, since others wait for its locks.', this.#fields());
    void this.#run(undefined);
    this.#waiting.abort(new Stop('canceled', 'It ran with no slot, to break a lock cycle.'));
  }

  /** Ends the timing of a statement, on a slot that may go on to others. */
  endStatement(isComplete: boolean): void {
    this.#noteEnd?.(now(), isComplete);
    this.#noteEnd = undefined;
  }

  /** Lets a further statement run on its slot, if it has one and the rules choose the same queue. */
  follow(next: Query): boolean {
    if (!this.#hasSlot) return false;
    const guard = this.#guard;
    const time = now();
    const queue = guard.options.sluice.queueOf(guard.requestFor(next, time));
    if (queue !== this.#queue) return false;
    this.#noteEnd ??= guard.predictor.begin(next.shape.id, time);
    return true;
  }

  async #admit(): Promise<void> {
    try {
      const lease = await this.#guard.options.sluice.acquireLease(this.#leaseOptions());
      this.#queue = lease.queue ?? '';
      lease.annotate({ shape: this.#query.shape });
      const ending = this.state === 'waiting' ? await this.#run(lease) : canceled;
      await lease.release(ending);
    } catch (error) {
      const stop = stopOf(error);
      if (this.state === 'waiting') this.#end({ ran: false, stop }, stop.reason);
    }
    if (this.state !== 'ended') await this.ended;
    if (!this.#waiting.signal.aborted) spareControllers.push(this.#waiting);
    this.#guard.open.delete(this);
  }

  #leaseOptions(): LeaseOptions {
    const options = this.#guard.requestFor(this.#query, this.#arrivedAt);
    options.signal = this.#waiting.signal;
    options.onQueued = (place) => {
      this.#queue = place.queue;
      // The SDK may say this before `submit` has returned.
      queueMicrotask(() => this.state === 'waiting' && this.#execution.onQueued?.(place));
    };
    options.onLost = (error) => {
      // A Sluice that refuses renewals is still there, and gives the slot to another query.
      const isCutOff = error.cause === undefined || hasCode(error.cause, 'unavailable');
      const goesOn = error.code === 'lease-expired' && options.whenLost === 'continue' && isCutOff;
      if (!goesOn) this.stop(stopOf(error));
    };
    return options;
  }

  /** Gives what to record of the run. */
  async #run(lease: Lease | undefined): Promise<Parameters<Lease['release']>[0]> {
    const { metrics } = this.#guard.options;
    const startedAt = now();
    this.state = 'running';
    this.#hasSlot = lease !== undefined;
    this.#noteEnd = this.#guard.predictor.begin(this.#query.shape.id, startedAt);
    if (lease && this.#guard.isCutOff) metrics.pastLimit.inc({ cause: 'outage' });
    let outcome = 'completed';
    try {
      await this.#execution.run(lease);
      return completed;
    } catch (error) {
      if (error instanceof Stop) this.#stop ??= error;
      outcome = this.#stop?.reason ?? 'failed';
      return { outcome: outcome === 'canceled' ? outcome : 'failed', error: this.#stop ?? error };
    } finally {
      this.endStatement(outcome === 'completed');
      metrics.ran(this.#queue, startedAt - this.#arrivedAt, now() - startedAt);
      this.#end({ ran: true, stop: this.#stop }, outcome);
    }
  }

  async #cancelUntilStopped(stop: Stop): Promise<void> {
    for (let tries = 1; this.state === 'running'; tries++) {
      await this.#execution.cancel(stop).catch((error) => {
        const fields = { ...this.#fields(), cause: messageOf(error) };
        this.#guard.options.log.warn('Could not ask the engine to cancel a query.', fields);
      });
      await Promise.race([this.ended, delay(cancelAgainAfterMs * Math.min(tries, 10))]);
    }
  }

  #end(ending: Ending, outcome: string): void {
    const { metrics, log } = this.#guard.options;
    this.state = 'ended';
    metrics.queries.inc({ queue: this.#queue, outcome });
    if (ending.stop && ending.stop.reason !== 'canceled') {
      const message = ending.ran ? 'Stopped a query.' : 'Refused a query.';
      log.info(message, { ...this.#fields(), reason: outcome, cause: ending.stop.message });
    }
    this.#resolve(ending);
  }

  #fields() {
    const { user, shape, externalId } = this.#query;
    return { user, shape: shape.id, externalId, queue: this.#queue || undefined };
  }
}

const completed = { outcome: 'completed' } as const;
const canceled = { outcome: 'canceled' } as const;

import { messageOf } from '../../sdk/errors.ts';
import type { Lease, LeaseOptions } from '../../sdk/leases/lease.ts';
import { delay, now } from '../../sdk/timing.ts';
import type { Guard } from './guard.ts';
import type { Ending, Execution, Query } from './query.ts';
import { Stop, stopOf } from './stop.ts';

const cancelAgainAfterMs = 200;
const maxSqlLength = 100_000;

/** One query in a guard's care. */
export class GuardedQuery {
  /** It never fails. It may resolve before Sluice has heard that the slot is free. */
  readonly ended: Promise<Ending>;
  readonly #guard: Guard;
  readonly #query: Query;
  readonly #execution: Execution;
  readonly #arrivedAt = now();
  readonly #admission = new AbortController();
  #resolve!: (ending: Ending) => void;
  #state: 'waiting' | 'running' | 'ended' = 'waiting';
  #stop: Stop | undefined;
  #queue = '';

  constructor(guard: Guard, query: Query, execution: Execution) {
    this.#guard = guard;
    this.#query = query;
    this.#execution = execution;
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    guard.open.add(this);
    guard.options.sluice
      .withLease(this.#leaseOptions(), (lease) => this.#runOn(lease))
      .catch((error) => this.#refuse(stopOf(error)));
  }

  get hasStarted(): boolean {
    return this.#state !== 'waiting';
  }

  /** Takes a waiter out of its line, or cancels a running query in the engine until it has stopped. */
  stop(stop: Stop): void {
    if (this.#stop || this.#state === 'ended') return;
    this.#stop = stop;
    if (stop.reason === 'canceled' || this.#state === 'waiting') this.#admission.abort(stop);
    if (this.#state === 'waiting') this.#refuse(stop);
    else void this.#cancelUntilStopped(stop);
  }

  /** Runs a waiter now, with no slot, because it holds a lock that a running query waits for. */
  breakLockCycle(): void {
    if (this.#state !== 'waiting') return;
    const { metrics, log } = this.#guard.options;
    metrics.pastLimit.inc({ cause: 'lock-cycle' });
    log.warn('A query runs past its limit, since others wait for its locks.', this.#fields());
    this.#run(undefined).catch(() => {});
    this.#admission.abort(new Stop('canceled', 'It ran with no slot, to break a lock cycle.'));
  }

  #leaseOptions(): LeaseOptions {
    const { user, sql, shape, source, tags, queryType, engine, cost, externalId } = this.#query;
    const { groups, whenUnavailable } = this.#guard.options;
    const expectedMs = this.#guard.predictor.expectedMs(shape.id, this.#arrivedAt);
    const goesOn = whenUnavailable === 'run';
    return {
      user: user.toWellFormed(),
      groups: groups.of(user),
      sql: sql.slice(0, maxSqlLength),
      source: source && fitted(source),
      tags: tags?.slice(0, 32).map(fitted),
      queryType,
      engine: engine && fitted(engine),
      externalId,
      cost,
      expectedSeconds: expectedMs && Math.round(expectedMs * 1000) / 1e6,
      signal: this.#admission.signal,
      whenUnavailable: goesOn ? 'run' : 'fail',
      whenLost: goesOn ? 'continue' : 'abort',
      onQueued: (place) => {
        this.#queue = place.queue;
        if (this.#state === 'waiting') this.#execution.onQueued?.(place);
      },
      onLost: (error) => {
        if (!goesOn || error.code !== 'lease-expired') this.stop(stopOf(error));
      },
    };
  }

  #runOn(lease: Lease): Promise<void> {
    if (this.#state !== 'waiting') throw this.#admission.signal.reason;
    this.#queue = lease.queue ?? '';
    if (lease.queue === undefined) this.#guard.options.metrics.pastLimit.inc({ cause: 'outage' });
    return this.#run(lease);
  }

  async #run(lease: Lease | undefined): Promise<void> {
    const { metrics } = this.#guard.options;
    const labels = { queue: this.#queue };
    const startedAt = now();
    const noteEnd = this.#guard.predictor.begin(this.#query.shape.id, startedAt);
    let outcome = 'completed';
    this.#state = 'running';
    metrics.waitSeconds.observe(labels, (startedAt - this.#arrivedAt) / 1000);
    try {
      await this.#execution.run(lease);
    } catch (error) {
      outcome = this.#stop?.reason ?? 'failed';
      throw this.#stop ?? error;
    } finally {
      const endedAt = now();
      noteEnd(endedAt, outcome === 'completed');
      metrics.runSeconds.observe(labels, (endedAt - startedAt) / 1000);
      this.#end({ ran: true, stop: this.#stop }, outcome);
    }
  }

  async #cancelUntilStopped(stop: Stop): Promise<void> {
    for (let tries = 1; this.#state === 'running'; tries++) {
      await this.#execution.cancel(stop).catch((error) => {
        const fields = { ...this.#fields(), cause: messageOf(error) };
        this.#guard.options.log.warn('Could not ask the engine to cancel a query.', fields);
      });
      await Promise.race([this.ended, delay(cancelAgainAfterMs * Math.min(tries, 10))]);
    }
  }

  #refuse(stop: Stop): void {
    if (this.#state === 'waiting') this.#end({ ran: false, stop }, stop.reason);
  }

  #end(ending: Ending, outcome: string): void {
    const { metrics, log } = this.#guard.options;
    this.#state = 'ended';
    this.#guard.open.delete(this);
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

const fitted = (text: string) => text.slice(0, 256).toWellFormed();

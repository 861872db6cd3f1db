import type { QueuedLease } from '../../../../shared/api/lease-routes.ts';
import { now } from '../../../sdk/timing.ts';
import type { Guard } from '../../core/guard.ts';
import type { GuardedQuery } from '../../core/guarded-query.ts';
import type { Execution, Query } from '../../core/query.ts';
import { Stop } from '../../core/stop.ts';
import type { Statement } from '../sql/statement.ts';
import type { Link } from '../wire/link.ts';
import { FatalError, type ServerError } from '../wire/messages.ts';
import type { Backend } from './backend.ts';
import type { Request } from './names.ts';
import { Wait } from './wait.ts';

/** What a turn needs of its session. */
export interface TurnContext {
  link: Link;
  backend: Backend;
  guard: Guard;
  givesNotices: boolean;
  /** Whether the session has ever had a slot. */
  hasRun: boolean;
  queryFor(statement: Statement, cost?: number): Query;
}

/** How long a transaction or an open group keeps its slot while it runs nothing. */
const maxIdleMs = 1000;
/** How long a client may keep Postgres from acting on a cancel. */
const maxStallMs = 2000;
const queryCanceled = '57014';

/**
 * A session's wait for one slot, and its use of it. That is mostly for one statement. It is for
 * more in a pipeline, and in a transaction that writes or has rows left to fetch.
 */
export class Turn implements Execution {
  /** It is `granted` until its first request has been sent. */
  state: 'waiting' | 'refused' | 'granted' | 'running' | 'ended' = 'waiting';
  /** Why it was refused, or is being stopped. */
  stop: Stop | undefined;
  /** The first error that Postgres gave on this slot. */
  failure: Error | undefined;
  readonly #context: TurnContext;
  readonly #since = now();
  #statement: Statement;
  #guarded: GuardedQuery | undefined;
  #wait: Wait | undefined;
  #settle: { resolve(): void; reject(error: Error): void } | undefined;

  #keepsSlot = false;
  /** Whether the requests in flight, if there are any, run the statement from its start. */
  #isFullRun: boolean | undefined;
  #idleSince = Infinity;
  #stoppedAt = Infinity;
  #clientCanceled = false;

  constructor(context: TurnContext, statement: Statement) {
    this.#context = context;
    this.#statement = statement;
  }

  /** Joins the line. */
  submit(cost?: number): void {
    if (this.state !== 'waiting') return;
    const { guard } = this.#context;
    this.#guarded = guard.submit(this.#context.queryFor(this.#statement, cost), this);
    void this.#guarded.ended.then(({ ran, stop }) => ran || this.#refuse(stop));
  }

  run(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
      this.state = 'granted';
      this.#context.hasRun = true;
      this.#context.link.readClient();
    });
  }

  onQueued(place: QueuedLease): void {
    this.#waiting().place = place;
  }

  async cancel(stop: Stop): Promise<void> {
    const { link, backend } = this.#context;
    this.stop = stop;
    this.#stoppedAt = Math.min(this.#stoppedAt, now());
    if (this.state === 'granted') {
      this.end(stop);
      this.#refuse(stop);
    } else if (backend.pipeline.isDrained) this.end();
    else {
      backend.failCopy();
      link.toServer.flush();
      if (link.isStalled && now() - this.#stoppedAt > maxStallMs) {
        link.dismiss(new FatalError('stalled', queryCanceled, stop.message));
      }
      await backend.cancel();
    }
  }

  /** Its client asks to cancel. It is false if that is for Postgres to do. */
  withdraw(): boolean {
    this.#clientCanceled = true;
    if (this.state !== 'waiting' && this.state !== 'granted') return false;
    this.abandon(new Stop('canceled', 'canceling statement due to user request'));
    return true;
  }

  abandon(stop: Stop): void {
    if (this.#guarded) this.#guarded.stop(stop);
    else this.#refuse(stop);
  }

  /** Whether a further statement may run on this slot. If so, it is taken to begin now. */
  covers(statement: Statement): boolean {
    if (this.stop) return false;
    if (statement === this.#statement && this.#isFullRun !== undefined) return true;
    if (!this.#guarded?.follow(this.#context.queryFor(statement))) return false;
    this.#statement = statement;
    return true;
  }

  /** Notes a request that has gone to Postgres on this slot. */
  sent({ statement, isFullRun, leavesRows }: Request): void {
    this.state = 'running';
    this.#keepsSlot ||= statement.traits.keepsSlot || leavesRows;
    this.#isFullRun ||= isFullRun;
    this.#idleSince = Infinity;
  }

  /** Notes an error of Postgres's. It gives the stop that caused the error, if one did. */
  failed({ sqlState, message }: ServerError): Stop | undefined {
    const wasCanceled = sqlState === queryCanceled;
    this.failure ??=
      wasCanceled && this.#clientCanceled
        ? new Stop('canceled', message)
        : new Error(`${message} (SQLSTATE ${sqlState})`);
    return wasCanceled ? this.stop : undefined;
  }

  /** Notes that Postgres has answered a group, or all that it was sent. */
  answered(isReady: boolean): void {
    const { pipeline } = this.#context.backend;
    if (this.state !== 'running' || pipeline.hasAdmittedWork) return;
    if (this.#isFullRun !== undefined) {
      this.#guarded?.endStatement(this.#isFullRun && !this.failure);
      this.#isFullRun = undefined;
    }
    const goesOn = !isReady || (pipeline.status === 'T' && this.#keepsSlot);
    if (goesOn && !this.stop) this.#idleSince = now();
    else this.end();
  }

  /** Frees the slot. Postgres must have stopped working on it. */
  end(failure = this.failure): void {
    this.state = 'ended';
    if (failure) this.#settle?.reject(failure);
    else this.#settle?.resolve();
  }

  tick(time: number): void {
    const { link, backend, givesNotices } = this.#context;
    if (this.state === 'running') {
      if (!backend.pipeline.isDrained) return;
      this.#idleSince = Math.min(this.#idleSince, time);
      if (time - this.#idleSince >= maxIdleMs) this.end();
    } else if (this.state === 'waiting' && this.#guarded) {
      const notice = givesNotices && this.#waiting().notice(time);
      if (notice) link.toClient.insert(notice);
      this.#waiting().check(time, () => this.#guarded?.breakLockCycle());
      link.toClient.flush();
      link.toServer.flush();
    }
  }

  #refuse(stop: Stop): void {
    this.state = 'refused';
    this.stop = stop;
    this.#context.link.readClient();
  }

  #waiting(): Wait {
    const { backend, hasRun } = this.#context;
    this.#wait ??= new Wait(backend, this.#statement.traits, this.#since, hasRun);
    return this.#wait;
  }
}

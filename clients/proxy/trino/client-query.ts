import { randomUUID } from 'node:crypto';
import type { QueuedLease } from '../../../shared/api/lease-routes.ts';
import { shapeOf } from '../../../shared/masking/shape.ts';
import { messageOf } from '../../sdk/errors.ts';
import type { Lease } from '../../sdk/leases/lease.ts';
import { now } from '../../sdk/timing.ts';
import type { Guard } from '../core/guard.ts';
import type { GuardedQuery } from '../core/guarded-query.ts';
import type { Execution } from '../core/query.ts';
import { Stop } from '../core/stop.ts';
import { ClientPresence } from './client-presence.ts';
import { EngineQuery, type Outcome } from './engine-query.ts';
import type { Exchange, PageEnd } from './exchange.ts';
import type { OpenQueries } from './open-queries.ts';
import type { Profiles } from './profiles.ts';
import {
  errorOf,
  failedPage,
  type QueryError,
  type QueryResults,
  queryError,
  waitingPage,
} from './results.ts';
import { routingFields } from './routing-fields.ts';
import { type Statement, statementOf } from './statement.ts';
import { pathOf, type Upstream } from './upstream.ts';
import type { Users } from './users.ts';

/** What the queries of one proxy share. */
export interface QueryServices {
  guard: Guard;
  upstream: Upstream;
  users: Users;
  profiles: Profiles;
  open: OpenQueries;
  clientTimeoutMs: number;
  /** Whether to ask Trino for the cost of a shape that has never run. */
  explain: boolean;
}

/** Trino holds a poll for as long. */
const holdMs = 1000;

/** One client's query, from its `POST` to its last page. It is held until the guard lets it run. */
export class ClientQuery implements Execution {
  /** The reply to the `POST`, with a link of the proxy's own in place of Trino's. */
  readonly first: QueryResults;
  readonly engine: EngineQuery;
  readonly #services: QueryServices;
  readonly #statement: Statement;
  readonly #client: ClientPresence;
  readonly #heldPath: string;
  readonly #postedAt = now();
  /** Each held poll, to be woken when the query may run or has been refused. */
  readonly #polls = new Set<() => void>();
  #state: 'posted' | 'waiting' | 'admitted' | 'refusing' | QueryError = 'posted';
  #user: string | undefined;
  #guarded: GuardedQuery | undefined;
  #whyWaiting: string | undefined;
  /** It is set while the query has a slot, which calling it frees. */
  #settle: ((outcome: Outcome) => void) | undefined;
  #stopped: { stop: Stop; at: number } | undefined;
  #lookAfterMs = holdMs;
  #hasLastPage = false;

  constructor(services: QueryServices, post: Exchange, first: QueryResults) {
    const secret = randomUUID().replaceAll('-', '');
    const nextUri = first.nextUri?.replace(/[^/]+\/\d+$/, `${secret}/1`) ?? '';
    this.first = { ...first, nextUri };
    this.engine = new EngineQuery(services.upstream, post, first);
    this.#services = services;
    this.#statement = statementOf(post);
    this.#client = new ClientPresence(services.clientTimeoutMs);
    this.#heldPath = pathOf(nextUri);
  }

  /** Whether its client has had its last page, or has gone, and it holds no slot. */
  get isDone(): boolean {
    return (this.#hasLastPage || this.#client.isGone) && !this.#settle && this.#client.isIdle;
  }

  get isRefused(): boolean {
    return typeof this.#state !== 'string';
  }

  /** Only the query's client knows its links, so they stand for its credentials, as in Trino. */
  hasLink(path: string): boolean {
    return path === this.#heldPath || this.engine.hasLink(path);
  }

  /** Answers a request for one of its links. */
  async serve(exchange: Exchange): Promise<void> {
    this.#client.attend(exchange);
    this.#lookAfterMs = holdMs;
    const isHeld = exchange.pathname === this.#heldPath;
    if (exchange.method === 'DELETE') {
      if (isHeld) exchange.response.writeHead(204).end();
      else await exchange.relay(await exchange.forward());
      return this.stop(new Stop('canceled', 'Query was canceled'));
    }
    if (isHeld) {
      const isPoll = exchange.method === 'GET';
      if (isPoll) await this.#waitForTurn();
      const mayStart = isPoll && this.#mayFetchFirst && !exchange.response.closed;
      if (!mayStart) return this.#answerHeld(exchange);
    }
    const reply = isHeld ? this.engine.dispatch(exchange) : exchange.forward({ readable: true });
    await exchange.relayPage(await reply, (end) => this.#notePage(end));
  }

  stop(stop: Stop): void {
    if (this.#guarded) this.#guarded.stop(stop);
    else if (this.engine.isDispatched) this.engine.cancel(stop).catch(() => {});
    else void this.#refuse(errorOf(stop));
  }

  /** Called every second or so. A silent client cannot show that its query has ended, so Trino is asked. */
  async watch(): Promise<void> {
    if (this.#hasLastPage) return;
    if (this.#client.isGone) return this.stop(new Stop('canceled', 'Its client has gone.'));
    const isRunning = this.#settle && this.engine.isDispatched;
    if (isRunning && this.#client.silentMs > this.#lookAfterMs) {
      this.#lookAfterMs += Math.min(this.#lookAfterMs, 10_000);
      const outcome = await this.engine.outcome();
      // Trino does not show a query whose first fetch never arrived, and a retry would start it.
      if (outcome && (outcome.info || this.engine.hasStarted)) this.#settle?.(outcome);
    }
  }

  onQueued({ queue, position, reason }: QueuedLease): void {
    this.#whyWaiting = `Waiting for a slot in ${queue}, at place ${position} (${reason}).`;
  }

  async run(lease: Lease | undefined): Promise<void> {
    const startedAt = now();
    const outcome = await new Promise<Outcome>((resolve) => {
      this.#settle = resolve;
      this.#decide('admitted');
    });
    this.#settle = undefined;
    if (this.#stopped && !this.engine.hasStarted) void this.#refuse(errorOf(this.#stopped.stop));
    const job = lease && { jobId: lease.jobId, attempt: lease.attempt, user: this.#user };
    if (job) this.#services.profiles.save(job, this.engine, outcome, now() - startedAt);
    if (outcome.error) throw new Error(outcome.error.message);
  }

  async cancel(stop: Stop): Promise<void> {
    if (!this.engine.isDispatched) {
      void this.#refuse(errorOf(stop));
      return this.#settle?.({ error: stop });
    }
    this.#stopped ??= { stop, at: now() };
    // By then a Trino that cannot be reached has given the query up by itself.
    if (now() - this.#stopped.at > this.#services.clientTimeoutMs) this.#settle?.({ error: stop });
    await this.engine.cancel(stop);
    const outcome = await this.engine.outcomeWithin(holdMs);
    if (outcome) this.#settle?.(outcome);
  }

  /** That fetch may start the query, so it is not passed on once the slot is being given up. */
  get #mayFetchFirst(): boolean {
    return this.#state === 'admitted' && (!this.#stopped || this.engine.hasStarted);
  }

  /** Holds a poll until the query may run or has been refused, or for `holdMs`. */
  async #waitForTurn(): Promise<void> {
    if (this.#state === 'posted') void this.#admit();
    if (this.#state !== 'waiting' && this.#state !== 'refusing') return;
    await new Promise<void>((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#polls.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, holdMs);
      this.#polls.add(wake);
    });
  }

  #answerHeld(exchange: Exchange): void {
    const waitedMs = Math.round(now() - this.#postedAt);
    if (typeof this.#state === 'string') {
      exchange.json(waitingPage(this.first, waitedMs, this.#whyWaiting));
    } else {
      this.#hasLastPage ||= exchange.method === 'GET';
      exchange.json(failedPage(this.first, waitedMs, this.#state));
    }
  }

  async #admit(): Promise<void> {
    const { sql, queryType, needsSlot, canExplain } = this.#statement;
    if (!needsSlot) return this.#decide('admitted');
    this.#state = 'waiting';
    const { guard, users, explain } = this.#services;
    const { headers, id: externalId } = this.engine;
    try {
      const { user, error } = await users.of(headers);
      if (error) return await this.#refuse(error);
      const shape = shapeOf(sql);
      const asksCost = explain && canExplain && !guard.predictor.knows(shape.id);
      const cost = asksCost ? await this.engine.rowsToRead(sql) : undefined;
      if (this.#state !== 'waiting') return;
      const query = { user, sql, shape, queryType, cost, externalId, ...routingFields(headers) };
      this.#user = user;
      this.#guarded = guard.submit(query, this);
      const ending = await this.#guarded.ended;
      if (!ending.ran) await this.#refuse(errorOf(ending.stop));
    } catch (error) {
      const message = `The proxy could not check the query with Trino: ${messageOf(error)}`;
      await this.#refuse(queryError('GENERIC_INTERNAL_ERROR', message));
    }
  }

  async #refuse(error: QueryError): Promise<void> {
    if (this.#state === 'refusing' || this.isRefused) return;
    this.#state = 'refusing';
    await this.engine.abortTransaction().catch(() => {});
    this.#decide(error);
  }

  #decide(state: 'admitted' | QueryError): void {
    this.#state = state;
    for (const wake of this.#polls) wake();
  }

  #notePage({ nextUri, error }: PageEnd): void {
    this.engine.follow(nextUri);
    this.#services.open.noteId(this);
    if (nextUri) return;
    this.#hasLastPage = true;
    if (error) void this.#settleFailure(error);
    else this.#settle?.({});
  }

  /** The tasks of a query that has failed may still be running. */
  async #settleFailure(error: QueryError): Promise<void> {
    const { users, clientTimeoutMs } = this.#services;
    users.noteError(this.engine.headers, error);
    const outcome = this.#settle && (await this.engine.outcomeWithin(clientTimeoutMs));
    this.#settle?.({ ...outcome, error });
  }
}

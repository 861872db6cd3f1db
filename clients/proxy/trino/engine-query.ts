import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { delay, now } from '../../sdk/timing.ts';
import type { Stop } from '../core/stop.ts';
import { type Exchange, headerOf } from './exchange.ts';
import type { QueryResults } from './results.ts';
import { type Call, pathOf, type Upstream } from './upstream.ts';

/** What Trino says of a query that is over. */
export interface Outcome {
  error?: { message: string };
  /** Its `QueryInfo`, if Trino still has it and shows it to the query's owner. */
  info?: Buffer;
}

/**
 * A query on Trino's side. Its `POST` only gives it an id: Trino starts it when its first link is
 * fetched, so that link is kept from the client.
 */
export class EngineQuery {
  id: string;
  /** Whether it had to be posted again, which gave it another id. */
  isRenamed = false;
  /** Whether Trino has served its first link. After a fetch that failed, it may or may not be running. */
  hasStarted = false;
  /** The owner's, with their credentials, which are needed to cancel it and to see it end. */
  readonly headers: OutgoingHttpHeaders;
  /** Roughly the memory that it takes. */
  readonly bytes: number;
  readonly #upstream: Upstream;
  readonly #post: Call;
  #firstPath: string;
  #nextPath: string | undefined;
  #previousPath: string | undefined;
  #dispatch: Promise<unknown> | undefined;
  /** Trino has said that it has ended, though maybe not yet in every task. */
  #isOver = false;

  constructor(upstream: Upstream, post: Exchange, first: QueryResults) {
    this.id = first.id;
    this.headers = post.plainHeaders;
    this.bytes = 2 * (post.body.length + JSON.stringify(this.headers).length);
    this.#upstream = upstream;
    this.#post = { method: 'POST', path: post.path, headers: this.headers, body: post.body };
    this.#firstPath = pathOf(first.nextUri ?? '');
  }

  get isDispatched(): boolean {
    return this.#dispatch !== undefined;
  }

  /** Fetches the first link, which starts the query. A client may repeat that. */
  async dispatch(exchange: Exchange): Promise<IncomingMessage> {
    const fetchFirst = async () => {
      const page = await exchange.forward({ path: this.#firstPath, readable: true });
      this.hasStarted ||= page.statusCode === 200;
      return page;
    };
    // Trino forgets a query that has waited for its client timeout. Only an answer to the first try
    // shows that the query has never run, and so is safe to send again.
    const postAgainIfForgotten = async (first: IncomingMessage) => {
      if (first.statusCode !== 404) return first;
      first.resume();
      const { id, nextUri = '' } = await this.#upstream.results(this.#post);
      [this.id, this.#firstPath] = [id, pathOf(nextUri)];
      this.isRenamed = true;
      return fetchFirst();
    };
    const reply = this.#dispatch?.then(fetchFirst) ?? fetchFirst().then(postAgainIfForgotten);
    this.#dispatch = reply.catch(() => {});
    return reply;
  }

  /** Notes the link that the client has been given, or that there is no more. */
  follow(nextUri: string | undefined): void {
    this.#isOver ||= !nextUri;
    const path = nextUri ? pathOf(nextUri) : this.#nextPath;
    if (path !== this.#nextPath) [this.#previousPath, this.#nextPath] = [this.#nextPath, path];
  }

  /** Whether this is one of the two links that its client may fetch. */
  hasLink(path: string): boolean {
    return path === this.#nextPath || path === this.#previousPath;
  }

  /** Only a kill tells the client why. Cancelling by a link needs no right, and no live credentials. */
  async cancel({ reason, message }: Stop): Promise<void> {
    await this.#dispatch;
    const { headers } = this;
    if (reason !== 'canceled') {
      const path = `/v1/query/${this.id}/killed`;
      const { status } = await this.#upstream.ask({ method: 'PUT', path, headers, body: message });
      // A conflict means that it has ended, and its client may still be reading its rows.
      this.#isOver ||= status < 300 || status === 409;
      if (this.#isOver) return;
    }
    const path = this.#nextPath ?? this.#firstPath;
    const { status } = await this.#upstream.ask({ method: 'DELETE', path, headers });
    this.#isOver ||= status < 300 || status === 404;
  }

  /** How it ended, or `undefined` unless Trino says that all its tasks have stopped. */
  async outcome(): Promise<Outcome | undefined> {
    await this.#dispatch;
    try {
      const call = { path: `/v1/query/${this.id}`, headers: this.headers };
      const { status, body } = await this.#upstream.ask(call);
      if (status !== 200) {
        // Its owner's credentials may have expired, and then Trino says no more than it has.
        const isOver = this.#isOver || status === 404 || status === 410;
        return isOver ? { error: { message: 'Trino no longer shows the query.' } } : undefined;
      }
      const { finalQueryInfo, state, failureInfo } = JSON.parse(body.toString());
      const error = state === 'FAILED' ? { message: String(failureInfo?.message) } : undefined;
      return finalQueryInfo ? { error, info: body } : undefined;
    } catch {
      return undefined;
    }
  }

  /** Waits for the outcome of a query that is ending, for at most `ms`. */
  async outcomeWithin(ms: number): Promise<Outcome | undefined> {
    const deadline = now() + ms;
    for (let pauseMs = 20; now() < deadline; pauseMs = Math.min(2 * pauseMs, 500)) {
      const outcome = await this.outcome();
      if (outcome) return outcome;
      await delay(pauseMs);
    }
    return undefined;
  }

  /** A query that fails aborts its transaction. So must one that is refused, or half could commit. */
  async abortTransaction(): Promise<void> {
    const transaction = headerOf(this.headers, 'x-trino-transaction-id');
    if (transaction === undefined || transaction.toUpperCase() === 'NONE') return;
    await this.#upstream.run('SELECT sluice_refused_a_query_of_this_transaction', this.headers);
  }

  /** How many rows Trino expects to read, if it knows that for every table. */
  async rowsToRead(sql: string): Promise<number | undefined> {
    const { 'x-trino-transaction-id': _, ...outside } = this.headers;
    const { data } = await this.#upstream.run(`EXPLAIN (TYPE IO, FORMAT JSON) ${sql}`, outside);
    const plan: IoPlan = JSON.parse(String(data?.[0]?.[0] ?? '{}'));
    const rows = plan.inputTableColumnInfos?.map(({ estimate }) => Number(estimate.outputRowCount));
    const total = rows?.reduce((sum, each) => sum + each, 0);
    return Number.isFinite(total) ? total : undefined;
  }
}

interface IoPlan {
  inputTableColumnInfos?: { estimate: { outputRowCount: number | 'NaN' } }[];
}

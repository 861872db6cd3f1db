import type { Guard } from '../../core/guard.ts';
import type { Query } from '../../core/query.ts';
import { Stop } from '../../core/stop.ts';
import type { Welcome } from '../login.ts';
import type { Statement } from '../sql/statement.ts';
import { tagsIn } from '../sql/tags.ts';
import type { Upstream } from '../upstream.ts';
import type { Link, LinkOwner } from '../wire/link.ts';
import { Backend } from './backend.ts';
import { Names } from './names.ts';
import { Replies } from './replies.ts';
import { Requests } from './requests.ts';
import type { Turn, TurnContext } from './turn.ts';

export interface SessionOptions {
  guard: Guard;
  upstream: Upstream;
  explain: boolean;
  notices: boolean;
}

/** A client that Postgres has let in. */
export class Session implements LinkOwner, TurnContext {
  readonly link: Link;
  readonly backend: Backend;
  readonly guard: Guard;
  readonly names = new Names();
  readonly settings: Map<string, string>;
  readonly explains: boolean;
  readonly givesNotices: boolean;
  /** The latest, which may have ended. */
  turn: Turn | undefined;
  hasRun = false;
  readonly #user: string;
  readonly #database: string;
  readonly #tags: string[] | undefined;
  readonly #requests: Requests;
  readonly #replies: Replies;

  /** `parameters` are those of the client's startup packet. */
  constructor(
    link: Link,
    parameters: Map<string, string>,
    welcome: Welcome,
    options: SessionOptions,
  ) {
    this.link = link;
    this.backend = new Backend(link, options.upstream, welcome);
    this.guard = options.guard;
    this.settings = welcome.settings;
    this.explains = options.explain && this.backend.takesSideQueries;
    this.givesNotices = options.notices;
    // Postgres cuts a long name short, so two spellings may be one user.
    this.#user = welcome.settings.get('session_authorization') || (parameters.get('user') ?? '');
    this.#database = parameters.get('database') || this.#user;
    this.#tags = tagsIn([...parameters].map(([name, value]) => `${name}=${value}`));
    this.#requests = new Requests(this);
    this.#replies = new Replies(this);
  }

  /** Whether to end the connection now would lose no work. */
  get isIdle(): boolean {
    return this.backend.pipeline.isIdle && this.link.toServer.isEmpty;
  }

  queryFor({ sql, traits: { shape, kind, tags } }: Statement, cost?: number): Query {
    return {
      user: this.#user,
      sql,
      shape,
      source: this.settings.get('application_name') || undefined,
      tags: tags && this.#tags ? [...this.#tags, ...tags] : (tags ?? this.#tags),
      queryType: kind,
      engine: this.#database,
      cost,
      externalId: this.backend.pid,
    };
  }

  readClient(): void {
    this.#requests.forward();
  }

  readServer(): void {
    this.#replies.forward();
    if (!this.link.toServer.isEmpty) this.link.readClient();
  }

  /** Acts on the client's CancelRequest. Postgres knows nothing of a statement that still waits. */
  async cancel(): Promise<void> {
    if (!this.turn?.withdraw()) await this.backend.cancel();
  }

  clientGone(): void {
    this.turn?.abandon(new Stop('canceled', 'Its client has gone.'));
  }

  serverGone(): void {
    const { turn, backend } = this;
    if (turn?.state !== 'running' && turn?.state !== 'granted') return;
    if (backend.pipeline.isDrained) turn.end();
    else {
      // If only the connection was cut, the query still runs.
      const end = () => turn.end(turn.failure ?? new Error('The connection to Postgres was lost.'));
      backend.cancel().then(end, end);
    }
  }
}

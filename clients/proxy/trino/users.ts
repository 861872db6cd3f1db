import type { OutgoingHttpHeaders } from 'node:http';
import { LRUCache } from 'lru-cache';
import { digest } from '../../../shared/core/digest.ts';
import { headerOf } from './exchange.ts';
import { type QueryError, queryError } from './results.ts';
import type { Upstream } from './upstream.ts';

export type Verdict = { user: string; error?: undefined } | { user?: undefined; error: QueryError };

/**
 * Finds whom Trino takes a request to be from. Its reply to a `POST` shows only that the credentials
 * are good, and not that they may act as the user whom the request names.
 */
export class Users {
  readonly #upstream: Upstream;
  readonly #verdicts = new LRUCache<string, Promise<Verdict>>({ max: 10_000, ttl: 600_000 });
  readonly #doubted = new LRUCache<string, true>({ max: 10_000 });

  constructor(upstream: Upstream) {
    this.#upstream = upstream;
  }

  /** The caller must have had these credentials accepted just now, since the answer may be an old one. */
  async of(headers: OutgoingHttpHeaders): Promise<Verdict> {
    const key = identityOf(headers);
    const known = this.#verdicts.get(key);
    const asked = known ?? this.#ask(headers, this.#doubted.has(key));
    if (!known) this.#verdicts.set(key, asked);
    let verdict: Verdict | undefined;
    try {
      verdict = await asked;
      return verdict;
    } finally {
      if (verdict?.user === undefined) this.#verdicts.delete(key);
      else this.#doubted.delete(key);
    }
  }

  /** Hears of a query's error. Only a query shows that a user may run none, so the next check is one. */
  noteError(headers: OutgoingHttpHeaders, { message }: Pick<QueryError, 'message'>): void {
    if (!/^Access Denied: (?:Cannot (?:execute|view) query|.* cannot impersonate)/.test(message))
      return;
    this.#verdicts.delete(identityOf(headers));
    this.#doubted.set(identityOf(headers), true);
  }

  async #ask(headers: OutgoingHttpHeaders, isDoubted: boolean): Promise<Verdict> {
    const user = headerOf(headers, 'x-trino-user');
    if (user === undefined || isDoubted) {
      const { 'x-trino-transaction-id': _, ...outside } = headers;
      const { data, error } = await this.#upstream.run('SELECT current_user', outside);
      return error ? { error } : { user: String(data?.[0]?.[0]) };
    }
    // Listing queries makes Trino check the user. Few are ever in this state.
    const path = '/v1/query?state=DISPATCHING';
    const { status, body } = await this.#upstream.ask({ path, headers });
    if (status === 200) return { user };
    const denial = /Access Denied: .*/.exec(body.toString())?.[0];
    return denial ? { error: queryError('PERMISSION_DENIED', denial) } : this.#ask(headers, true);
  }
}

/** Any header may be a credential, to some authenticator, apart from these. */
const saysNothingOfIdentity =
  /^(?:x-trino-(?!.*(?:user|role))|content-|accept|trace|x-b3-|x-request-id|x-amzn-trace-id)/;

function identityOf(headers: OutgoingHttpHeaders): string {
  const telling = Object.entries(headers).filter(([name]) => !saysNothingOfIdentity.test(name));
  return digest(JSON.stringify(telling), 32);
}

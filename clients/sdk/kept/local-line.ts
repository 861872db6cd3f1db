import type { KeptQuery } from './kept-query.ts';

/** The waiters of one class, in order. One that leaves from the middle is skipped when it is reached. */
export class LocalLine {
  #queries: KeptQuery[] = [];
  #first = 0;
  length = 0;

  push(query: KeptQuery): void {
    this.#queries.push(query);
    query.line = this;
    this.length++;
  }

  head(): KeptQuery | undefined {
    if (this.length === 0) return undefined;
    while (this.#queries[this.#first]?.state !== 'waiting') this.#first++;
    return this.#queries[this.#first];
  }

  /** Call this as one of its queries stops waiting. */
  left(query: KeptQuery): void {
    query.line = undefined;
    this.length--;
    if (this.#queries.length > 2 * this.length + 64) this.all();
  }

  /** The list is the line's own, and is good until the line next changes. */
  all(): readonly KeptQuery[] {
    this.#queries = this.#queries.filter(({ state }) => state === 'waiting');
    this.#first = 0;
    return this.#queries;
  }

  /** Empties the line, and returns its waiters. */
  clear(): readonly KeptQuery[] {
    const waiters = this.all();
    for (const query of waiters) query.line = undefined;
    this.#queries = [];
    this.length = 0;
    return waiters;
  }
}

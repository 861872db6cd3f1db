import type { ClientQuery } from './client-query.ts';

const maxQueries = 20_000;
const maxBytes = 512 * 2 ** 20;

/** The queries whose clients may still come back, by the ids that they have had in Trino. */
export class OpenQueries {
  readonly #all = new Set<ClientQuery>();
  readonly #byId = new Map<string, ClientQuery>();
  readonly #watch = setInterval(() => this.sweep(), 500).unref();
  #bytes = 0;

  get isFull(): boolean {
    return this.#all.size >= maxQueries || this.#bytes >= maxBytes;
  }

  get isEmpty(): boolean {
    return this.#all.size === 0;
  }

  get(id: string): ClientQuery | undefined {
    return this.#byId.get(id);
  }

  add(query: ClientQuery): void {
    this.#all.add(query);
    this.#bytes += query.engine.bytes;
    this.noteId(query);
  }

  /** A query that had to be posted again has a second id. */
  noteId(query: ClientQuery): void {
    if (this.#all.has(query)) this.#byId.set(query.engine.id, query);
  }

  sweep(): void {
    for (const query of this.#all) {
      void query.watch();
      if (!query.isDone) continue;
      this.#all.delete(query);
      this.#byId.delete(query.first.id);
      this.#byId.delete(query.engine.id);
      this.#bytes -= query.engine.bytes;
    }
  }

  close(): void {
    clearInterval(this.#watch);
  }
}

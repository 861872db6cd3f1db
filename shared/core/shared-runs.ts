/**
 * Lets concurrent callers share work, by key. One run goes at a time, and all who call meanwhile
 * share the next. A caller's run therefore begins after its call, and sees its earlier writes.
 */
export class SharedRuns<Result> {
  readonly #running = new Map<string, Promise<Result>>();
  readonly #next = new Map<string, Promise<Result>>();
  readonly #work: (key: string) => Promise<Result>;

  constructor(work: (key: string) => Promise<Result>) {
    this.#work = work;
  }

  run(key: string): Promise<Result> {
    const running = this.#running.get(key);
    if (!running && !this.#next.has(key)) return this.#start(key);
    const next = this.#next.get(key) ?? this.#startAfter(running, key);
    this.#next.set(key, next);
    return next;
  }

  /** Whether a run is under way, or about to be. */
  isBusy(key: string): boolean {
    return this.#running.has(key) || this.#next.has(key);
  }

  #start(key: string): Promise<Result> {
    const running = this.#work(key).finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running;
  }

  async #startAfter(earlier: Promise<Result> | undefined, key: string): Promise<Result> {
    await Promise.allSettled([earlier]);
    this.#next.delete(key);
    return this.#start(key);
  }
}

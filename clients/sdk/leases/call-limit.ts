import { unlessAborted } from '../timing.ts';

/**
 * Lets only so many calls be under way at once. The others wait, in order of arrival.
 * `p-queue` does this too, but is slow to import, and warns when many calls share one signal.
 */
export class CallLimit {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  async run<T>(call: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.#free > 0) this.#free--;
    else
      await unlessAborted<void>(signal, (begin) => {
        this.#waiting.add(begin);
        return () => this.#waiting.delete(begin);
      });
    try {
      return await call();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#free++;
    }
  }
}

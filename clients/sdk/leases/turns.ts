import { onAbort } from '../timing.ts';

/** Lets only so many calls be under way at once. The others wait, in order of arrival. */
export class Turns {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  async take<T>(call: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await this.#wait(signal);
    try {
      return await call();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#free++;
    }
  }

  #wait(signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const begin = () => {
        this.#waiting.delete(begin);
        stopListening();
        resolve();
      };
      this.#waiting.add(begin);
      const stopListening = onAbort(signal, (reason) => {
        this.#waiting.delete(begin);
        reject(reason);
      });
    });
  }
}

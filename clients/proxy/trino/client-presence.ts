import { now } from '../../sdk/timing.ts';
import type { Exchange } from './exchange.ts';

/** A client whose connection broke tries again at once, if it is still there. */
const afterHangUpMs = 10_000;

/** Whether a query's client is still there. Over HTTP, only its requests show that. */
export class ClientPresence {
  readonly #timeoutMs: number;
  #open = 0;
  #heardAt = now();
  #hungUp = false;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  attend({ method, response }: Exchange): void {
    const leave = () => {
      this.#open--;
      this.#heardAt = now();
      this.#hungUp = !response.writableEnded || method === 'DELETE';
    };
    this.#open++;
    if (response.closed) leave();
    else response.once('close', leave);
  }

  get isIdle(): boolean {
    return this.#open === 0;
  }

  get silentMs(): number {
    return this.isIdle ? now() - this.#heardAt : 0;
  }

  get isGone(): boolean {
    return this.silentMs > Math.min(this.#timeoutMs, this.#hungUp ? afterHangUpMs : Infinity);
  }
}

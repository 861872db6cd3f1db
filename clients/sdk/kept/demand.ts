import { turnMs } from './surroundings.ts';

const windowMs = 2000;

/** What a class has lately needed: how many queries at once, and for how long each. */
export class Demand {
  /** With each run counted as at most a turn. Until some have ended, it is a guess. */
  meanRunMs = 100;
  #runs = 0;
  #peak = 0;
  #earlierPeak = 0;
  #windowEndsAt = 0;

  noteRun(runMs: number): void {
    this.#runs = Math.min(this.#runs + 1, 50);
    this.meanRunMs += (Math.min(runMs, turnMs) - this.meanRunMs) / this.#runs;
  }

  /** Notes how many run or wait now, and returns the most in the last two to four seconds. */
  peak(atOnce: number, now: number): number {
    if (now >= this.#windowEndsAt) {
      this.#earlierPeak = now < this.#windowEndsAt + windowMs ? this.#peak : 0;
      this.#peak = 0;
      this.#windowEndsAt = now + windowMs;
    }
    this.#peak = Math.max(this.#peak, atOnce);
    return Math.max(this.#peak, this.#earlierPeak);
  }
}

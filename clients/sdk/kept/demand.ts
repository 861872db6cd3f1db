import { stintMs } from '../../../shared/api/sync-routes.ts';

const windowMs = 2000;

/** What a class has lately needed: how many queries at once, and for how long each. */
export class Demand {
  /** With each run counted as at most a stint. Until some have ended, it is a guess. */
  meanRunMs = 100;
  #runs = 0;
  #lastRunAt = -Infinity;
  #peak = 0;
  #earlierPeak = 0;
  #windowEndsAt = 0;

  /** The mean is of about the last 50 runs, or the last 5 s if those are fewer. */
  noteRun(runMs: number, now: number): void {
    this.#runs = Math.min(this.#runs + 1, 50);
    const weight = Math.min(Math.max(1 / this.#runs, (now - this.#lastRunAt) / 5000), 1);
    this.meanRunMs += (Math.min(runMs, stintMs) - this.meanRunMs) * weight;
    this.#lastRunAt = now;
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

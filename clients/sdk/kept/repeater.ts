import type { Clock } from '../../../shared/core/clock.ts';

const maxBackoffMs = 1000;
/** A deadline may be 30 days off, and a timer of over 24 days fires at once. */
const maxSleepMs = 86_400_000;

/** Runs a task whenever it is due, one run at a time, and later after each failure in a row. */
export class Repeater {
  readonly #clock: Clock;
  readonly #dueAt: () => number;
  readonly #task: () => Promise<void> | void;
  #timer: { at: number; cancel(): void } | undefined;
  #failures = 0;
  #retryAt = -Infinity;
  #isStopped = false;
  #draining: { giveUpAt: number; patienceMs: number; resolve(): void }[] = [];
  isRunning = false;

  /** `dueAt` gives `Infinity` while there is nothing to do. */
  constructor(clock: Clock, dueAt: () => number, task: () => Promise<void> | void) {
    this.#clock = clock;
    this.#dueAt = dueAt;
    this.#task = task;
  }

  /** Call this when the task may have become due sooner: at `dueAt`, if the caller knows when. */
  wake(dueAt?: number): void {
    if (this.isRunning || this.#isStopped) return;
    const at = Math.max(dueAt ?? this.#dueAt(), this.#retryAt);
    if (at >= (this.#timer?.at ?? Infinity)) return;
    const now = this.#clock.now();
    if (this.#timer && this.#timer.at <= now) return;
    this.#timer?.cancel();
    const sleepMs = Math.min(Math.max(at - now, 0), maxSleepMs);
    this.#timer = { at, cancel: this.#clock.after(sleepMs, () => void this.#run()) };
  }

  /** Resolves once nothing is due, or the task has failed for this long. */
  drain(patienceMs: number): Promise<void> {
    return new Promise((resolve) => {
      this.#draining.push({ giveUpAt: this.#clock.now() + patienceMs, patienceMs, resolve });
      this.wake();
      this.#noteProgress();
    });
  }

  stop(): void {
    this.#isStopped = true;
    this.#timer?.cancel();
    this.#noteProgress();
  }

  async #run(): Promise<void> {
    this.#timer = undefined;
    // A timer may fire a little early, and what it was set for may no longer be needed.
    if (this.#dueAt() <= this.#clock.now() + 1) {
      this.isRunning = true;
      try {
        await this.#task();
        this.#failures = 0;
      } catch {
        this.#retryAt = this.#clock.now() + Math.min(25 * 2 ** this.#failures++, maxBackoffMs);
      }
      this.isRunning = false;
    }
    this.wake();
    this.#noteProgress();
  }

  #noteProgress(): void {
    if (this.#draining.length === 0 || this.isRunning) return;
    const now = this.#clock.now();
    const isDone = this.#isStopped || this.#dueAt() === Infinity;
    if (isDone) {
      this.#timer?.cancel();
      this.#timer = undefined;
    }
    this.#draining = this.#draining.filter((waiter) => {
      if (this.#failures === 0) waiter.giveUpAt = now + waiter.patienceMs;
      if (isDone || now >= waiter.giveUpAt) waiter.resolve();
      return !isDone && now < waiter.giveUpAt;
    });
  }
}

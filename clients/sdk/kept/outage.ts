import { hasCode } from '../errors.ts';
import type { KeptQuery } from './kept-query.ts';

/** A reset connection or a contended gate fails a call or two. An outage lasts at least this long. */
const lastingMs = 2000;

/** Whether a gateway's calls for slots are failing, since when, and what that means for its queries. */
export class Outage {
  error: unknown;
  #since = Infinity;
  /** Since when every call has failed in the same way: unanswered, or refused. */
  #alikeSince = Infinity;
  #isLasting = false;
  #repliedAt = -Infinity;

  constructor(
    readonly retryForMs: number,
    readonly ttlMs: number,
    /** Whether the gateway's owner would rather pass a limit than stop. */
    readonly mayKeepRunning: boolean,
    readonly onChange?: (error?: unknown) => void,
  ) {}

  noteFailure(error: unknown, sentAt: number, now: number): void {
    const since = Math.max(sentAt, this.#repliedAt);
    const isAlike = hasCode(error, 'unavailable') === hasCode(this.error, 'unavailable');
    this.#since = Math.min(this.#since, since);
    this.#alikeSince = isAlike ? Math.min(this.#alikeSince, since) : since;
    this.#note(error, now - this.#alikeSince >= lastingMs);
  }

  noteReply(now: number): void {
    this.#repliedAt = now;
    this.#since = Infinity;
    this.#alikeSince = Infinity;
    this.#note(undefined, false);
  }

  #note(error: unknown, isLasting: boolean): void {
    const wasDown = this.#isDown;
    this.error = error;
    this.#isLasting = isLasting;
    const isDown = this.#isDown;
    if (isDown !== wasDown) queueMicrotask(() => this.onChange?.(isDown ? error : undefined));
  }

  get #isDown(): boolean {
    return this.#isLasting && hasCode(this.error, 'unavailable');
  }

  /** Whether queries wait in local lines, because the gateway keeps running or soon may. */
  get holdsQueries(): boolean {
    return this.mayKeepRunning && hasCode(this.error, 'unavailable');
  }

  /** Whether queries start with no slot that is sure. A Sluice that throttles is still there. */
  get keepsRunning(): boolean {
    return this.mayKeepRunning && this.#isDown;
  }

  /** Whether a running query goes on past its slot's expiry. It does not if Sluice keeps refusing calls. */
  get sparesRunning(): boolean {
    return this.mayKeepRunning && (this.#isDown || !this.#isLasting);
  }

  /** When a waiter stops hoping for Sluice. One that has a place keeps it for as long as a slot would live. */
  giveUpAt({
    arrivedAt,
    isPlaced,
    options,
  }: Pick<KeptQuery, 'arrivedAt' | 'isPlaced' | 'options'>) {
    if (this.holdsQueries) return Infinity;
    const keepsPlace = isPlaced && options.whenUnavailable !== 'run';
    return (
      Math.max(this.#since, arrivedAt) + Math.max(this.retryForMs, keepsPlace ? this.ttlMs : 0)
    );
  }
}

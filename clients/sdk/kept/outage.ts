import { hasCode, messageOf } from '../errors.ts';
import type { KeptQuery } from './kept-query.ts';

/** Whether a gateway's calls for slots are failing, since when, and what that means for its queries. */
export class Outage {
  error: unknown;
  #since = Infinity;

  constructor(
    readonly retryForMs: number,
    readonly ttlMs: number,
    /** Whether the gateway's owner would rather pass a limit than stop. */
    readonly mayKeepRunning: boolean,
    readonly onChange?: (error?: unknown) => void,
  ) {}

  noteFailure(error: unknown, sentAt: number): void {
    this.#note(error);
    this.#since = Math.min(this.#since, sentAt);
  }

  noteReply(): void {
    this.#note(undefined);
    this.#since = Infinity;
  }

  #note(error: unknown): void {
    const isDown = hasCode(error, 'unavailable');
    const hasChanged = isDown !== hasCode(this.error, 'unavailable');
    this.error = error;
    if (hasChanged) queueMicrotask(() => this.onChange?.(isDown ? error : undefined));
  }

  get cause(): string {
    return this.error
      ? messageOf(this.error)
      : 'Sluice did not answer, or this process was stalled.';
  }

  /** Whether queries start on slots that may have expired. A Sluice that throttles is still there. */
  get keepsRunning(): boolean {
    return this.mayKeepRunning && hasCode(this.error, 'unavailable');
  }

  /** When a waiter stops hoping for Sluice. One that has a place keeps it for as long as a slot would live. */
  giveUpAt({
    arrivedAt,
    isPlaced,
    options,
  }: Pick<KeptQuery, 'arrivedAt' | 'isPlaced' | 'options'>) {
    if (this.keepsRunning) return Infinity;
    const keepsPlace = isPlaced && options.whenUnavailable !== 'run';
    return (
      Math.max(this.#since, arrivedAt) + Math.max(this.retryForMs, keepsPlace ? this.ttlMs : 0)
    );
  }
}

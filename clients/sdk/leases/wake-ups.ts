import type { ReleasedLease } from '../../../shared/api/lease-routes.ts';

const maxUnclaimed = 1000;

/** Tells this process's waiters of the grants that its releases have reported. */
export class WakeUps {
  readonly #waiters = new Map<string, (expiresAt: number) => void>();
  /** A release's reply may overtake the one that tells a waiter its key. */
  readonly #unclaimed = new Map<string, number>();

  /** Calls back with the time until which the slot is sure to be held. The result stops listening. */
  listen(wakeKey: string, wake: (expiresAt: number) => void): () => void {
    const expiresAt = this.#unclaimed.get(wakeKey);
    this.#unclaimed.delete(wakeKey);
    if (expiresAt === undefined) this.#waiters.set(wakeKey, wake);
    else wake(expiresAt);
    return () => this.#waiters.delete(wakeKey);
  }

  announce(granted: ReleasedLease['granted'], sentAt: number): void {
    for (const { wakeKey, expiresInMs } of granted) {
      const wake = this.#waiters.get(wakeKey);
      if (wake) wake(sentAt + expiresInMs);
      else this.#unclaimed.set(wakeKey, sentAt + expiresInMs);
    }
    for (const oldest of this.#unclaimed.keys()) {
      if (this.#unclaimed.size <= maxUnclaimed) break;
      this.#unclaimed.delete(oldest);
    }
  }
}

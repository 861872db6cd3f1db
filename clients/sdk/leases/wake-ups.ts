import type { ReleasedLease } from '../../../shared/api/lease-routes.ts';
import { now } from '../timing.ts';

/** With less life than this, a waiter could not confirm its grant in time. It renews first. */
const leastLifeMs = 500;
const maxUnclaimed = 1000;

/** Tells this process's waiters of the grants that its releases have reported. */
export class WakeUps {
  readonly #sleepers = new Map<string, (expiresAt: number) => void>();
  /** A release's reply may overtake the one that tells a waiter its key. */
  readonly #unclaimed = new Map<string, number>();

  /** Calls back with the time until which the slot is sure to be held. The result stops listening. */
  listen(wakeKey: string, wake: (expiresAt: number) => void): () => void {
    const expiresAt = this.#unclaimed.get(wakeKey);
    if (expiresAt !== undefined && isUsable(expiresAt)) wake(expiresAt);
    else this.#sleepers.set(wakeKey, wake);
    return () => this.#sleepers.delete(wakeKey);
  }

  announce(granted: ReleasedLease['granted'], sentAt: number): void {
    for (const { wakeKey, expiresInMs } of granted) {
      const expiresAt = sentAt + expiresInMs;
      const wake = this.#sleepers.get(wakeKey);
      if (!wake) this.#unclaimed.set(wakeKey, expiresAt);
      else if (isUsable(expiresAt)) wake(expiresAt);
    }
    for (const oldest of this.#unclaimed.keys()) {
      if (this.#unclaimed.size <= maxUnclaimed) break;
      this.#unclaimed.delete(oldest);
    }
  }
}

function isUsable(expiresAt: number): boolean {
  return expiresAt - now() >= leastLifeMs;
}

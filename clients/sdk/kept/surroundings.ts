import type { SyncInput, SyncReply } from '../../../shared/api/sync-routes.ts';
import type { Clock } from '../../../shared/core/clock.ts';
import type { Lease, LeaseOptions } from '../leases/lease.ts';

/** All that keeping slots takes from the world, so that the simulation can run it in virtual time. */
export interface Surroundings {
  /** It is never set back. Until Sluice has replied, it is taken to give the time since the epoch. */
  clock: Clock;
  newId(): string;
  /** One try of the `sync` route. It must fail rather than hang. */
  sync(request: SyncInput): Promise<SyncReply>;
  /** Gets a query a lease of its own, with a call. */
  acquireAlone(options: LeaseOptions): Promise<Lease>;
  warn(message: string): void;
  /** Names this process in listings. */
  holder: string;
  /** How long a call is sent again after it first fails. */
  retryForMs: number;
}

export interface KeepOptions {
  /** How long slots outlive a gateway that is killed or cut off: 2 to 30. Default: 30. */
  ttlSeconds?: number;
  /**
   * With `keep-running`, a gateway that cannot reach Sluice goes on running as many queries at once
   * as it had slots for, and at least one in each queue that was not paused. That can pass a limit.
   */
  duringOutage?: 'stop' | 'keep-running';
  /** Hears that Sluice has become unreachable, and then, with no error, that it is back. */
  onOutage?(error?: unknown): void;
}

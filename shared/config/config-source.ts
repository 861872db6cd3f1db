import type { Clock } from '../core/clock.ts';
import type { Log } from '../core/telemetry.ts';
import type { Platform } from '../platform/platform.ts';
import { type ConfigState, ConfigStore } from './config-store.ts';

/** With the time that a call takes, this puts a change in force everywhere within 5 s. */
const maxAgeMs = 4000;
const refreshAfterMs = 2000;

/** A server's copy of the configuration. */
export class ConfigSource {
  readonly #store: ConfigStore;
  readonly #clock: Clock;
  readonly #log: Log;
  #state: ConfigState | undefined;
  #readAt = Number.NEGATIVE_INFINITY;
  #refresh: Promise<ConfigState> | undefined;

  constructor({ table, clock, log }: Platform) {
    this.#store = new ConfigStore(table);
    this.#clock = clock;
    this.#log = log;
  }

  /**
   * Runs work on a recent state. A copy that is getting old is refreshed beside the work, so a
   * server in use never waits for it, and no read is left running when the call returns.
   */
  async using<Result>(work: (state: ConfigState) => Promise<Result>): Promise<Result> {
    const state = await this.current();
    const isAging = this.#clock.now() - this.#readAt > refreshAfterMs;
    const refresh = isAging && this.#sharedRefresh().catch(() => undefined);
    try {
      return await work(state);
    } finally {
      await refresh;
    }
  }

  /** A recent state. It takes a round trip only once the copy is too old to use. */
  async current(): Promise<ConfigState> {
    const isRecent = this.#clock.now() - this.#readAt <= maxAgeMs;
    return this.#state && isRecent ? this.#state : this.#sharedRefresh();
  }

  /** A recent state, no older than a revision that the caller knows to exist. */
  async atLeast(revision: number): Promise<ConfigState> {
    const state = await this.current();
    return state.revision >= revision ? state : this.reload();
  }

  /** The state as of now. */
  async reload(): Promise<ConfigState> {
    const readAt = this.#clock.now();
    const state = await this.#store.read(this.#state);
    if (state.later && state.version !== this.#state?.version) {
      const { ignored } = state.later;
      this.#log.warn('settings of a later release are ignored', { ignored });
    }
    if (!this.#state || state.revision >= this.#state.revision) this.#state = state;
    this.#readAt = Math.max(this.#readAt, readAt);
    return this.#state;
  }

  #sharedRefresh(): Promise<ConfigState> {
    this.#refresh ??= this.reload().finally(() => {
      this.#refresh = undefined;
    });
    return this.#refresh;
  }
}

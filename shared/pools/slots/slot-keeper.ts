import type { PoolSettings } from '../../config/pool-settings.ts';
import { clockSkewMs } from '../../core/clock.ts';
import type { Platform } from '../../platform/platform.ts';
import { noSuchEngine } from '../tenants.ts';
import { untilDecided } from './rounds.ts';
import { type Chore, type ChoreFinder, urgentChore } from './rules/due-transitions.ts';
import { parseEngineId } from './rules/ids.ts';
import {
  type Engine,
  engineIn,
  isLiveSession,
  later,
  nextFailure,
  type Slot,
} from './rules/slot.ts';
import type { Guard, SlotStore } from './slot-store.ts';
import type { SlotWatch } from './slot-watch.ts';

export interface Found {
  slot: Slot;
  engine: Engine;
}

/** Ends and drains engines, and does what time has made due. Requests and cleanup share it. */
export class Upkeep {
  readonly #platform: Platform;
  readonly #store: SlotStore;
  readonly #watch: SlotWatch;

  constructor(platform: Platform, store: SlotStore, watch: SlotWatch) {
    this.#platform = platform;
    this.#store = store;
    this.#watch = watch;
  }

  /** An engine that is still alive, once its slot's chores are done. */
  async find(engineId: string, settings: PoolSettings, finder = urgentChore) {
    const slotId = parseEngineId(engineId)?.slot;
    if (!slotId) throw noSuchEngine();
    const slot = await this.catchUp(await this.#store.get(slotId), settings, finder);
    const engine = engineIn(slot, engineId);
    return slot && engine ? { slot, engine } : undefined;
  }

  /** The slot with its chores done. If it has none, that takes no request. */
  async catchUp(seen: Slot | undefined, settings: PoolSettings, finder = urgentChore) {
    let slot = seen;
    await untilDecided(async () => {
      const due = slot && this.#firstChore(slot, settings, finder);
      if (!due) return true;
      slot = (await this.#do(due.chore, due, settings)) ?? (await this.#store.get(due.slot.id));
      return undefined;
    });
    return slot;
  }

  /** Removes an engine, which is told to stop from then on. */
  async end({ slot, engine }: Found, cause: string, guard: Guard = 'sameState') {
    return this.#noted(engine, cause, slot, await this.#store.remove(engine, guard));
  }

  /** Removes an engine that has broken. If it was serving, the next launcher is told why. */
  async endBroken({ slot, engine }: Found, cause: string, error: string | undefined) {
    const retryAt = this.#platform.clock.now() - clockSkewMs;
    const failure = error && engine.state === 'ready' ? { count: 0, error, retryAt } : undefined;
    return this.#noted(engine, cause, slot, await this.#store.remove(engine, 'sameState', failure));
  }

  /** Removes a launching engine, and makes its slot back off. */
  async failLaunch({ slot, engine }: Found, error: string, at: number, guard: Guard) {
    const after = await this.#store.remove(engine, guard, nextFailure(slot, error, at));
    if (after) this.#platform.metrics.record('LaunchFailures', 1);
    return this.#noted(engine, 'launch-failed', slot, after);
  }

  /** The backoff counts from the deadline, so after a first timeout the next launch starts at once. */
  timeOutLaunch(found: Found) {
    const { expiresAt, launchedAt } = found.engine;
    const seconds = Math.round((expiresAt - launchedAt) / 1000);
    const error = `The launch timed out: the engine did not register within ${seconds} s.`;
    return this.failLaunch(found, error, expiresAt, 'silent');
  }

  async drain(engine: Engine, cause: string, settings: PoolSettings) {
    const { clock, log } = this.#platform;
    const after = await this.#store.drain(engine, later(clock.now(), settings.drainTimeoutSeconds));
    if (after) log.info('engine draining', { engineId: engine.id, cause });
    return after;
  }

  clearLapsedSessions(engine: Engine) {
    const now = this.#platform.clock.now();
    const lapsed = Object.entries(engine.sessions).filter(
      ([key]) => !isLiveSession(engine, key, now),
    );
    return lapsed.length > 0 ? this.#store.clearSessions(engine, lapsed) : undefined;
  }

  #firstChore(slot: Slot, settings: PoolSettings, finder: ChoreFinder) {
    const context = { slot, settings, now: this.#platform.clock.now() };
    for (const engine of slot.engines) {
      const chore = finder(engine, context);
      if (chore) return { slot, engine, chore };
    }
    return undefined;
  }

  #do(chore: Chore, found: Found, settings: PoolSettings) {
    switch (chore) {
      case 'launch-timeout':
        return this.timeOutLaunch(found);
      case 'heartbeat-timeout':
        return this.end(found, chore, 'silent');
      case 'drain-timeout':
        return this.end(found, chore);
      case 'unused':
        return this.end(found, chore, 'unused');
      case 'too-old':
        return this.drain(found.engine, chore, settings);
      case 'lapsed-sessions':
        return this.clearLapsedSessions(found.engine);
    }
  }

  #noted(engine: Engine, cause: string, slot: Slot, after: Slot | undefined): Slot | undefined {
    if (after) {
      this.#platform.log.info('engine ended', { engineId: engine.id, user: engine.user, cause });
      this.#watch.changed(slot.id);
    }
    return after;
  }
}

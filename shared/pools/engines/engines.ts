import type { Direction, EngineView, Registration } from '../../api/pool-schemas.ts';
import type { PoolSettings } from '../../config/pool-settings.ts';
import type { Caller } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import { storableText } from '../../masking/storable-text.ts';
import type { PoolParts } from '../pool-parts.ts';
import { untilDecided } from '../slots/rounds.ts';
import { anyChore, type ChoreFinder } from '../slots/rules/due-transitions.ts';
import { sessionKey } from '../slots/rules/ids.ts';
import {
  type Engine,
  engineIn,
  isSilent,
  later,
  launchEndsAt,
  liveSessions,
  type Slot,
} from '../slots/rules/slot.ts';
import type { Found } from '../slots/slot-keeper.ts';
import { assertMayReach, noSuchEngine } from '../tenants.ts';
import { isTokenOf, tokenDigest, withoutTokens } from './rules/engine-token.ts';
import { engineView } from './rules/engine-view.ts';

/** An engine's id, and the token that shows that the caller speaks for it. */
export interface Credentials {
  engineId: string;
  engineToken: string;
}

export interface Report {
  sessionId?: string;
  error?: string;
}

const maxErrorLength = 2000;
const stop: Direction = { directive: 'stop', sessions: 0, expiresInMs: 0 };

/** An engine's life after the lock: what it reports, and what is done to it. */
export class Engines {
  readonly #parts: PoolParts;

  constructor(parts: PoolParts) {
    this.#parts = parts;
  }

  register(credentials: Credentials, registration: Registration): Promise<Direction> {
    const { store, watch, clock } = this.#parts;
    return this.#decide(async (settings) => {
      const found = await this.#findOwn(credentials, settings);
      if (!found) throw superseded('Its launch timed out or was ended');
      const { slot, engine } = found;
      const endpoint = withoutTokens(registration.endpoint);
      if (engine.state !== 'launching') {
        if (engine.endpoint === endpoint) return this.#direction(slot, engine.id);
        throw superseded('Another endpoint has registered under this id');
      }
      const now = clock.now();
      const ready = {
        endpoint,
        attributes: withoutTokens(JSON.stringify(registration.attributes)),
        tokenDigest: tokenDigest(credentials.engineToken),
        readyAt: now,
        usedAt: now,
        expiresAt: later(now, settings.heartbeatTimeoutSeconds),
      };
      const launcher = sessionKey(engine.user, engine.sessionId);
      const sessions =
        launcher in engine.sessions ? { [launcher]: later(now, settings.sessionTtlSeconds) } : {};
      const after = await store.register(engine, ready, sessions);
      watch.changed(slot.id);
      return after && this.#direction(after, engine.id);
    });
  }

  heartbeat(credentials: Credentials): Promise<Direction> {
    const { store, clock } = this.#parts;
    return this.#decide(async (settings) => {
      const found = await this.#findOwn(credentials, settings, anyChore);
      if (!found) return stop;
      const { slot, engine } = found;
      const now = clock.now();
      const expiresAt = extendedExpiry(engine, now, settings);
      if (expiresAt <= engine.expiresAt) return this.#direction(slot, engine.id);
      const keptUntil = isSilent(engine, now) ? later(now, settings.sessionTtlSeconds) : undefined;
      const after = await store.extend(engine, expiresAt, keptUntil);
      return after && this.#direction(after, engine.id);
    });
  }

  /** An error while launching is a failed launch. Without one, the launcher has only given up. */
  async stopped(credentials: Credentials, error: string | undefined): Promise<void> {
    const { upkeep, clock } = this.#parts;
    await this.#decide(async (settings) => {
      const found = await this.#findOwn(credentials, settings);
      if (!found) return true;
      if (error === undefined) return upkeep.end(found, 'stopped');
      const shown = shownError(error);
      return found.engine.state === 'launching'
        ? upkeep.failLaunch(found, shown, clock.now(), 'sameState')
        : upkeep.endBroken(found, 'crashed', shown);
    });
  }

  /** Whether this call evicted it. A launch has no endpoint to be unreachable at, so it stays. */
  evict(caller: Caller, engineId: string, { sessionId, error }: Report): Promise<boolean> {
    assertMayReach(caller, engineId);
    const { upkeep, log } = this.#parts;
    log.info('engine reported unreachable', { engineId, user: caller.user, sessionId });
    return this.#decide(async (settings) => {
      const found = await upkeep.find(engineId, settings);
      if (!found || found.engine.state === 'launching') return false;
      const shown = error && shownError(error);
      return (await upkeep.endBroken(found, 'unreachable', shown)) && true;
    });
  }

  drain(caller: Caller, engineId: string, force: boolean): Promise<'draining' | 'stopped'> {
    assertMayReach(caller, engineId);
    const { upkeep } = this.#parts;
    return this.#decide(async (settings) => {
      const found = await upkeep.find(engineId, settings, anyChore);
      if (!found) return 'stopped';
      const { engine } = found;
      if (force || engine.state === 'launching') {
        return (await upkeep.end(found, 'admin')) && 'stopped';
      }
      if (engine.state === 'draining') return 'draining';
      // The next round says how it ended: an engine with no sessions stops at once.
      await upkeep.drain(engine, 'admin', settings);
      return undefined;
    });
  }

  get(caller: Caller, engineId: string): Promise<EngineView> {
    assertMayReach(caller, engineId);
    const { upkeep, clock, withSettings } = this.#parts;
    return withSettings(async (settings) => {
      const found = await upkeep.find(engineId, settings);
      if (!found || isSilent(found.engine, clock.now())) throw noSuchEngine();
      return engineView(found.slot, found.engine, clock.now());
    });
  }

  /** Others must allow for clock skew, but an engine itself is refused from its lock's deadline. */
  async #findOwn(
    { engineId, engineToken }: Credentials,
    settings: PoolSettings,
    finder?: ChoreFinder,
  ): Promise<Found | undefined> {
    const { upkeep, clock } = this.#parts;
    const found = await upkeep.find(engineId, settings, finder);
    if (!found) return undefined;
    const { state, expiresAt } = found.engine;
    if (!isTokenOf(found.engine, engineToken)) {
      throw new Problem('forbidden', 'This is not the engineToken that came with this engineId.');
    }
    if (state !== 'launching' || clock.now() < expiresAt) return found;
    if (await upkeep.timeOutLaunch(found)) return undefined;
    return this.#findOwn({ engineId, engineToken }, settings, finder);
  }

  #direction(slot: Slot, engineId: string): Direction {
    const engine = engineIn(slot, engineId);
    if (!engine) return stop;
    const now = this.#parts.clock.now();
    return {
      directive: engine.state === 'draining' ? 'drain' : 'run',
      sessions: liveSessions(engine, now).length,
      expiresInMs: Math.max(0, engine.expiresAt - now),
    };
  }

  #decide<Result>(round: (settings: PoolSettings) => Promise<Result | undefined>): Promise<Result> {
    return this.#parts.withSettings((settings) => untilDecided(() => round(settings)));
  }
}

function extendedExpiry({ state, launchedAt }: Engine, now: number, settings: PoolSettings) {
  return state === 'launching'
    ? Math.min(later(now, settings.launchTimeoutSeconds), launchEndsAt(launchedAt, settings))
    : later(now, settings.heartbeatTimeoutSeconds);
}

function shownError(error: string): string {
  return storableText(withoutTokens(error), maxErrorLength);
}

function superseded(cause: string): Problem {
  return new Problem('superseded', `${cause}, and the slot has moved on. Stop this engine.`);
}

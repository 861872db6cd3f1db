import type { Session } from '../../api/pool-schemas.ts';
import { type Caller, hasRole, principalOf } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import type { PoolParts } from '../pool-parts.ts';
import { untilDecided } from '../slots/rounds.ts';
import { anyChore } from '../slots/rules/due-transitions.ts';
import { sessionKey, sessionTag } from '../slots/rules/ids.ts';
import { type Engine, isLiveSession, isSilent, later } from '../slots/rules/slot.ts';
import { assertMayReach } from '../tenants.ts';

interface SessionName {
  engineId: string;
  sessionId: string;
  /** Whose session it is, if a service says. */
  user?: string;
}

/** Keeps and ends the sessions that acquiring has put on engines. */
export class Sessions {
  readonly #parts: PoolParts;

  constructor(parts: PoolParts) {
    this.#parts = parts;
  }

  renew(caller: Caller, name: SessionName): Promise<Session> {
    const { store, upkeep, clock, withSettings } = this.#parts;
    const { engineId, sessionId } = name;
    assertMayReach(caller, engineId);
    return withSettings((settings) =>
      untilDecided(async () => {
        const engine = (await upkeep.find(engineId, settings))?.engine;
        if (!engine) throw expired('Its engine has stopped');
        const now = clock.now();
        const key = keyOn(engine, caller, name);
        if (!isLiveSession(engine, key, now)) throw expired('It was ended, or not renewed in time');
        // This call shows that Sluice can be reached, so a live engine will soon get through too.
        if (isSilent(engine, now) && (engine.lastChanceEndsAt ?? 0) <= engine.expiresAt) {
          await store.giveLastChance(engine, later(now, settings.heartbeatTimeoutSeconds));
        }
        const seen = engine.sessions[key] ?? 0;
        const expiresAt = later(now, settings.sessionTtlSeconds);
        const isKept = expiresAt <= seen || (await store.renewSession(engine, key, expiresAt));
        if (!isKept) return undefined;
        const expiresInMs = Math.min(expiresAt, engine.drainEndsAt ?? expiresAt) - now;
        return { engineId, sessionId, engineState: engine.state, expiresInMs };
      }),
    );
  }

  /** An engine that drains, or that served this connection alone, ends with its last session. */
  end(caller: Caller, name: SessionName): Promise<void> {
    const { store, upkeep, clock, withSettings } = this.#parts;
    assertMayReach(caller, name.engineId);
    return withSettings(async (settings) => {
      const engine = (await upkeep.find(name.engineId, settings))?.engine;
      if (!engine) return;
      const key = keyOn(engine, caller, name);
      if (!(key in engine.sessions)) return;
      await upkeep.catchUp(await store.endSession(engine, key, clock.now()), settings, anyChore);
    });
  }
}

/** A service need not name the user, unless several users have a session with this id. */
function keyOn({ sessions }: Engine, caller: Caller, { sessionId, user }: SessionName): string {
  const named = sessionKey(principalOf(caller, { user }).user, sessionId);
  if (named in sessions || user !== undefined || !hasRole(caller, 'service')) return named;
  const tag = sessionTag(sessionId);
  const [only = named, another] = Object.keys(sessions).filter((key) => key.endsWith(tag));
  if (another === undefined) return only;
  throw new Problem('invalid-request', 'Several users have a session with this id. Add ?user=.');
}

function expired(cause: string): Problem {
  return new Problem('session-expired', `The session is over. ${cause}. Acquire an engine again.`);
}

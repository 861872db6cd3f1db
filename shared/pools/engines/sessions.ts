import type { Session } from '../../api/pool-schemas.ts';
import { type Caller, hasRole, principalOf } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import type { PoolContext } from '../slots/pool-context.ts';
import { sessionKey, sessionTag } from '../slots/rules/ids.ts';
import { type Engine, isLiveSession, isSilent, later } from '../slots/rules/slot.ts';
import { assertMayReach } from '../slots/rules/tenants.ts';
import { catchUp, findEngine, untilDecided } from '../slots/transitions.ts';

export interface SessionName {
  engineId: string;
  sessionId: string;
  /** Whose session it is, which only a service may say. */
  user?: string;
}

export function renewSession(context: PoolContext, caller: Caller, name: SessionName) {
  const { store, clock, poolSettings } = context;
  const { engineId, sessionId } = name;
  assertMayReach(caller, engineId);
  return untilDecided<Session>(async () => {
    const engine = (await findEngine(context, engineId))?.engine;
    if (!engine) throw expired('Its engine has stopped');
    const now = clock.now();
    const key = keyOn(engine, caller, name);
    if (!isLiveSession(engine, key, now)) throw expired('It was ended, or not renewed in time');
    // This call shows that Sluice can be reached, so a live engine will soon get through too.
    if (isSilent(engine, now) && (engine.lastChanceEndsAt ?? 0) <= engine.expiresAt) {
      await store.giveLastChance(engine, later(now, poolSettings.heartbeatTimeoutSeconds));
    }
    const expiresAt = later(now, poolSettings.sessionTtlSeconds);
    const needsWrite = expiresAt > (engine.sessions[key] ?? 0);
    if (needsWrite && !(await store.renewSession(engine, key, expiresAt))) return undefined;
    const expiresInMs = Math.min(expiresAt, engine.drainEndsAt ?? expiresAt) - now;
    return { engineId, sessionId, engineState: engine.state, expiresInMs };
  });
}

/** An engine that drains, or that served this connection alone, ends with its last session. */
export async function endSession(context: PoolContext, caller: Caller, name: SessionName) {
  assertMayReach(caller, name.engineId);
  const engine = (await findEngine(context, name.engineId))?.engine;
  if (!engine) return;
  const key = keyOn(engine, caller, name);
  if (!(key in engine.sessions)) return;
  await catchUp(context, await context.store.endSession(engine, key, context.clock.now()), 'all');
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

import type { Direction, Registration } from '../../api/pool-schemas.ts';
import { Problem } from '../../core/problem.ts';
import type { PoolContext } from '../slots/pool-context.ts';
import type { Scope } from '../slots/rules/due-transitions.ts';
import { sessionKey } from '../slots/rules/ids.ts';
import {
  extendedExpiry,
  type Found,
  foundIn,
  isSilent,
  later,
  nextFailure,
} from '../slots/rules/slot.ts';
import { endEngine, findEngine, timeOutLaunch, untilDecided } from '../slots/transitions.ts';
import { isTokenOf, shownError, tokenDigest, withoutTokens } from './rules/engine-token.ts';
import { directionFor } from './rules/engine-view.ts';

/** An engine's id, and the token that shows that the caller speaks for it. */
interface Credentials {
  engineId: string;
  engineToken: string;
}

export function register(context: PoolContext, own: Credentials, registration: Registration) {
  const { store, watch, clock, poolSettings } = context;
  const endpoint = withoutTokens(registration.endpoint);
  return asEngine(context, own, 'urgent', async (found): Promise<Direction | undefined> => {
    if (!found) throw superseded('Its launch timed out or was ended');
    const { slot, engine } = found;
    const now = clock.now();
    if (engine.state !== 'launching') {
      if (engine.endpoint === endpoint) return directionFor(found, now);
      throw superseded('Another endpoint has registered under this id');
    }
    const ready = {
      endpoint,
      attributes: withoutTokens(JSON.stringify(registration.attributes)),
      tokenDigest: tokenDigest(own.engineToken),
      readyAt: now,
      usedAt: now,
      expiresAt: later(now, poolSettings.heartbeatTimeoutSeconds),
    };
    const launcher = sessionKey(engine.user, engine.sessionId);
    const sessions =
      launcher in engine.sessions ? { [launcher]: later(now, poolSettings.sessionTtlSeconds) } : {};
    const after = await store.register(engine, ready, sessions);
    watch.changed(slot.id);
    return after && directionFor(foundIn(after, engine.id), clock.now());
  });
}

export function heartbeat(context: PoolContext, own: Credentials): Promise<Direction> {
  const { store, clock, poolSettings } = context;
  return asEngine(context, own, 'all', async (found) => {
    const now = clock.now();
    if (!found) return directionFor(undefined, now);
    const { engine } = found;
    const expiresAt = extendedExpiry(engine, now, poolSettings);
    if (expiresAt <= engine.expiresAt) return directionFor(found, now);
    const keptUntil = isSilent(engine, now)
      ? later(now, poolSettings.sessionTtlSeconds)
      : undefined;
    const after = await store.extend(engine, expiresAt, keptUntil);
    return after && directionFor(foundIn(after, engine.id), clock.now());
  });
}

/** An error while launching is a failed launch. Without one, the launcher has only given up. */
export async function stopped(context: PoolContext, own: Credentials, error: string | undefined) {
  await asEngine(context, own, 'urgent', async (found) => {
    if (!found) return true;
    if (error === undefined) return endEngine(context, found, 'stopped');
    const cause = found.engine.state === 'launching' ? 'launch-failed' : 'crashed';
    const failure = nextFailure(found, shownError(error), context.clock.now());
    return endEngine(context, found, cause, 'sameState', failure);
  });
}

/** Runs `round` on the caller's own engine, or on `undefined` if that is gone, until it decides. */
function asEngine<Result>(
  context: PoolContext,
  { engineId, engineToken }: Credentials,
  scope: Scope,
  round: (found: Found | undefined) => Promise<Result | undefined>,
): Promise<Result> {
  return untilDecided(async () => {
    const found = await findEngine(context, engineId, scope);
    if (found && !isTokenOf(found.engine, engineToken)) {
      throw new Problem('forbidden', 'This is not the engineToken that came with this engineId.');
    }
    // Others wait a second past a lock's deadline, for clock skew. The engine itself gets no such time.
    const isLate =
      found?.engine.state === 'launching' && context.clock.now() >= found.engine.expiresAt;
    return isLate ? (await timeOutLaunch(context, found)) && round(undefined) : round(found);
  });
}

function superseded(cause: string): Problem {
  return new Problem('superseded', `${cause}, and the slot has moved on. Stop this engine.`);
}

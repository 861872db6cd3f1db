import type { Direction, Registration } from '../../api/pool-schemas.ts';
import { Problem } from '../../core/problem.ts';
import type { PoolContext } from '../slots/pool-context.ts';
import type { Scope } from '../slots/rules/due-transitions.ts';
import { type Found, foundIn } from '../slots/rules/slot.ts';
import {
  endEngine,
  failEngine,
  findEngine,
  timeOutLaunch,
  untilDecided,
} from '../slots/transitions.ts';
import { isTokenOf, shownError, tokenDigest, withoutTokens } from './rules/engine-token.ts';
import { directionFor } from './rules/engine-view.ts';
import { keepAlive, makeReady } from './signs-of-life.ts';

/** An engine's id, and the token that shows that the caller speaks for it. */
export interface Credentials {
  engineId: string;
  engineToken: string;
}

export function register(context: PoolContext, own: Credentials, registration: Registration) {
  const { clock } = context;
  return asEngine(context, own, 'urgent', async (found): Promise<Direction | undefined> => {
    if (!found) throw superseded('Its launch timed out or was ended');
    if (found.engine.state !== 'launching') {
      const isRepeat = found.engine.endpoint === withoutTokens(registration.endpoint);
      if (isRepeat) return directionFor(found, clock.now());
      throw superseded('Another endpoint has registered under this id');
    }
    const secret = { tokenDigest: tokenDigest(own.engineToken) };
    const after = await makeReady(context, found, registration, secret);
    return after && directionFor(foundIn(after, own.engineId), clock.now());
  });
}

export function heartbeat(context: PoolContext, own: Credentials): Promise<Direction> {
  const { clock } = context;
  return asEngine(context, own, 'all', async (found) => {
    if (!found) return directionFor(undefined, clock.now());
    const after = await keepAlive(context, found);
    return after && directionFor(foundIn(after, own.engineId), clock.now());
  });
}

/** An error while launching is a failed launch. Without one, the launcher has only given up. */
export async function stopped(context: PoolContext, own: Credentials, error: string | undefined) {
  await asEngine(context, own, 'urgent', async (found) => {
    if (!found) return true;
    if (error === undefined) return endEngine(context, found, 'stopped');
    return failEngine(context, found, { error: shownError(error) });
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

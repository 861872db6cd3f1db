import type { Caller } from '../../core/caller.ts';
import { Problem } from '../../core/problem.ts';
import type { PoolContext } from '../slots/pool-context.ts';
import { isSilent } from '../slots/rules/slot.ts';
import { assertMayReach, noSuchEngine } from '../slots/rules/tenants.ts';
import { drainEngine, endEngine, findEngine, untilDecided } from '../slots/transitions.ts';
import { shownError } from './rules/engine-token.ts';
import { engineView } from './rules/engine-view.ts';

export async function getEngine(context: PoolContext, caller: Caller, engineId: string) {
  assertMayReach(caller, engineId);
  const found = await findEngine(context, engineId);
  const now = context.clock.now();
  if (!found || isSilent(found.engine, now)) throw noSuchEngine();
  return engineView(found.slot, found.engine, now);
}

/** True if this call ended the engine. One that still launches cannot be unreachable, so it stays. */
export function evict(
  context: PoolContext,
  caller: Caller,
  engineId: string,
  { sessionId, error }: { sessionId?: string; error?: string },
): Promise<boolean> {
  assertMayReach(caller, engineId);
  context.log.info('engine reported unreachable', { engineId, user: caller.user, sessionId });
  return untilDecided(async () => {
    const found = await findEngine(context, engineId);
    if (!found || found.engine.state === 'launching') return false;
    const fault = { error: shownError(error ?? '') };
    return (await endEngine(context, found, 'unreachable', 'sameState', fault)) && true;
  });
}

/** Each write requires the state that was read, so an engine that registers meanwhile is seen to have. */
export function drain(
  context: PoolContext,
  caller: Caller,
  engineId: string,
  { force, ifLaunching }: { force: boolean; ifLaunching: boolean },
) {
  assertMayReach(caller, engineId);
  return untilDecided<'draining' | 'stopped'>(async () => {
    const found = await findEngine(context, engineId, 'all');
    if (!found) return 'stopped';
    const { state } = found.engine;
    if (ifLaunching && state !== 'launching') {
      throw new Problem(
        'engine-registered',
        `The engine has registered, and is ${state}. It holds no lock now, so it was left alone.`,
      );
    }
    if (force || state === 'launching')
      return (await endEngine(context, found, 'admin')) && 'stopped';
    if (state === 'draining') return 'draining';
    // The next round says how it ended: an engine with no sessions stops at once.
    await drainEngine(context, found, 'admin');
    return undefined;
  });
}

import type { Acquired, EngineRequest } from '../../api/pool-schemas.ts';
import { poolSettingsFor } from '../../config/pool-settings.ts';
import { type Caller, type Principal, principalOf } from '../../core/caller.ts';
import { digest } from '../../core/digest.ts';
import { settle } from '../../core/settle.ts';
import type { PoolContext } from '../slots/pool-context.ts';
import { sessionKey } from '../slots/rules/ids.ts';
import { later } from '../slots/rules/slot.ts';
import { tenantFor } from '../slots/rules/tenants.ts';
import { Acquisition } from './acquisition.ts';
import { drawNext } from './polling-counters.ts';
import { readSlots } from './read-slots.ts';
import { place } from './rules/placement.ts';

/** Finds a session its engine. For a live engine that is one read of the pool, then one write. */
export async function acquire(
  context: PoolContext,
  caller: Caller,
  request: EngineRequest & Partial<Principal> & { waitSeconds: number },
): Promise<Acquired> {
  const holdUntil = later(context.clock.now(), request.waitSeconds);
  const principal = principalOf(caller, request);
  const tenant = tenantFor(caller, principal, request);
  const { user } = principal;
  const { sessionId = context.random.id(), launchedEngineId } = request;
  const key = sessionKey(user, sessionId);
  const poolSettings = poolSettingsFor(context.poolSettings, user);
  const placement = place({ ...request, sessionId }, tenant, poolSettings);
  const [slots, polled] = await settle([
    readSlots(context.store, placement, launchedEngineId),
    placement.pool?.policy === 'POLLING' ? drawNext(context, placement.pool.id, key) : undefined,
  ]);
  // RANDOM draws from the session's key, so every repeat draws the same with nothing stored.
  const draw = polled?.draw ?? Buffer.from(digest(key, 8), 'base64url').readUInt32BE();
  const call = { user, sessionId, key, launchedEngineId, placement, draw, holdUntil };
  const acquisition = new Acquisition({ ...context, poolSettings }, call, slots);
  const [answer] = await settle([acquisition.run(), polled?.forgetOld()]);
  return answer;
}

import type { Acquired, Wish } from '../../api/pool-schemas.ts';
import { poolSettingsFor } from '../../config/pool-settings.ts';
import { type Caller, type Principal, principalOf } from '../../core/caller.ts';
import { digest } from '../../core/digest.ts';
import { settle } from '../../core/settle.ts';
import type { PoolParts } from '../pool-parts.ts';
import { sessionKey } from '../slots/rules/ids.ts';
import { later } from '../slots/rules/slot.ts';
import { tenantFor } from '../tenants.ts';
import { Acquisition } from './acquisition.ts';
import { readSlots } from './read-slots.ts';
import { place } from './rules/placement.ts';

export type AcquireRequest = Wish & Partial<Principal> & { waitSeconds: number };

/** Finds a session its engine. For a live engine that is one read of the pool, then one write. */
export function acquire(
  parts: PoolParts,
  caller: Caller,
  request: AcquireRequest,
): Promise<Acquired> {
  const { clock, random, turns } = parts;
  const holdUntil = later(clock.now(), request.waitSeconds);
  const principal = principalOf(caller, request);
  const tenant = tenantFor(caller, principal, request);
  const { user } = principal;
  const { sessionId = random.id(), launchedEngineId } = request;
  const key = sessionKey(user, sessionId);

  return parts.withSettings(async (shared) => {
    const settings = poolSettingsFor(shared, user);
    const placement = place({ ...request, sessionId }, tenant, settings);
    const { pool } = placement;
    const [slots, turn] = await settle([
      readSlots(parts, { placement, launchedEngineId }),
      pool?.policy === 'POLLING' ? turns.take(pool.id, key, clock.now()) : undefined,
    ]);
    const draw = turn?.number ?? drawFor(key);
    const call = { user, sessionId, key, launchedEngineId, placement, settings, draw, holdUntil };
    const [answer] = await settle([
      new Acquisition(parts, call, slots).run(),
      pool && turn && turns.forget(pool.id, turn),
    ]);
    return answer;
  });
}

/** RANDOM draws from the session's key, so every repeat draws the same with nothing stored. */
function drawFor(key: string): number {
  return Buffer.from(digest(key, 8), 'base64url').readUInt32BE();
}

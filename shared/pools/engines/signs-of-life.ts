import type { Registration } from '../../api/pool-schemas.ts';
import type { PoolContext } from '../slots/pool-context.ts';
import { sessionKey } from '../slots/rules/ids.ts';
import {
  type Engine,
  extendedExpiry,
  type Found,
  isSilent,
  later,
  nextCallDue,
} from '../slots/rules/slot.ts';
import { withoutTokens } from './rules/engine-token.ts';

/* What an engine says of itself, or a worker says for it. Each returns the slot, unless it lost a race. */

export async function makeReady(
  { store, watch, clock, poolSettings }: PoolContext,
  { slot, engine }: Found,
  { endpoint, attributes }: Registration,
  more: Pick<Engine, 'tokenDigest' | 'isWarm'>,
) {
  const now = clock.now();
  const ready = {
    ...more,
    endpoint: withoutTokens(endpoint),
    attributes: withoutTokens(JSON.stringify(attributes)),
    readyAt: now,
    usedAt: now,
    expiresAt: nextCallDue(engine, now, poolSettings),
  };
  const owner = sessionKey(engine.user, engine.sessionId);
  const sessions =
    owner in engine.sessions ? { [owner]: later(now, poolSettings.sessionTtlSeconds) } : {};
  const after = await store.register(engine, ready, sessions);
  watch.changed(slot.id);
  return after;
}

export async function keepAlive(
  { store, clock, poolSettings }: PoolContext,
  { slot, engine }: Found,
) {
  const now = clock.now();
  const expiresAt = extendedExpiry(engine, now, poolSettings);
  if (expiresAt <= engine.expiresAt) return slot;
  const keptUntil = isSilent(engine, now) ? later(now, poolSettings.sessionTtlSeconds) : undefined;
  return store.extend(engine, expiresAt, keptUntil);
}

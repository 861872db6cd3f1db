import type { Direction, EngineView, GoneEngine, SilentEngine } from '../../../api/pool-schemas.ts';
import {
  type Engine,
  type Found,
  type Gone,
  idleSince,
  liveSessions,
  type Slot,
} from '../../slots/rules/slot.ts';

/** An engine as callers see it. Fields are picked one by one, so that the token cannot slip in. */
export function engineView(slot: Slot, engine: Engine, now: number): EngineView {
  const { state, user, sessionId, launchedAt, readyAt, drainEndsAt } = engine;
  const sessions = liveSessions(engine, now).length;
  const since = (time: number) => Math.max(0, now - time);
  const until = (time: number) => Math.max(0, time - now);
  const isLaunching = state === 'launching';
  return {
    engineId: engine.id,
    engineName: engineName(slot, engine),
    state,
    shareLevel: slot.shareLevel,
    engineType: slot.engineType,
    tenant: slot.tenant,
    host: slot.host,
    subdomain: slot.subdomain,
    user,
    endpoint: engine.endpoint,
    attributes: attributesOf(engine),
    sessions,
    ageMs: since(launchedAt),
    startupMs: readyAt && Math.max(0, readyAt - launchedAt),
    idleMs: sessions > 0 || isLaunching ? undefined : since(idleSince(engine)),
    drainEndsInMs: drainEndsAt && until(drainEndsAt),
    lock: isLaunching
      ? { owner: user, sessionId, expiresInMs: until(engine.expiresAt) }
      : undefined,
    lastError: isLaunching ? slot.failure?.error : undefined,
    waitingFor: isLaunching ? engine.waitingFor : undefined,
    managed: engine.isManaged,
    warm: engine.isWarm || undefined,
  };
}

export function silentView(slot: Slot, engine: Engine, now: number): SilentEngine {
  const { shareLevel, engineType, tenant, host, subdomain } = slot;
  return {
    engineId: engine.id,
    state: 'silent',
    ...{ shareLevel, engineType, tenant, host, subdomain, user: engine.user },
    ageMs: Math.max(0, now - engine.launchedAt),
    overdueMs: now - engine.expiresAt,
  };
}

export function goneView(slot: Slot, gone: Gone, now: number): GoneEngine {
  const { shareLevel, engineType, tenant, host, subdomain, failure, lastEngineId } = slot;
  const { id, user, cause, error, output, launchedAt, goneAt } = gone;
  const holdsUpSlot = cause === 'launch-failed' && id === lastEngineId;
  return {
    engineId: id,
    state: 'gone',
    ...{ shareLevel, engineType, tenant, host, subdomain, user, cause, error, output },
    livedMs: Math.max(0, goneAt - launchedAt),
    goneMs: Math.max(0, now - goneAt),
    nextTryInMs: holdsUpSlot && failure ? Math.max(0, failure.retryAt - now) : undefined,
  };
}

/** What an engine is told to do. One that is gone is told to stop. */
export function directionFor(found: Found | undefined, now: number): Direction {
  if (!found) return { directive: 'stop', sessions: 0, expiresInMs: 0 };
  return {
    directive: found.engine.state === 'draining' ? 'drain' : 'run',
    sessions: liveSessions(found.engine, now).length,
    expiresInMs: Math.max(0, found.engine.expiresAt - now),
  };
}

/** In the form of Kyuubi's default engine name. At CONNECTION the subdomain is the session's id. */
export function engineName(slot: Slot, { sessionId }: Engine): string {
  const { shareLevel, engineType, tenant, host, subdomain } = slot;
  const place = shareLevel === 'CONNECTION' ? [] : [...(host ? [host] : []), subdomain];
  return ['sluice', shareLevel, engineType, tenant, ...place, sessionId].join('_');
}

export function attributesOf(engine: Engine): Record<string, string> {
  return JSON.parse(engine.attributes ?? '{}');
}

import type { PoolSettings } from '../../../config/pool-settings.ts';
import { type Engine, hasLapsed, idleSince, later, liveSessions, type Slot } from './slot.ts';

/** What the passing of time has made due for an engine. */
export type Chore = Expiry | 'too-old' | 'lapsed-sessions' | 'unused';
type Expiry = 'launch-timeout' | 'heartbeat-timeout' | 'drain-timeout';

export type ChoreFinder = (
  engine: Engine,
  context: { slot: Slot; now: number; settings: PoolSettings },
) => Chore | undefined;

/** Three times as long as the SDK keeps an engine running through an outage, by default. */
const maxSilenceMs = 15 * 60_000;

/** Why an engine must be given up, if it must. */
export function expiry(engine: Engine, now: number): Expiry | undefined {
  const { state, expiresAt, lastChanceEndsAt = 0 } = engine;
  if (state === 'launching') return hasLapsed(expiresAt, now) ? 'launch-timeout' : undefined;
  // A heartbeat moves `expiresAt` past a last chance, which then no longer counts.
  const givenUpAt = lastChanceEndsAt > expiresAt ? lastChanceEndsAt : expiresAt + maxSilenceMs;
  if (hasLapsed(givenUpAt, now)) return 'heartbeat-timeout';
  return engine.drainEndsAt !== undefined && now >= engine.drainEndsAt
    ? 'drain-timeout'
    : undefined;
}

/** What must be done before an engine is used. An idle engine that is wanted again is kept. */
export const urgentChore: ChoreFinder = (engine, { now, settings }) => {
  const { state, readyAt = now } = engine;
  const isTooOld = state === 'ready' && hasPassed(settings.maxLifetimeSeconds, readyAt, now);
  return expiry(engine, now) ?? (isTooOld ? 'too-old' : undefined);
};

/** All that is due. */
export const anyChore: ChoreFinder = (engine, context) => {
  const { slot, now, settings } = context;
  const urgent = urgentChore(engine, context);
  if (urgent) return urgent;
  const live = liveSessions(engine, now).length;
  if (live < Object.keys(engine.sessions).length) return 'lapsed-sessions';
  if (live > 0) return undefined;
  const expectsNoSession = engine.state === 'draining' || slot.shareLevel === 'CONNECTION';
  const isIdle =
    engine.state === 'ready' && hasPassed(settings.idleTimeoutSeconds, idleSince(engine), now);
  return expectsNoSession || isIdle ? 'unused' : undefined;
};

/** Longer than any backoff, so that launches which keep failing keep backing off. */
const keepAfterFailureMs = 120_000;

/**
 * Whether a slot's record has nothing more to say. It outlasts its last lock's deadline, so a late
 * copy of the write that made the record either finds it and fails, or makes a lock that has lapsed.
 */
export function isDisposable({ engines, lastLockEndsAt, failure }: Slot, now: number): boolean {
  const isRemembered = failure !== undefined && now < failure.retryAt + keepAfterFailureMs;
  return engines.length === 0 && hasLapsed(lastLockEndsAt, now) && !isRemembered;
}

function hasPassed(secondsOrNever: number, since: number, now: number): boolean {
  return secondsOrNever > 0 && now >= later(since, secondsOrNever);
}

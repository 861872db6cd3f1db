import type { PoolSettings } from '../../../config/pool-settings.ts';
import {
  type Engine,
  type Found,
  hasLapsed,
  idleSince,
  isRemembered,
  later,
  liveSessions,
  type Slot,
} from './slot.ts';

/** A change to an engine that the passing of time has made due. */
export interface DueTransition extends Found {
  cause: Expiry | 'too-old' | 'lapsed-sessions' | 'unused';
}

type Expiry = 'launch-timeout' | 'heartbeat-timeout' | 'drain-timeout';

/**
 * `urgent` is what must happen before an engine is used. Only heartbeats, admins and cleanup do
 * `all`, so that a session which asks for an idle engine gets it, and does not stop it.
 */
export type Scope = 'urgent' | 'all';

/** At most one for each engine of the slot. */
export function dueTransitions(slot: Slot, now: number, settings: PoolSettings, scope: Scope) {
  function causeFor(engine: Engine): DueTransition['cause'] | undefined {
    const { state, readyAt = now, sessions } = engine;
    const hasPassed = (secondsOrNever: number, since: number) =>
      state === 'ready' && secondsOrNever > 0 && now >= later(since, secondsOrNever);
    const isTooOld = hasPassed(settings.maxLifetimeSeconds, readyAt);
    const urgent = expiry(engine, now) ?? (isTooOld ? 'too-old' : undefined);
    if (urgent || scope === 'urgent') return urgent;
    const live = liveSessions(engine, now).length;
    if (live < Object.keys(sessions).length) return 'lapsed-sessions';
    const expectsNoSession = state === 'draining' || slot.shareLevel === 'CONNECTION';
    const isUnwanted =
      expectsNoSession ||
      (!engine.isWarm && hasPassed(settings.idleTimeoutSeconds, idleSince(engine)));
    return live === 0 && isUnwanted ? 'unused' : undefined;
  }
  return slot.engines.flatMap((engine): DueTransition[] => {
    const cause = causeFor(engine);
    return cause ? [{ slot, engine, cause }] : [];
  });
}

/** Three times as long as the SDK keeps an engine running through an outage, by default. */
const maxSilenceMs = 15 * 60_000;

/** Why an engine must be given up, if it must. */
export function expiry(engine: Engine, now: number): Expiry | undefined {
  const { state, expiresAt, lastChanceEndsAt = 0, drainEndsAt = Infinity } = engine;
  if (state === 'launching') return hasLapsed(expiresAt, now) ? 'launch-timeout' : undefined;
  // A heartbeat moves `expiresAt` past a last chance, which then no longer counts.
  const givenUpAt = lastChanceEndsAt > expiresAt ? lastChanceEndsAt : expiresAt + maxSilenceMs;
  if (hasLapsed(givenUpAt, now)) return 'heartbeat-timeout';
  return now >= drainEndsAt ? 'drain-timeout' : undefined;
}

/** Longer than any backoff, so that launches which keep failing keep backing off. */
const keepAfterFailureMs = 120_000;

/**
 * True if a slot's item may be deleted. It is kept until its last lock's deadline, so that a late copy
 * of the write that created it can only create a lock that has already lapsed.
 */
export function isDisposable(
  { engines, lastLockEndsAt, failure, gone }: Slot,
  now: number,
): boolean {
  const backsOff = failure !== undefined && now < failure.retryAt + keepAfterFailureMs;
  const isListed = gone.some((engine) => isRemembered(engine, now));
  return engines.length === 0 && hasLapsed(lastLockEndsAt, now) && !backsOff && !isListed;
}

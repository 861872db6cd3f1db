import type { EndCause, EngineState, ShareLevel } from '../../../api/pool-schemas.ts';
import type { PoolSettings } from '../../../config/pool-settings.ts';
import { clockSkewMs } from '../../../core/clock.ts';

export interface SlotName {
  id: string;
  shareLevel: ShareLevel;
  engineType: string;
  tenant: string;
  host?: string;
  subdomain: string;
}

/**
 * A place for one engine that takes sessions, and for those that still drain behind it.
 *
 * An engine only moves forward: launching, ready, draining, gone. So a vacant slot stays vacant until
 * a launch changes `lastEngineId`, and a launch need only check that this has not changed.
 */
export interface Slot extends SlotName {
  engines: Engine[];
  lastEngineId: string;
  /** The deadline that the last lock was taken with. */
  lastLockEndsAt: number;
  /** Set when a launch or an engine fails, and cleared by a launch that succeeds. */
  failure?: Failure;
  /** The engines that went last, oldest first. */
  gone: Gone[];
  /** Set while a launcher may be starting this engine, even if it has gone since. */
  start?: { engineId: string; endsAt: number };
}

export interface Engine {
  id: string;
  state: EngineState;
  /** A secret. It is kept only while it launches, so that the lock's owner can be given it again. */
  token?: string;
  /** Takes the token's place when it registers. */
  tokenDigest?: string;
  /** With `sessionId`, the owner of the lock. */
  user: string;
  sessionId: string;
  launchedAt: number;
  /** While it launches, the lock's deadline. After that, when a heartbeat is due. */
  expiresAt: number;
  /** Set by a session that finds it silent: it is given up unless it calls before this time. */
  lastChanceEndsAt?: number;
  /** Set by the heartbeat that ends a silence: no session lapses before this time. */
  sessionsKeptUntil?: number;
  /** Set once it counts against its user's cap, and before its token is given out. */
  isClaimed?: true;
  readyAt?: number;
  endpoint?: string;
  /** As JSON, since the keys are a user's text. */
  attributes?: string;
  drainEndsAt?: number;
  /** The expiry of each session, by its key. Waiters have theirs before the engine is ready. */
  sessions: Record<string, number>;
  /** When it registered, or a session last ended. */
  usedAt: number;
  /** The latest expiry among the sessions that were last cleared away. */
  lapsedAt?: number;
  /** Set if a launcher runs it. Such an engine has no token, and a worker calls in its place. */
  isManaged?: true;
  /** What its launcher knows it by, once it has been started. */
  handle?: string;
  /** When a worker was last asked to see to its launch. */
  workerAskedAt?: number;
  waitingFor?: string;
  /** A warm engine does not idle out. */
  isWarm?: boolean;
}

/** What a slot remembers of an engine that has gone. */
export interface Gone extends Pick<Engine, 'id' | 'user' | 'launchedAt'> {
  goneAt: number;
  cause: EndCause;
  error?: string;
  output?: string;
}

/** An engine, with the slot in which it was read. */
export interface Found {
  slot: Slot;
  engine: Engine;
}

export interface Failure {
  /** How many launches have failed in a row. */
  count: number;
  error: string;
  retryAt: number;
}

const firstBackoffMs = 1000;
const maxBackoffMs = 60_000;
const keepGoneMs = 10 * 60_000;

/** A worker looks at each managed engine at every cleanup, so this allows for several that fail. */
const managedSilenceSeconds = 300;

export function isRemembered({ goneAt }: Gone, now: number): boolean {
  return now < goneAt + keepGoneMs;
}

/** The engine that new sessions go to. A slot never has two. */
export function servingEngine(slot: Slot | undefined): Engine | undefined {
  return slot?.engines.find((engine) => engine.state !== 'draining');
}

export function foundIn(slot: Slot | undefined, engineId: string): Found | undefined {
  const engine = slot?.engines.find(({ id }) => id === engineId);
  return slot && engine && { slot, engine };
}

/** True once a deadline has passed by every server's clock. */
export function hasLapsed(expiresAt: number, now: number): boolean {
  return now >= expiresAt + clockSkewMs;
}

/**
 * True if a registered engine's heartbeat is overdue. It may be dead, or Sluice may have been down.
 * So it gets no new session and any launch may replace it, but its next heartbeat restores it.
 */
export function isSilent({ state, expiresAt }: Engine, now: number): boolean {
  return state !== 'launching' && hasLapsed(expiresAt, now);
}

/** An outage that silences an engine also stops its sessions' renewals, so they do not lapse then. */
export function isLiveSession(engine: Engine, key: string, now: number): boolean {
  const { sessions, sessionsKeptUntil = 0 } = engine;
  const expiresAt = sessions[key];
  if (expiresAt === undefined) return false;
  return isSilent(engine, now) || !hasLapsed(Math.max(expiresAt, sessionsKeptUntil), now);
}

/** The keys of the sessions that count as load. */
export function liveSessions(engine: Engine, now: number): string[] {
  return Object.keys(engine.sessions).filter((key) => isLiveSession(engine, key, now));
}

export function holdsLock(engine: Engine, user: string, sessionId: string): boolean {
  return engine.state === 'launching' && engine.user === user && engine.sessionId === sessionId;
}

/** When an engine's last session ended or lapsed. It must have no live one. */
export function idleSince({ usedAt, lapsedAt = 0, sessions }: Engine): number {
  return Math.max(usedAt, lapsedAt, ...Object.values(sessions));
}

/** The time past which no heartbeat extends a launch. */
export function launchEndsAt(launchedAt: number, settings: PoolSettings): number {
  const { launchTimeoutSeconds, maxLaunchSeconds = 3 * launchTimeoutSeconds } = settings;
  return later(launchedAt, Math.max(launchTimeoutSeconds, maxLaunchSeconds));
}

/** The expiry that a heartbeat gives an engine. */
export function extendedExpiry(engine: Engine, now: number, settings: PoolSettings): number {
  return engine.state === 'launching'
    ? Math.min(later(now, settings.launchTimeoutSeconds), launchEndsAt(engine.launchedAt, settings))
    : nextCallDue(engine, now, settings);
}

/** When a ready engine that is heard of now will be silent. */
export function nextCallDue({ isManaged }: Engine, now: number, settings: PoolSettings): number {
  return later(now, isManaged ? managedSilenceSeconds : settings.heartbeatTimeoutSeconds);
}

/** What a slot remembers of an engine that ends in an error. Only a failed launch backs off. */
export function nextFailure({ slot, engine }: Found, error: string, failedAt: number) {
  if (engine.state === 'launching') {
    const count = (slot.failure?.count ?? 0) + 1;
    const backoffMs = Math.min(firstBackoffMs * 2 ** (count - 1), maxBackoffMs);
    return { count, error, retryAt: failedAt + backoffMs };
  }
  const isShown = engine.state === 'ready' && error !== '';
  return isShown ? { count: 0, error, retryAt: failedAt - clockSkewMs } : undefined;
}

export function later(time: number, seconds: number): number {
  return time + Math.round(seconds * 1000);
}

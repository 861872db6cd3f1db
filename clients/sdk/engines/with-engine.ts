import type { Connection } from '../connection.ts';
import { causeOf, EngineError, hasCode, recordable } from '../errors.ts';
import { backoffMs, delay, onAbort } from '../timing.ts';
import { acquireEngine, type EngineOptions, endSession } from './acquire-engine.ts';
import { timeLeftMs } from './time-left.ts';

/** A session on a ready engine, which is renewed while it is in use. */
export interface EngineSession {
  readonly engineId: string;
  readonly sessionId: string;
  readonly endpoint: string;
  readonly attributes: Record<string, string>;
  readonly subdomain: string;
  /** Aborts when the session is over, as when its engine has stopped. */
  readonly signal: AbortSignal;
  /** Aborts when the engine drains: finish, and ask for an engine again. */
  readonly draining: AbortSignal;
  /** Evicts this engine, so that the next session gets another. Call it if you cannot connect. */
  reportUnreachable(error?: unknown): Promise<void>;
}

export async function withEngine<T>(
  connection: Connection,
  options: EngineOptions,
  work: (session: EngineSession) => T | Promise<T>,
): Promise<T> {
  const { action, expiresInMs, poolSize, ...engine } = await acquireEngine(connection, options);
  const { engineId, sessionId } = engine;
  const ended = new AbortController();
  const draining = new AbortController();
  const renewing = new AbortController();
  const stopListening = onAbort(options.signal, (reason) => ended.abort(reason));

  /** A session excludes nobody, so the work goes on while Sluice cannot be reached. */
  async function keepRenewing(): Promise<void> {
    const { signal } = renewing;
    const request = { engineId, sessionId, user: options.user };
    for (let dueInMs = expiresInMs / 3, failures = 0; !ended.signal.aborted; ) {
      await delay(Math.max(100, dueInMs), signal);
      try {
        const reply = await connection.call('renewSession', request, { signal, retryForMs: 0 });
        if (reply.body.engineState === 'draining') draining.abort();
        [dueInMs, failures] = [timeLeftMs(reply) / 3, 0];
      } catch (error) {
        if (hasCode(error, 'session-expired', 'not-found')) {
          ended.abort(new EngineError(error.code, error.message, error));
        }
        dueInMs = backoffMs(failures++);
      }
    }
  }

  async function reportUnreachable(cause?: unknown): Promise<void> {
    const error = cause === undefined ? cause : recordable(cause);
    await connection.call('engineUnreachable', { engineId, sessionId, error });
  }

  // It fails only by being withdrawn.
  keepRenewing().catch(() => {});
  try {
    ended.signal.throwIfAborted();
    const signals = { signal: ended.signal, draining: draining.signal };
    return await work({ ...engine, ...signals, reportUnreachable });
  } catch (error) {
    throw causeOf(error, ended.signal);
  } finally {
    renewing.abort('over');
    stopListening();
    await endSession(connection, engine, options.user);
  }
}

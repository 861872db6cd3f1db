import type { Connection, Reply } from '../connection.ts';
import { causeOf, EngineError, hasCode, messageOf } from '../errors.ts';
import { backoffMs, delay, now, onAbort } from '../timing.ts';
import { reportStopped } from './acquire-engine.ts';
import { isStale, timeLeftMs } from './time-left.ts';

export interface RunEngineOptions {
  /** Default: `SLUICE_ENGINE_ID`. */
  engineId?: string;
  /** Default: `SLUICE_ENGINE_TOKEN`. */
  engineToken?: string;
  /** Aborts the engine's own signal. */
  signal?: AbortSignal;
  /** How long it runs on while Sluice cannot be reached, before it stops as an orphan. Default: 300. */
  maxOutageSeconds?: number;
}

/** An engine's side of its pool. */
export interface RunningEngine {
  readonly engineId: string;
  /** Makes the engine ready. Call it once it accepts connections. */
  register(registration: { endpoint: string; attributes?: Record<string, string> }): Promise<void>;
  /** Aborts when the engine gets no new sessions. Sluice stops it after its last one. */
  readonly draining: AbortSignal;
  /** Aborts when the engine must stop. */
  readonly signal: AbortSignal;
}

type Direction = Pick<Reply<'engineHeartbeat'>, 'body' | 'sentAt'>;

/** Bounds how long a directive goes unnoticed. */
const maxHeartbeatGapMs = 10_000;

/** Sends heartbeats while `serve` runs, then frees the slot and reports any error. */
export async function runEngine<T>(
  connection: Connection,
  options: RunEngineOptions,
  serve: (engine: RunningEngine) => T | Promise<T>,
): Promise<T> {
  const { engineId, engineToken, maxOutageSeconds = 300 } = options;
  if (!engineId || !engineToken) {
    const detail = 'An engine needs SLUICE_ENGINE_ID and SLUICE_ENGINE_TOKEN from its launcher.';
    throw new EngineError('invalid-request', detail);
  }
  const credentials = { engineId, engineToken };
  const stopping = new AbortController();
  const draining = new AbortController();
  let nextBeat = new AbortController();
  let isOver = false;

  /** Obeys a reply, and plans the next heartbeat by it, in place of any that was planned or sent. */
  function follow(reply: Direction): void {
    nextBeat.abort('replaced');
    nextBeat = new AbortController();
    if (reply.body.directive === 'drain') draining.abort();
    if (reply.body.directive === 'stop') {
      stopping.abort(new EngineError('stopped', 'Sluice has told this engine to stop.'));
    } else if (!isOver) {
      // It fails only by being withdrawn.
      beatAfter(reply, nextBeat.signal).catch(() => {});
    }
  }

  async function beatAfter(last: Direction, signal: AbortSignal): Promise<void> {
    const giveUpAt = now() + maxOutageSeconds * 1000;
    const gapMs = Math.max(100, Math.min(maxHeartbeatGapMs, last.body.expiresInMs / 3));
    const once = { signal, retryForMs: 0, timeoutMs: Math.max(2000, gapMs) };
    for (let failures = 0; ; failures++) {
      const dueInMs = failures ? backoffMs(failures - 1) : Math.max(100, timeLeftMs(last) / 3);
      await delay(Math.min(dueInMs, gapMs), signal);
      try {
        return follow(await connection.call('engineHeartbeat', credentials, once));
      } catch (cause) {
        if (signal.aborted || now() < giveUpAt) continue;
        const detail = `No heartbeat has got through for ${maxOutageSeconds} s. ${messageOf(cause)}`;
        return stopping.abort(new EngineError('unavailable', detail, { cause }));
      }
    }
  }

  const register: RunningEngine['register'] = async (registration) => {
    const request = { ...credentials, ...registration };
    const throughOutage = { signal: stopping.signal, retryForMs: maxOutageSeconds * 1000 };
    follow(await connection.call('registerEngine', request, throughOutage));
  };

  // A wrong token, or a launch that was given up, shows before anything has been started.
  let first: Direction;
  do first = await connection.call('engineHeartbeat', credentials, options);
  while (first.body.directive !== 'stop' && isStale(first));
  follow(first);
  const stopListening = onAbort(options.signal, (reason) => stopping.abort(reason));
  let failure: unknown;
  try {
    stopping.signal.throwIfAborted();
    return await serve({ engineId, register, draining: draining.signal, signal: stopping.signal });
  } catch (thrown) {
    const error = causeOf(thrown, stopping.signal);
    if (!hasCode(error, 'stopped') && !options.signal?.aborted) failure = error;
    throw error;
  } finally {
    isOver = true;
    nextBeat.abort('over');
    stopListening();
    await reportStopped(connection, credentials, failure);
  }
}

import type { Connection } from '../connection.ts';
import { EngineError, messageOf, recordable } from '../errors.ts';
import type { Input, Output } from '../operations.ts';
import { delay, onAbort } from '../timing.ts';
import { isStale, timeLeftMs } from './time-left.ts';

type Answer<Action> = Extract<Output<'acquireEngine'>, { action: Action }>;
type EngineRequest = Omit<Input<'acquireEngine'>, 'waitSeconds' | 'launchedEngineId'>;

/** The fields of `POST /v1/pools/acquire`, and how to start an engine. */
export type EngineOptions = EngineRequest & {
  /**
   * Starts an engine, which must register itself. It is called only if this session holds the
   * slot's lock. If it fails before the engine has registered, the slot is freed at once.
   * Leave it out if the deployment has a launcher for this `engineType`.
   */
  launch?(engine: Launch): unknown;
  /** Stops the wait, and later aborts the session's own signal. */
  signal?: AbortSignal;
  onWait?(wait: Answer<'wait'>): void;
};

export type Launch = Answer<'launch'> & {
  /** What `runEngine` and `sluice engine run` read from their environment. It holds a secret. */
  env: { SLUICE_URL: string; SLUICE_ENGINE_ID: string; SLUICE_ENGINE_TOKEN: string };
};

/** Cleaning up is a courtesy, since everything expires, so it must not keep a caller waiting. */
const briefly = { retryForMs: 1000, timeoutMs: 5000 };

/** Gets a session on a ready engine, and launches one if it has to. */
export async function acquireEngine(
  connection: Connection,
  options: EngineOptions,
): Promise<Answer<'connect'>> {
  options.signal?.throwIfAborted();
  const { launch, signal: callerSignal, onWait, ...wanted } = options;
  const request = { ...wanted, sessionId: wanted.sessionId ?? crypto.randomUUID() };
  const waiting = new AbortController();
  const { signal } = waiting;
  const stopListening = onAbort(callerSignal, (reason) => waiting.abort(reason));
  let launched: Answer<'launch'> | undefined;
  let launchError: EngineError | undefined;

  async function start(answer: Answer<'launch'>): Promise<void> {
    const env = {
      SLUICE_URL: connection.url,
      SLUICE_ENGINE_ID: answer.engineId,
      SLUICE_ENGINE_TOKEN: answer.engineToken,
    };
    try {
      await launch?.({ ...answer, env });
    } catch (cause) {
      launchError = launchFailed(messageOf(cause).replaceAll(answer.engineToken, '…'), cause);
      waiting.abort(launchError);
    }
  }

  try {
    for (;;) {
      const asked = { ...request, launchedEngineId: launched?.engineId };
      const { body: answer, sentAt } = await connection.call('acquireEngine', asked, { signal });
      if (answer.action !== 'wait' && isStale({ body: answer, sentAt })) continue;
      if (answer.action === 'connect') {
        return { ...answer, expiresInMs: timeLeftMs({ body: answer, sentAt }) };
      }
      if (!launch && answer.action === 'launch') {
        await reportStopped(connection, answer);
        const detail = `The deployment has no launcher for ${answer.engineType}. Add one, or pass \`launch\`.`;
        throw new EngineError('launch-failed', detail);
      }
      if ((launched || !launch) && (answer.action === 'launch' || answer.reason === 'backoff')) {
        if (answer.action === 'launch') await reportStopped(connection, answer);
        throw launchFailed(answer.lastError ?? 'It stopped before it could be used.');
      }
      if (answer.action === 'launch') {
        launched = answer;
        // Not awaited: a launcher may well settle only when its engine exits.
        void start(answer);
      } else {
        onWait?.(answer);
        await delay(answer.retryAfterMs, signal);
      }
    }
  } catch (error) {
    if (launched && launchError) await reportStopped(connection, launched, launchError.cause);
    else if (signal.aborted) await withdraw(connection, request, launched);
    throw error;
  } finally {
    stopListening();
  }
}

/** A call whose reply never came may have taken a lock or a session. A repeat says which. */
async function withdraw(
  connection: Connection,
  wanted: EngineRequest,
  launched?: Answer<'launch'>,
) {
  const request = { ...wanted, launchedEngineId: launched?.engineId, waitSeconds: 0 };
  const reply = await connection.call('acquireEngine', request, briefly).catch(() => {});
  if (reply?.body.action === 'launch') await reportStopped(connection, reply.body);
  if (reply?.body.action === 'connect') await endSession(connection, reply.body, wanted.user);
}

export async function endSession(
  connection: Connection,
  { engineId, sessionId }: { engineId: string; sessionId: string },
  user: string | undefined,
): Promise<void> {
  await connection.call('endSession', { engineId, sessionId, user }, briefly).catch(() => {});
}

export async function reportStopped(
  connection: Connection,
  { engineId, engineToken }: { engineId: string; engineToken: string },
  cause?: unknown,
): Promise<void> {
  const request = { engineId, engineToken, error: cause === undefined ? cause : recordable(cause) };
  await connection.call('engineStopped', request, briefly).catch(() => {});
}

function launchFailed(why: string, cause?: unknown): EngineError {
  return new EngineError('launch-failed', `The engine did not start: ${why}`, { cause });
}

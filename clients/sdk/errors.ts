import { cutText } from '../../shared/core/cut-text.ts';
import type { ProblemCode } from '../../shared/core/problem.ts';

/** The API's codes, and those of faults that only a client can see. */
export type ErrorCode = ProblemCode | 'throttled' | 'no-credentials' | 'launch-failed' | 'stopped';

/** Any failure of the SDK. Branch on `code`, which is stable. The message says what to do. */
export class SluiceError extends Error {
  override readonly name: string = 'SluiceError';
  readonly code: ErrorCode;
  /** The HTTP status, if the failure is a reply. */
  readonly status: number | undefined;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & { status?: number }) {
    super(message, options);
    this.code = code;
    this.status = options?.status;
  }
}

/** Sluice did not answer, or could not serve the call. The same call may be sent again. */
export class UnavailableError extends SluiceError {
  override readonly name = 'UnavailableError';
}

/** The lease was never granted, so the work has not run. */
export class NotAdmittedError extends SluiceError {
  override readonly name = 'NotAdmittedError';
}

/** A granted lease has ended, or is about to, while its work still runs. */
export class LeaseLostError extends SluiceError {
  override readonly name = 'LeaseLostError';
}

/** The pool gave no engine, or the session or the engine ended while in use. */
export class EngineError extends SluiceError {
  override readonly name = 'EngineError';
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is SluiceError {
  return error instanceof SluiceError && codes.includes(error.code);
}

/** Anything may be thrown. This is the text to record or show for it. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) {
    return error.errors.map(messageOf).join('; ');
  }
  const message = (error as { message?: unknown } | undefined)?.message;
  return typeof message === 'string' ? message : String(error);
}

/** Libraries report an abort in their own words. This gives back the reason that says why. */
export function causeOf(error: unknown, signal: AbortSignal): unknown {
  const isAbort = error instanceof Error && error.name === 'AbortError';
  return isAbort && signal.aborted ? signal.reason : error;
}

/** The text of an error for Sluice's records, which keep no more than this. */
export function recordable(error: unknown): string {
  const message = messageOf(error);
  const cause = error instanceof Error && error.cause ? messageOf(error.cause) : '';
  const text = message.includes(cause) ? message : `${message}: ${cause}`;
  return cutText(text, 2000);
}

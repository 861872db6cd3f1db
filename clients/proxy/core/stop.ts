import { type ErrorCode, messageOf, SluiceError } from '../../sdk/errors.ts';

export type StopReason =
  | 'rejected-by-rule'
  | 'queue-full'
  | 'queue-timeout'
  | 'revoked'
  | 'runtime-exceeded'
  /** Its client asked, or has gone. */
  | 'canceled'
  /** The proxy is shutting down. */
  | 'shutdown'
  /** Sluice could not be reached, or would not serve the proxy. */
  | 'unavailable';

/** Why a query was refused, or was stopped in its engine. Its message is for the query's client. */
export class Stop extends Error {
  override readonly name = 'Stop';
  readonly reason: StopReason;

  constructor(reason: StopReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

const reasons: Partial<Record<ErrorCode, StopReason>> = {
  'rejected-by-rule': 'rejected-by-rule',
  'queue-full': 'queue-full',
  'queue-timeout': 'queue-timeout',
  revoked: 'revoked',
  released: 'revoked',
  'runtime-exceeded': 'runtime-exceeded',
};

/** What Sluice tells a caller to do about its lease. The proxy does that, and its client cannot. */
const aboutTheLease =
  /^The lease is lost\. | (?:Stop it|Stop the query, and release|Allocate again later|To run the query again, allocate its next attempt)\.$/g;

/** The stop that an error of the SDK stands for. */
export function stopOf(error: unknown): Stop {
  if (error instanceof Stop) return error;
  const reason = error instanceof SluiceError ? reasons[error.code] : undefined;
  if (!reason) return new Stop('unavailable', messageOf(error));
  const message = messageOf(error).replace(aboutTheLease, '');
  return new Stop(reason, message.replace(/^This lease /, 'This query '));
}

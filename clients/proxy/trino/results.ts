import type { Stop, StopReason } from '../core/stop.ts';

/** One page of a query's results: the reply to its `POST`, and to each `nextUri`. */
export interface QueryResults {
  id: string;
  infoUri: string;
  nextUri?: string;
  data?: unknown[][];
  stats: Record<string, unknown>;
  error?: QueryError;
  warnings?: unknown[];
}

export interface QueryError {
  message: string;
  errorName: string;
  errorCode: number;
  errorType: string;
}

const errorKinds = {
  USER_CANCELED: [3, 'USER_ERROR'],
  PERMISSION_DENIED: [4, 'USER_ERROR'],
  QUERY_REJECTED: [31, 'USER_ERROR'],
  ADMINISTRATIVELY_KILLED: [38, 'USER_ERROR'],
  GENERIC_INTERNAL_ERROR: [65_536, 'INTERNAL_ERROR'],
  SERVER_SHUTTING_DOWN: [65_545, 'INTERNAL_ERROR'],
  GENERIC_INSUFFICIENT_RESOURCES: [131_072, 'INSUFFICIENT_RESOURCES'],
  QUERY_QUEUE_FULL: [131_074, 'INSUFFICIENT_RESOURCES'],
  EXCEEDED_TIME_LIMIT: [131_075, 'INSUFFICIENT_RESOURCES'],
} as const;

export function queryError(errorName: keyof typeof errorKinds, message: string): QueryError {
  const [errorCode, errorType] = errorKinds[errorName];
  return { message, errorName, errorCode, errorType };
}

const errorNames: Record<StopReason, keyof typeof errorKinds> = {
  'rejected-by-rule': 'QUERY_REJECTED',
  'queue-full': 'QUERY_QUEUE_FULL',
  'queue-timeout': 'EXCEEDED_TIME_LIMIT',
  revoked: 'ADMINISTRATIVELY_KILLED',
  'runtime-exceeded': 'EXCEEDED_TIME_LIMIT',
  canceled: 'USER_CANCELED',
  shutdown: 'SERVER_SHUTTING_DOWN',
  unavailable: 'GENERIC_INSUFFICIENT_RESOURCES',
};

/** The error that Trino gives for the like of this stop. */
export const errorOf = (stop: Stop) => queryError(errorNames[stop.reason], stop.message);

/**
 * Trino's first page again, with the time that has passed and why.
 * The CLI and JDBC show a warning. Python keeps only the first page's, but each page's `stats`.
 */
export function waitingPage(first: QueryResults, waitedMs: number, why?: string): QueryResults {
  const warningCode = { code: 0, name: 'WAITING_FOR_SLOT' };
  const times = { queuedTimeMillis: waitedMs, elapsedTimeMillis: waitedMs };
  const stats = { ...first.stats, ...times, queuedReason: why };
  return { ...first, stats, warnings: why ? [{ warningCode, message: why }] : [] };
}

/** The last page of a query that Trino never ran. */
export function failedPage(first: QueryResults, waitedMs: number, error: QueryError) {
  const { nextUri: _, stats, ...page } = waitingPage(first, waitedMs);
  // The JDBC driver and the CLI read this without checking that it is there.
  const failureInfo = { type: 'sluice', message: error.message, suppressed: [], stack: [] };
  const failed = { ...stats, state: 'FAILED', queued: false };
  return { ...page, stats: failed, error: { ...error, failureInfo } };
}

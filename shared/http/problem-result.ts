import { STATUS_CODES } from 'node:http';
import { Problem } from '../core/problem.ts';
import type { ApiResult } from './events.ts';

/** The one exit for errors. What is not a `Problem` is a fault of ours, and says nothing of itself. */
export function problemResult(error: unknown): ApiResult {
  const { status, code, message } =
    error instanceof Problem
      ? error
      : new Problem('internal', 'Sluice failed. Its log has the cause, under the request id.');
  return {
    statusCode: status,
    headers: {
      'content-type': 'application/problem+json',
      ...((status === 429 || status === 503) && { 'retry-after': '1' }),
    },
    body: JSON.stringify({ title: STATUS_CODES[status], status, code, detail: message }),
  };
}

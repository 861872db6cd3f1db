import type { EndCause, GoneEngine, SilentEngine } from '../api/pool-schemas.ts';
import { duration } from '../core/quantities.ts';

/** What the CLI and the console say of an engine that is out of service. */

export const endCauseWords: Record<EndCause, string> = {
  'launch-failed': 'Its launch failed.',
  crashed: 'It crashed.',
  unreachable: 'A session could not reach it.',
  'heartbeat-timeout': 'It fell silent.',
  replaced: 'It fell silent, and was replaced.',
  'drain-timeout': 'Its drain timed out.',
  unused: 'It had no sessions.',
  stopped: 'It stopped by itself.',
  admin: 'An admin ended it.',
};

export function hasFailed({ cause }: GoneEngine): boolean {
  return !['unused', 'stopped', 'admin'].includes(cause);
}

/** When its slot may launch again, if a failed launch holds that up. */
export function nextTry({ nextTryInMs }: GoneEngine): string | undefined {
  if (nextTryInMs === undefined) return undefined;
  return nextTryInMs > 0 ? `in ${duration(nextTryInMs)}` : 'when asked';
}

export function silence({ overdueMs }: SilentEngine): string {
  return `Its heartbeat is ${duration(overdueMs)} overdue. It gets no new session unless it comes back.`;
}

import type { Usage } from '../../api/usage-routes.ts';
import { plural } from '../../core/quantities.ts';

/** Says which queries a reply does not count. `timeText` words a time for the reader. */
export function gapsOf(
  { from, dropped, countedUntil }: Usage,
  askedFrom: string | undefined,
  timeText: (timestamp: string) => string,
): string[] {
  return [
    Date.parse(askedFrom ?? from) < Date.parse(from) &&
      `Usage from before ${timeText(from)} is no longer kept.`,
    dropped > 0 && `Missing: ${plural(dropped, 'query', 'queries')} that a gateway could not log.`,
    countedUntil && `The job history is counted only up to ${timeText(countedUntil)} so far.`,
  ].filter((gap) => typeof gap === 'string');
}

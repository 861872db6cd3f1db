import { cutText } from '../../core/cut-text.ts';
import { maxRunErrorLength } from '../../jobs/job.ts';
import type { Report } from '../../jobs/job-runs.ts';
import { type BaseName, baseNames } from '../dremio/part.ts';
import { outcomeOf, type Profile, queueNameOf, timeQueued } from '../dremio/profile.ts';
import { amountOf, textOf, timeOf } from '../json/fields.ts';

const maxQueueLength = 64;

/** What a part of the coordinator's tells the job's record. */
export function reportOf(
  name: BaseName,
  part: Profile,
  { final, rank, now }: { final: boolean; rank: string; now: number },
): Report {
  const sql = textOf(part.query);
  // A tail, or a whole profile that is final, ends its attempt even if it names no last state.
  const isLast = name === 'tail' || (name === 'full' && final);
  const implied = textOf(part.error) ? 'failed' : 'completed';
  const outcome = outcomeOf(part) ?? (isLast ? implied : undefined);
  const queue = queueNameOf(part)?.slice(0, maxQueueLength).toWellFormed();
  const spanMs = (timeOf(part.end) ?? now) - (timeOf(part.start) ?? now);
  const waitMs = Math.round(Math.min(timeQueued(part), Math.max(0, spanMs)));
  if (!outcome) return { sql, queue, waitMs, startedAt: timeOf(part.start) };
  // A profile of DuckDB's or Postgres's has a duration, but no time of day.
  const isUndated = part.start === 0;
  const at = (isUndated ? undefined : timeOf(part.end)) ?? now;
  const error = textOf(part.error) ?? textOf(part.cancelReason);
  return {
    sql,
    queue,
    waitMs,
    startedAt: timeOf(isUndated ? now - amountOf(part.end) : part.start),
    ending: {
      at,
      outcome,
      error: error && cutText(error, maxRunErrorLength),
      rank: `${baseNames.indexOf(name)}${rank}`,
    },
  };
}

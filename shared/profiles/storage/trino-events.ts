import type { LogBatch } from '../../api/log-batch.ts';
import type { Caller } from '../../core/caller.ts';
import { digest } from '../../core/digest.ts';
import { idSchema, userSchema } from '../../core/schemas.ts';
import type { Outcome } from '../../jobs/job.ts';
import { shapeOf } from '../../masking/shape.ts';
import { trinoEvent } from '../formats/trino-event.ts';
import { parseSent } from '../json/exact-json.ts';
import { objectOf, timeOf } from '../json/fields.ts';
import { invalid, sentJson } from '../json/sent-json.ts';
import type { Query } from '../model/query.ts';
import type { ProfileIntake } from './profile-intake.ts';

interface QueryLog {
  store(batch: LogBatch): Promise<void>;
}

/** Takes in what Trino's HTTP event listener posts. It may post an event twice, which changes nothing. */
export class TrinoEvents {
  readonly #intake: ProfileIntake;
  readonly #log: QueryLog;

  constructor(intake: ProfileIntake, log: QueryLog) {
    this.#intake = intake;
    this.#log = log;
  }

  /** A query that has ended becomes a job with its profile, and a line of the query log for usage. */
  async take(caller: Caller, body: Uint8Array): Promise<{ jobId?: string }> {
    const event = parseSent(sentJson(body)).value;
    // Trino would log a refusal as an error, for each split of each query.
    if ('taskId' in objectOf(event)) return {};
    if (!trinoEvent.recognises(event)) throw invalid("This is not an event of Trino's.");
    const query = trinoEvent.read(event);
    const { outcome, submittedAt } = query;
    if (!outcome) return {};
    const jobId = idSchema.safeParse(query.id).data;
    const user = userSchema.safeParse(query.user).data;
    if (!jobId || !user || !submittedAt) {
      throw invalid('An event needs a valid metadata.queryId, context.user and createTime.');
    }
    if (!timeOf(submittedAt + query.elapsedMs))
      throw invalid('statistics.wallTime ends at no valid time.');
    await this.#intake.putPart(caller, { jobId, attempt: 0 }, 'full', { final: true, user }, body);
    await this.#log.store(batchOf({ ...query, jobId, user, outcome, submittedAt }));
    return { jobId };
  }
}

function batchOf(
  query: Query & { jobId: string; user: string; outcome: Outcome; submittedAt: number },
): LogBatch {
  const { jobId, user, queue, source, outcome, sql } = query;
  const elapsedMs = Math.round(query.elapsedMs);
  const waitMs = Math.min(Math.round(query.queuedMs ?? 0), elapsedMs);
  const shape = sql === undefined ? undefined : shapeOf(sql);
  return {
    format: 1,
    id: digest(`trino ${jobId}`, 22),
    startsAt: query.submittedAt + elapsedMs,
    kinds: [{ user, queue, source, state: outcome, shape: shape?.id }],
    queries: [[0, 0, waitMs, elapsedMs - waitMs, null, null, jobId]],
    shapes: shape ? [shape] : [],
    dropped: 0,
  };
}

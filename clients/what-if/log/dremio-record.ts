import * as z from 'zod';
import { parse } from '../../../shared/core/parse.ts';
import type { WorkloadClass } from '../../../shared/core/schemas.ts';
import { amount, optional, text } from './json-fields.ts';
import type { LeftOut, LoggedQuery } from './query-log.ts';

/** A phase that the query never reached has the time 0. */
const time = amount.refine(
  (ms) => ms === 0 || (ms > 1e11 && ms < 1e13),
  'must be milliseconds since 1970',
);

const recordSchema = z.object({
  start: time,
  finish: time,
  username: text,
  outcome: text,
  requestType: text,
  queryType: text,
  queueName: z.string().nullish(),
  engineName: text,
  queryCost: optional(amount),
  queryEnqueued: optional(time),
  executionPlanningStart: optional(time),
  executionStart: optional(time),
  queuedTime: optional(amount),
  enqueuedTime: optional(amount),
});

type DremioRecord = z.output<typeof recordSchema>;

const neverQueued = { leftOut: 'that never reached a queue, such as prepared statements' };

/** A query holds its slot from when it leaves the queue, so planning is no part of its run. */
export function fromDremio(input: unknown): LoggedQuery | LeftOut {
  const record = parse(recordSchema, input);
  const { arrivedAt, grantedAt } = timesOf(record);
  if (arrivedAt === 0) return neverQueued;
  const { finish, queryType } = record;
  if (finish !== 0 && finish < record.start) throw new Error('finish: is before start');
  return {
    arrivedAt,
    runMs: grantedAt && finish ? Math.max(finish - grantedAt, 0) : undefined,
    user: record.username,
    cost: record.queryCost,
    workloadClass: classOf(queryType),
    queryType,
    engine: record.engineName,
  };
}

/** When it joined its queue and when it left it, or 0 for never. */
function timesOf(record: DremioRecord): { arrivedAt: number; grantedAt?: number } {
  const { start, queryEnqueued, executionPlanningStart, executionStart } = record;
  const waitedMs = record.queuedTime ?? record.enqueuedTime ?? 0;
  if (queryEnqueued === undefined) {
    // Older releases do not log when each phase began.
    const hadQueue = record.queueName !== '' && record.requestType !== 'CREATE_PREPARE';
    return { arrivedAt: hadQueue ? start : 0, grantedAt: start + waitedMs };
  }
  const ifCompleted = record.outcome === 'COMPLETED' ? queryEnqueued + waitedMs : 0;
  return {
    arrivedAt: queryEnqueued,
    grantedAt: executionPlanningStart || executionStart || ifCompleted,
  };
}

function classOf(queryType = ''): WorkloadClass {
  if (/^ACCELERATOR_|^INTERNAL_ICEBERG_METADATA_DROP$/.test(queryType)) return 'BACKGROUND';
  return /_PREVIEW$|^PREPARE_INTERNAL$/.test(queryType) ? 'NRT' : 'GENERAL';
}

import * as z from 'zod';
import { maxSlotsInLease } from '../../../shared/api/fields.ts';
import { jobStates } from '../../../shared/api/job-states.ts';
import { parse } from '../../../shared/core/parse.ts';
import { workloadClassSchema } from '../../../shared/core/schemas.ts';
import type { LeftOut, LoggedQuery } from './query-log.ts';

/** A number from 0. Tools that rewrite JSON may quote it, and Java quotes `Infinity`. */
const amount = z.union(
  [
    z.number().min(0),
    z.literal(Infinity).transform(() => Number.MAX_VALUE),
    z
      .string()
      .regex(/^(\d+(\.\d+)?(e[+-]?\d+)?|Infinity)$/i)
      .transform((text) => Math.min(Number(text), Number.MAX_VALUE)),
  ],
  'must be a number from 0',
);

/** A field that may be missing or `null`. */
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  schema.nullish().transform((value) => value ?? undefined);

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);

/** What a job in a list and an attempt of a single job have in common. */
const requestSchema = z.object({
  createdAt: z.iso.datetime({ offset: true, error: 'must read like 2027-01-31T09:00:00Z' }),
  state: z.enum(jobStates),
  runMs: optional(amount),
  queue: text,
  direct: optional(z.boolean()),
  cost: optional(amount),
  expectedSeconds: optional(amount),
  slots: optional(z.int().min(1).max(maxSlotsInLease)),
  memoryBytes: optional(amount),
  workloadClass: optional(workloadClassSchema),
  queryType: text,
  source: text,
  tag: text,
  tags: optional(z.array(z.string())),
  label: text,
  engine: text,
});

const jobSchema = requestSchema.extend({
  user: z.string(),
  attempts: z.array(requestSchema).optional(),
});

/** A job with its attempts gives one query for each. A job from a list, or a line, gives one. */
export function fromHistory(input: unknown): (LoggedQuery | LeftOut)[] {
  const job = parse(jobSchema, input);
  return (job.attempts ?? [job]).map((request) => queryOf(job.user, request));
}

function queryOf(user: string, request: z.output<typeof requestSchema>): LoggedQuery | LeftOut {
  const { createdAt, state, runMs, queue, direct, ...routedBy } = request;
  if (queue === undefined && state !== 'rejected')
    return { leftOut: 'that never asked for a slot' };
  return {
    ...routedBy,
    // Its memory may take more or fewer slots under another configuration.
    slots: request.memoryBytes === undefined ? request.slots : undefined,
    arrivedAt: Date.parse(createdAt),
    runMs: runMs || state === 'completed' || state === 'running' ? runMs : undefined,
    queue: direct ? queue : undefined,
    user,
  };
}

import * as z from 'zod';
import { outcomes } from './job-states.ts';

const maxQueriesInBatch = 100_000;

/**
 * What many queries have in common. Its texts have no limits here, since one odd query must not
 * make a batch unacceptable. The server cuts them, and masks their credentials.
 */
const queryKindSchema = z.object({
  user: z.string(),
  queue: z.string().optional().describe('Absent if a rule rejected it.'),
  state: z.enum([...outcomes, 'rejected']),
  shape: z.string().max(32).optional().describe('Absent if it came without SQL.'),
  slots: z.int().min(1).max(1000).optional().describe('Absent for 1.'),
  memoryBytes: z.number().optional(),
  direct: z.boolean().optional(),
  workloadClass: z.string().optional(),
  queryType: z.string().optional(),
  source: z.string().optional(),
  tag: z.string().optional(),
  tags: z.array(z.string()).optional(),
  label: z.string().optional(),
  engine: z.string().optional(),
});

/** About 30 years, which keeps every sum of these a valid time. */
const ms = z.number().min(0).max(1e12);

const rowSchema = z
  .tuple([
    z.int().min(0),
    ms,
    ms,
    ms.nullable(),
    z.number().nullish(),
    z.number().nullish(),
    z.string().max(128).nullish(),
  ])
  .describe(
    'The index of its kind; when it ended, in ms after `startsAt`; `waitMs`; `runMs`, or null if it never ran; and optionally `cost`, `expectedSeconds` and `jobId`.',
  );

/** Finished queries, as a gateway sends them for the query log. */
export const logBatchSchema = z
  .object({
    format: z.literal(1),
    id: z
      .string()
      .regex(/^[\w-]{8,64}$/)
      .describe('Unique. A batch that is sent again, unchanged, is counted once.'),
    startsAt: z.int().min(0).max(1e14).describe('In ms since the epoch.'),
    kinds: z.array(queryKindSchema).max(maxQueriesInBatch),
    queries: z.array(rowSchema).max(maxQueriesInBatch),
    shapes: z
      .array(z.object({ id: z.string().regex(/^[\w-]{1,32}$/), text: z.string().max(8000) }))
      .max(1000)
      .describe('The texts that the sender has not sent today.'),
    dropped: z.int().min(0).default(0).describe('How many queries the sender had no room to keep.'),
  })
  .refine(({ kinds, queries }) => queries.every(([kind]) => kind < kinds.length), {
    path: ['queries'],
    error: 'one names a kind that is not in `kinds`',
  });

export type LogBatch = z.output<typeof logBatchSchema>;
export type QueryKind = z.output<typeof queryKindSchema>;
export type LogRow = z.output<typeof rowSchema>;

/** A line of the query log, and of an export. */
export const logLineSchema = queryKindSchema.extend({
  format: z.literal(1),
  createdAt: z.iso.datetime().describe('When it asked for a slot.'),
  endedAt: z.iso.datetime(),
  waitMs: z.number(),
  runMs: z.number().optional().describe('Absent if it never got a slot.'),
  cost: z.number().optional(),
  expectedSeconds: z.number().optional(),
  jobId: z.string().optional().describe('Present if it has a job record.'),
  attempt: z.int().optional(),
});

export type LogLine = z.output<typeof logLineSchema>;

import * as z from 'zod';
import { textSchema, userSchema } from '../core/schemas.ts';
import { dateOrTime, nextCursor, paging, timestamp } from './fields.ts';
import { jobStates } from './job-states.ts';
import { logLineSchema } from './log-batch.ts';
import type { Route } from './route.ts';
import { usageOrderNames } from './usage-orders.ts';

const step = z.string().regex(/^[1-9]\d{0,6}[smhd]?$/, 'must read like 5m, 1h or 1d');

const filters = {
  user: userSchema.optional().describe('A plain user may only name itself.'),
  queue: textSchema(64).min(1).optional(),
  shape: textSchema(32).min(1).optional().describe("A shape's id."),
};

const usageQuery = z.strictObject({
  from: dateOrTime
    .optional()
    .describe('Rounded down to a minute. The default is a day before `to`.'),
  to: dateOrTime.optional().describe('Rounded up to a minute. The default is now.'),
  by: z.enum(['user', 'queue', 'shape']).default('user'),
  sort: z.enum(usageOrderNames).default('slot-time').describe('Rows with the most come first.'),
  step: step
    .optional()
    .describe('Gives each row and the total a series, such as by `5m`, `1h` or `1d`.'),
  briefRows: z.coerce
    .number<number>()
    .int()
    .min(0)
    .max(20)
    .optional()
    .describe(
      'With `step`: no row gets a `series`, and this many get a `briefSeries`. It reads half as much.',
    ),
  ...filters,
  limit: z.coerce.number<number>().int().min(1).max(10_000).default(5000).describe('Of rows.'),
});

const times = z.object({
  mean: z.number(),
  p10: z.number(),
  p50: z.number(),
  p95: z.number(),
  p99: z.number(),
  max: z.number(),
});

const figures = z.object({
  queries: z.int().describe('Those that got a slot, and ended in the period.'),
  slotSeconds: z.number().describe('Their run times, each times its slots.'),
  failed: z.int().describe('Of `queries`.'),
  canceled: z.int().describe('Of `queries`.'),
  unserved: z.int().describe('Besides `queries`: those that were refused, or left the line.'),
  waitMs: times.describe('Of `queries`. Quantiles are within 4.5%.'),
  runMs: times,
});

const figuresOverTime = figures.extend({
  series: z
    .array(z.object({ at: timestamp, ...figures.shape }))
    .optional()
    .describe('The steps in which any query ended, by when each starts.'),
});

const usageRow = z.object({
  key: z.string().describe("A user, a queue or a shape's id; or `(none)` or `(other)`."),
  text: z.string().optional().describe("A shape's text."),
  ...figuresOverTime.shape,
  briefSeries: z
    .array(z.object({ at: timestamp, slotSeconds: z.number(), waitSeconds: z.number() }))
    .optional()
    .describe('As `series`, with only the slot time and the sum of the waits.'),
});

const usage = z.object({
  from: timestamp.describe('Later than was asked, if that is past retention.'),
  to: timestamp,
  rows: z.array(usageRow).describe('In the order of `sort`.'),
  omittedRows: z.int().describe('Past `limit`, or the size of a reply. `total` includes them.'),
  total: figuresOverTime,
  shapeText: z.string().optional().describe('The text of `shape`, if any of its queries counts.'),
  dropped: z.int().describe('Queries of any user that a gateway had no room to log.'),
  countedUntil: timestamp
    .optional()
    .describe('Present while counting catches up with the history.'),
});

const exportQuery = z.strictObject({
  since: dateOrTime.optional().describe('Created at or after this time.'),
  until: dateOrTime.optional().describe('Created before this time.'),
  ...filters,
  cursor: paging.cursor,
});

const exportedQuery = logLineSchema.extend({
  state: z.enum(jobStates),
  endedAt: timestamp.optional(),
});

const exportPage = z.object({
  queries: z.array(exportedQuery),
  shapes: z.record(z.string(), z.string()).describe('The text of each of their shapes, by id.'),
  nextCursor,
});

export type UsageQuery = z.output<typeof usageQuery>;
export type Usage = z.output<typeof usage>;
export type UsageRow = z.output<typeof usageRow>;
export type UsageFigures = z.output<typeof figures>;
export type UsageSeries = NonNullable<UsageRow['series']>;
export type BriefSeries = NonNullable<UsageRow['briefSeries']>;
export type ExportQuery = z.output<typeof exportQuery>;
export type ExportedQuery = z.output<typeof exportedQuery>;
export type ExportPage = z.output<typeof exportPage>;

export const usageRoutes = {
  getUsage: {
    method: 'GET',
    path: '/v1/usage',
    lambda: 'jobs',
    role: 'user',
    summary: "Say who used what. A plain user gets only its own usage, and queues' totals.",
    query: usageQuery,
    replies: { 200: usage },
  },
  exportQueries: {
    method: 'GET',
    path: '/v1/queries',
    lambda: 'jobs',
    role: 'user',
    summary:
      'List every query of a period, in no order. A page may be empty and have a `nextCursor`.',
    query: exportQuery,
    replies: { 200: exportPage },
  },
} as const satisfies Record<string, Route>;

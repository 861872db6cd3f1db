import * as z from 'zod';
import { textSchema } from '../core/schemas.ts';
import { nextCursor, paging, timestamp, waitReasonSchema } from './fields.ts';
import type { Route } from './route.ts';

const params = z.object({ name: z.string().max(64) });
const ifHeld = waitReasonSchema.partial().shape;
const capacitySchema = z.object({ name: z.string(), limit: z.int(), running: z.int() });

const queueSchema = z.object({
  name: z.string(),
  limit: z.int(),
  running: z.int().describe('Slots in use: one for each running query, or more for a wide one.'),
  keptIdle: z.int().optional().describe('Slots that gateways keep, with no query on them.'),
  queued: z.int().describe('Approximate when the line is long.'),
  oldestWaitMs: z
    .int()
    .describe(
      '0 if nobody waits. In a long line that policy reorders, it is of those near the front.',
    ),
  paused: z.boolean(),
  pauseReason: z.string().optional(),
  ...ifHeld,
  enforce: z.boolean(),
  perUserLimit: z.int().optional(),
  capacity: capacitySchema.optional().describe('The one that it draws on directly.'),
  capacities: z.array(capacitySchema).optional().describe('That one, and those that it is inside.'),
});

const queueLeaseSchema = z.object({
  leaseId: z.string(),
  jobId: z.string(),
  attempt: z.int(),
  user: z.string(),
  state: z.enum(['granted', 'queued']),
  since: timestamp.describe('When it was granted, or began to wait.'),
  priority: z.int(),
  slots: z.int(),
  rule: z.string(),
  holder: z.string().optional(),
  label: z.string().optional(),
  cost: z.number().optional(),
  revoked: z.boolean().describe('Revoked, but not yet released or expired.'),
  position: z.int().optional().describe('Its place in this listing of the line.'),
  ...ifHeld,
  wouldWaitFor: z.string().optional(),
});

const keptSlotsSchema = z.object({
  holder: z.string().describe('The gateway.'),
  priority: z.int(),
  user: z.string().optional().describe('Only where the queue counts users.'),
  slots: z.int(),
  running: z.int(),
  waiting: z.int().describe('The length of its local line.'),
  oldestWaitMs: z.int(),
  reportedAt: timestamp.describe('When the gateway told of its queries.'),
  ...ifHeld,
});

export type KeptSlotsView = z.output<typeof keptSlotsSchema>;
export type QueueStatus = z.output<typeof queueSchema>;
export type QueueLease = z.output<typeof queueLeaseSchema>;

export const queueRoutes = {
  listQueues: {
    method: 'GET',
    path: '/v1/queues',
    lambda: 'control',
    role: 'user',
    summary: 'Give the totals of every queue.',
    replies: { 200: z.object({ queues: z.array(queueSchema) }) },
  },
  getQueue: {
    method: 'GET',
    path: '/v1/queues/{name}',
    lambda: 'control',
    role: 'user',
    summary: 'Give the totals of one queue.',
    params,
    replies: { 200: queueSchema },
  },
  listQueueLeases: {
    method: 'GET',
    path: '/v1/queues/{name}/leases',
    lambda: 'control',
    role: 'user',
    summary:
      'List who runs, then who waits. A plain user sees only their own, so a page may be short.',
    params,
    query: z.strictObject(paging),
    replies: {
      200: z.object({
        leases: z
          .array(queueLeaseSchema)
          .describe('Of queries on kept slots, those with a job record.'),
        kept: z
          .array(keptSlotsSchema)
          .optional()
          .describe('On the first page: what gateways keep.'),
        nextCursor,
      }),
    },
  },
  pauseQueue: {
    method: 'POST',
    path: '/v1/queues/{name}/pause',
    lambda: 'control',
    role: 'admin',
    summary: 'Stop new grants. Running queries go on, and waiters keep their places.',
    params,
    body: z.strictObject({ reason: textSchema(200).optional() }),
    replies: { 200: queueSchema },
  },
  resumeQueue: {
    method: 'POST',
    path: '/v1/queues/{name}/resume',
    lambda: 'control',
    role: 'admin',
    summary: 'Let a paused queue grant again.',
    params,
    body: z.strictObject({}),
    replies: { 200: queueSchema },
  },
} as const satisfies Record<string, Route>;

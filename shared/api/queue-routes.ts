import * as z from 'zod';
import { textSchema } from '../core/schemas.ts';
import { nextCursor, paging, timestamp, waitReasonSchema } from './fields.ts';
import type { Route } from './route.ts';

const params = z.object({ name: z.string().max(64) });
const ifHeld = waitReasonSchema.partial().shape;
const weight = z.number().optional().describe('Its share of the capacity that it is directly in.');
const capacitySchema = z.object({ name: z.string(), limit: z.int(), running: z.int(), weight });

const pauseSchema = z.object({
  by: z.string(),
  at: timestamp.optional().describe('Absent if an earlier release made the pause.'),
  reason: z.string().optional(),
});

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
  pauseReason: z.string().optional().describe('What waiters are told: the first reason given.'),
  pauses: z.array(pauseSchema).optional().describe('One for each admin who has paused it.'),
  ...ifHeld,
  enforce: z.boolean(),
  perUserLimit: z.int().optional(),
  fairShare: z.boolean().optional(),
  maxQueued: z.int().optional(),
  maxQueuedPerUser: z.int().optional(),
  memoryPerSlotBytes: z.int().optional(),
  weight,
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
  memoryBytes: z.int().optional().describe('What it asked for.'),
  rule: z.string(),
  holder: z.string().optional(),
  label: z.string().optional(),
  cost: z.number().optional(),
  revoked: z.boolean().describe('Revoked or canceled, but not yet released or expired.'),
  position: z.int().optional().describe('Its place in this listing of the line.'),
  localPosition: z.int().optional().describe("Its place in its gateway's local line."),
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

const placesSchema = z
  .enum(['exact', 'estimated', 'unknown'])
  .describe(
    'How sure the positions are. Where a queue tells users apart, they assume that queries end in the order in which they began.',
  );

const limitValue = z.int().min(0).nullable();

const limitsSchema = z.object({
  limits: z
    .record(z.string(), limitValue)
    .describe('By path, such as `queues.etl.limit`. `null` means that there is none.'),
  managed: z.boolean().describe('Whether the deployment owns the configuration.'),
  author: z.string().describe('Who last changed the configuration.'),
  savedAt: timestamp,
});

const limitChangeSchema = z.strictObject({
  path: z.string().max(200),
  from: limitValue.describe('The value that the change is based on.'),
  to: limitValue,
});

export type Places = z.output<typeof placesSchema>;
export type QueueLimits = z.output<typeof limitsSchema>;
export type LimitChange = z.output<typeof limitChangeSchema>;
export type QueuePause = z.output<typeof pauseSchema>;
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
      'List who runs, then who waits, in the order in which they will run. A plain user sees only their own, so a page may be short.',
    params,
    query: z.strictObject({
      ...paging,
      state: queueLeaseSchema.shape.state.optional().describe('Only holders, or only waiters.'),
    }),
    replies: {
      200: z.object({
        leases: z
          .array(queueLeaseSchema)
          .describe('Of queries on kept slots, those with a job record.'),
        kept: z
          .array(keptSlotsSchema)
          .optional()
          .describe('On the first page: what gateways keep.'),
        places: placesSchema,
        nextCursor,
      }),
    },
  },
  getQueueLimits: {
    method: 'GET',
    path: '/v1/config/queues/{name}/limits',
    lambda: 'control',
    role: 'service',
    summary: "Give a queue's limits, and those of the capacities that it draws on.",
    params,
    replies: { 200: limitsSchema },
  },
  changeQueueLimits: {
    method: 'POST',
    path: '/v1/config/queues/{name}/limits',
    lambda: 'control',
    role: 'admin',
    summary:
      'Change some of those limits, and nothing else. If any is no longer at its `from`, none changes.',
    params,
    body: z.strictObject({ changes: z.array(limitChangeSchema).min(1).max(16) }),
    replies: { 200: limitsSchema.extend({ warnings: z.array(z.string()) }) },
  },
  pauseQueue: {
    method: 'POST',
    path: '/v1/queues/{name}/pause',
    lambda: 'control',
    role: 'admin',
    summary:
      'Stop new grants. Running queries go on, and waiters keep their places. The pauses of other admins stand.',
    params,
    body: z.strictObject({ reason: textSchema(200).optional() }),
    replies: { 200: queueSchema },
  },
  resumeQueue: {
    method: 'POST',
    path: '/v1/queues/{name}/resume',
    lambda: 'control',
    role: 'admin',
    summary: 'Let a paused queue grant again, whoever paused it.',
    params,
    body: z.strictObject({}),
    replies: { 200: queueSchema },
  },
} as const satisfies Record<string, Route>;

import * as z from 'zod';
import { groupsSchema, nameSchema } from '../core/schemas.ts';

/** A write to a gate is charged by the whole item, so a gate with more slots would be slow. */
export const maxSlotsInGate = 200;

const maxQueues = 1000;
/** Each is named in the condition of a write to their gate, which DynamoDB limits to 4 KB. */
export const maxQueuesInGate = 32;
export const maxQueuedForOneUser = 1000;
const maxSeconds = 30 * 86_400;
const count = z.int().min(0).max(1_000_000);

const lookahead = z
  .int()
  .min(0)
  .max(100)
  .optional()
  .describe('How many waiters the gate itself holds. Policy cannot reorder those.');

const queueSchema = z.strictObject({
  limit: count.describe('How many slots it has. A query takes one, unless it is wide.'),
  queueTimeoutSeconds: z.number().min(0).max(maxSeconds).optional(),
  memoryLimitBytes: z.int().min(0).optional().describe('For each query. 0 means no limit.'),
  direct: z
    .union([z.boolean(), groupsSchema], 'must be true, false or a list of groups')
    .optional()
    .describe('Who may ask for this queue by name: anyone, or the members of these groups.'),
  maxQueued: count.optional(),
  maxQueuedPerUser: z.int().min(1).max(maxQueuedForOneUser).optional(),
  memoryPerSlotBytes: z
    .int()
    .min(1)
    .optional()
    .describe("A request's `memoryBytes` takes a slot for each."),
  maxRunSeconds: z.number().min(1).max(maxSeconds).optional(),
  perUserLimit: count.min(1).optional(),
  fairShare: z.boolean().optional(),
  enforce: z
    .boolean()
    .optional()
    .describe('If false, all is granted, and what would wait is noted.'),
  lookahead,
});

export type QueueSettings = z.output<typeof queueSchema>;

const builtIn = (limit: number, queueTimeoutSeconds: number) =>
  queueSchema
    .extend({
      limit: queueSchema.shape.limit.default(limit),
      queueTimeoutSeconds: queueSchema.shape.queueTimeoutSeconds.default(queueTimeoutSeconds),
    })
    .prefault({});

/** Dremio's four queues, with its defaults. */
const builtInSchema = z.object({
  SMALL: builtIn(100, 300),
  LARGE: builtIn(10, 300),
  REFLECTION_SMALL: builtIn(10, 86_400),
  REFLECTION_LARGE: builtIn(1, 86_400),
});

export const builtInQueues = Object.keys(builtInSchema.shape);

export const queuesSchema = builtInSchema
  .catchall(queueSchema)
  .refine(
    (queues) => Object.keys(queues).length <= maxQueues + builtInQueues.length,
    `at most ${maxQueues} of your own`,
  );

export const capacitySchema = z.strictObject({
  limit: z.int().min(0).max(maxSlotsInGate).describe('How many slots its queues share.'),
  shares: z
    .record(nameSchema, z.number().positive())
    .refine((shares) => Object.keys(shares).length > 0, 'name at least one queue')
    .describe('A weight for each of its queues, and for each capacity inside it.'),
  lookahead,
});

export type CapacitySettings = z.output<typeof capacitySchema>;

import * as z from 'zod';
import { documentSchema } from '../config/config.ts';
import { groupsSchema, idSchema, nameSchema, textSchema, userSchema } from '../core/schemas.ts';
import { heldBySchema, waitReasonSchema } from './fields.ts';
import { outcomes } from './job-states.ts';
import { leaseRoutes } from './lease-routes.ts';
import { logBatchSchema } from './log-batch.ts';
import type { Route } from './route.ts';

export const maxClasses = 500;
/** In one class. A queue that is not enforced has this many slots. */
export const maxKeptSlots = 2000;
export const maxAsks = 200;
export const maxOpenJobs = 500;
export const maxJobsInSync = 25;
/** For how long a gateway may keep a slot that others wait for. A query that lasts so long gets a record. */
export const stintMs = 1000;

const count = z.int().min(0).max(1e9);
const ms = z.int().min(0).max(1e14);
const time = ms.describe("In ms since the epoch, by Sluice's clock.");
const slot = z.int().min(0).describe('A number that this gateway uses for one slot, ever.');
const priority = z.int().min(-999).max(999);
const ask = z.strictObject({
  slot,
  arrivedAt: time,
  isPlaced: z
    .boolean()
    .optional()
    .describe('Set if Sluice need not look for it or renew it this time.'),
});

/** What a gateway tells others of one class, for totals, listings and its part of the slots. */
const classLoadSchema = z.strictObject({
  queue: nameSchema,
  priority,
  user: userSchema.optional().describe('Only where the queue counts users.'),
  running: count,
  waiting: count.describe('The length of its local line.'),
  oldestWaitMs: ms,
  meanRunMs: z
    .number()
    .min(0)
    .max(1e9)
    // It is stored, and DynamoDB cannot hold every small fraction.
    .overwrite((ms) => Math.round(ms * 100) / 100)
    .describe('With each run counted as at most a second.'),
  jobIds: z.array(idSchema).max(maxOpenJobs).describe('Its queries that have an open job record.'),
});

const classSchema = classLoadSchema.extend({
  held: z.array(slot).max(maxKeptSlots).describe('Its slots. Any that is left out is given back.'),
  asks: z.array(ask).max(maxAsks).describe('Slots that it waits in line for.'),
  spares: z.array(slot).max(maxAsks).describe('Slots that it takes only if they are free now.'),
  withdrawn: z.array(ask).max(maxAsks).describe('Asks that it has dropped since its last reply.'),
  timedOut: count.describe('How many waiters have timed out since its last report.'),
  longestWaitMs: ms.describe('Of the queries that it has started since its last report.'),
});

const slotsSchema = z.strictObject({
  call: z.int().min(0).describe('Rises with each call.'),
  nextSlot: slot.describe('Above every slot number so far. Later ones are left alone.'),
  revision: z.int().min(0).optional().describe('Of the rules that it has.'),
  ttlSeconds: z.number().min(2).max(30).describe('How long its slots live without a call.'),
  report: z.boolean().describe('Whether to store its load. Once a second is enough.'),
  classes: z.array(classSchema).max(maxClasses),
  heard: z.array(idSchema).max(maxOpenJobs).describe('The job ids of the last `stopped`.'),
});

const endingSchema = z.strictObject({
  at: time,
  code: z.enum([
    'released',
    'lease-expired',
    'queue-timeout',
    'runtime-exceeded',
    'revoked',
    'queue-full',
    'rejected-by-rule',
  ]),
  outcome: z.enum(outcomes).optional(),
  error: z.string().optional(),
});

const jobSchema = z.strictObject({
  jobId: idSchema,
  request: leaseRoutes.allocate.body,
  queue: z.union([nameSchema, z.literal('')]).describe('Empty if a rule rejected it.'),
  rule: textSchema(200),
  priority,
  createdAt: time,
  grantedAt: time.optional(),
  heldBy: heldBySchema.extend({ name: nameSchema }).optional().describe('If it had to wait.'),
  slot: slot.optional().describe('The slot that it runs on, which no later query may use.'),
  ending: endingSchema.optional(),
  isStored: z.boolean().describe('Whether an earlier call has made its record.'),
});

const syncRequestSchema = z.strictObject({
  gateway: idSchema.min(16).describe('Random, and new for each process.'),
  holder: textSchema(256).describe('Names the gateway in listings.'),
  slots: slotsSchema.optional(),
  jobs: z.array(jobSchema).max(maxJobsInSync).default([]).describe('Records to make or update.'),
  log: logBatchSchema.optional().describe('Finished queries, for the query log.'),
});

export const rulesSchema = z.object({
  revision: z.int(),
  config: documentSchema,
  shut: z.array(z.string()).describe('The queues that are paused, or have no slots.'),
  caller: z.object({ user: userSchema, groups: groupsSchema }),
});

const standingSchema = z.object({
  held: z
    .array(z.object({ slot, lifeMs: z.int().describe('From when the call was sent.') }))
    .describe('Its slots, and the asks and spares that have become slots.'),
  mayStart: z.boolean().describe('If not, it must give each slot back, and start nothing on it.'),
  free: z.int().describe('How many more slots it could have at once.'),
  othersWaiting: z.int().describe('How many of its idle slots others could use.'),
  owed: z.int().describe('How many slots it must give back, once it has had each for a second.'),
  owedNow: z.int().describe('How many of those it must give back with no such delay.'),
  share: z.int().optional().describe('Its part of the slots, if only like classes want them.'),
  queuedElsewhere: z.int().describe("The queue's other waiters, for `maxQueued`."),
  userQueuedElsewhere: z.int().describe("Its user's waiters in other local lines."),
  ...waitReasonSchema.shape,
});

const syncReplySchema = z.object({
  now: time,
  rules: rulesSchema.optional().describe('Present if `revision` was not the latest.'),
  classes: z.array(standingSchema).describe('In the order of the request.'),
  stopped: z
    .array(z.object({ jobId: z.string(), code: z.string(), detail: z.string() }))
    .describe('Its queries that were revoked or released by someone else.'),
  minGapMs: z.int().describe('How long it must leave between calls, to stay in the rate limit.'),
});

export type SyncRequest = z.output<typeof syncRequestSchema>;
export type SyncInput = z.input<typeof syncRequestSchema>;
export type SyncReply = z.output<typeof syncReplySchema>;
export type SlotsRequest = z.output<typeof slotsSchema>;
export type ClassRequest = z.output<typeof classSchema>;
export type ClassLoad = z.output<typeof classLoadSchema>;
export type ClassStanding = z.output<typeof standingSchema>;
export type Ask = z.output<typeof ask>;
export type KeptJob = z.output<typeof jobSchema>;
export type KeptJobInput = z.input<typeof jobSchema>;
export type Rules = z.output<typeof rulesSchema>;

export const syncRoutes = {
  sync: {
    method: 'POST',
    path: '/v1/sync',
    lambda: 'sync',
    role: 'service',
    summary:
      "Take, renew and give back a gateway's kept slots, or store its queries. It is for the SDK.",
    body: syncRequestSchema,
    replies: { 200: syncReplySchema },
  },
} as const satisfies Record<string, Route>;

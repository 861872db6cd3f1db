import * as z from 'zod';
import { idSchema, textSchema, userSchema, workloadClassSchema } from '../core/schemas.ts';
import { bundleRoutes } from './bundle-routes.ts';
import { dateOrTime, flag, heldBySchema, nextCursor, paging, timestamp } from './fields.ts';
import { jobStates } from './job-states.ts';
import { profileRoutes } from './profile-routes.ts';
import type { Route } from './route.ts';

const state = z.enum(jobStates);

/** What a lease was routed by. */
const routed = {
  rule: z.string().optional(),
  direct: z.boolean().optional().describe('True if the request named its queue.'),
  cost: z.number().optional(),
  expectedSeconds: z.number().optional(),
  slots: z.int().optional().describe('Absent for one.'),
  memoryBytes: z.int().optional(),
  workloadClass: workloadClassSchema.optional(),
  queryType: z.string().optional(),
  source: z.string().optional(),
  tag: z.string().optional(),
  tags: z.array(z.string()).optional(),
  label: z.string().optional(),
  engine: z.string().optional(),
};

const attemptView = z.object({
  attempt: z.int(),
  state,
  createdAt: timestamp,
  startedAt: timestamp.optional().describe('When it got its slot, or its engine began it.'),
  endedAt: timestamp.optional(),
  waitMs: z
    .number()
    .optional()
    .describe("Time in the queue, so far. Without a lease, in the engine's own queue."),
  heldBy: heldBySchema
    .optional()
    .describe(
      'The limit that held it. Of several, a pause comes first, then a cap. Absent if it did not wait, or if this is not known.',
    ),
  limitsChanged: z
    .boolean()
    .optional()
    .describe(
      'True if a pause or a change of limits may have held it besides. Absent if that is not known.',
    ),
  runMs: z.number().optional().describe('Time running, so far.'),
  endCode: z
    .string()
    .optional()
    .describe(
      "How its lease ended, or `abandoned` if it had none and its engine's reports ceased.",
    ),
  error: z.string().optional(),
  errorCut: z.boolean().optional().describe('True if `error` lacks some or all of what was sent.'),
  leaseId: z.string().optional().describe('Absent if it was never routed to a queue.'),
  queue: z.string().optional(),
  capacity: z.string().optional(),
  ...routed,
  priority: z.number().optional(),
  memoryLimitBytes: z.number().optional(),
  wouldWaitFor: z.string().optional().describe('The limit that an enforced queue would have hit.'),
  holder: z.string().optional(),
  reported: z.boolean().describe('Whether its engine has sent a profile part or logs.'),
});

const jobSummary = z.object({
  jobId: z.string(),
  user: z.string(),
  state: state.describe('The state of its last attempt.'),
  queue: z
    .string()
    .optional()
    .describe(
      "The queue of its first lease, which the next fields describe too, or else the engine's own.",
    ),
  ...routed,
  externalId: z.string().optional(),
  sql: z
    .string()
    .optional()
    .describe('Credentials are masked. A list has the first 500 characters.'),
  sqlCut: z.boolean().optional().describe('True if `sql` is only the start of the statement.'),
  createdAt: timestamp,
  endedAt: timestamp.optional(),
  waitMs: z.number().describe('Time in queues, over all attempts.'),
  runMs: z.number().describe('Time running, over all attempts.'),
  attemptCount: z.int(),
  failedAttempts: z.int().describe('How many of them failed.'),
});

const jobView = jobSummary.extend({
  metadata: z.record(z.string(), z.unknown()).optional(),
  attempts: z.array(attemptView),
});

const jobQuery = z.strictObject({
  search: textSchema(256)
    .min(1)
    .optional()
    .describe('Part of its SQL, id, external id, user, label, source or tags, in any case.'),
  jobId: idSchema.optional(),
  user: userSchema.optional().describe('A plain user only ever sees its own jobs.'),
  queue: textSchema(64).min(1).optional(),
  state: state.optional().describe('That of its last attempt.'),
  anyAttempt: flag.describe('Lets any attempt match `state`, so that `failed` finds retried jobs.'),
  externalId: textSchema(1024).min(1).optional(),
  since: dateOrTime.optional().describe('Created at or after this time.'),
  until: dateOrTime.optional().describe('Created before this time.'),
  whileWaiting: idSchema
    .optional()
    .describe("A job's id. It lists those that held the slots which that job was waiting for."),
  attempt: z.coerce
    .number<number>()
    .int()
    .min(0)
    .max(999)
    .optional()
    .describe('With `whileWaiting`, whose wait. By default the last.'),
  ...paging,
});

const jobPage = z.object({
  jobs: z.array(jobSummary),
  nextCursor,
  searchedTo: timestamp.optional().describe('With `nextCursor`: no older job has been looked at.'),
  partlySearched: z
    .int()
    .optional()
    .describe('How many jobs `search` passed over whose SQL was too long to be kept whole.'),
});

export type AttemptView = z.output<typeof attemptView>;
export type JobPage = z.output<typeof jobPage>;
export type JobQuery = z.output<typeof jobQuery>;
export type JobSummary = z.output<typeof jobSummary>;
export type JobView = z.output<typeof jobView>;

export const jobRoutes = {
  listJobs: {
    method: 'GET',
    path: '/v1/jobs',
    lambda: 'jobs',
    role: 'user',
    summary: 'List jobs, newest first. A filtered page may be short and still have a `nextCursor`.',
    query: jobQuery,
    replies: { 200: jobPage },
  },
  getJob: {
    method: 'GET',
    path: '/v1/jobs/{jobId}',
    lambda: 'jobs',
    role: 'user',
    summary: 'Show a job with its attempts.',
    params: z.object({ jobId: idSchema }),
    replies: { 200: jobView },
  },
  ...profileRoutes,
  ...bundleRoutes,
} as const satisfies Record<string, Route>;

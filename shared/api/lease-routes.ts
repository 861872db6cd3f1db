import * as z from 'zod';
import { attemptSchema, idSchema, textSchema, workloadClassSchema } from '../core/schemas.ts';
import { maxSlotsInLease, onBehalfOf, waitReasonSchema, waitSeconds } from './fields.ts';
import { outcomes } from './job-states.ts';
import type { Route } from './route.ts';

export const maxLeasesInRenewal = 1000;
const maxMetadataLength = 8192;

const cost = z.number().min(0);
const leaseId = z.string().max(400);
const params = z.object({ leaseId });

const metadata = z
  .record(z.string(), z.unknown())
  .refine((value) => !isDeeperThan(value, 16), { error: 'nests more than 16 deep', abort: true })
  .refine(
    (value) => JSON.stringify(value).length <= maxMetadataLength,
    `is more than ${maxMetadataLength} characters as JSON`,
  );

const leaseRequestSchema = z
  .strictObject({
    cost: cost.optional().describe("The planner's cost, if there is one."),
    plan: z
      .strictObject({ operators: z.array(z.strictObject({ cost })).min(1).max(100_000) })
      .optional()
      .describe('Operator costs to add up, in place of `cost`.'),
    expectedSeconds: z
      .number()
      .min(0)
      .optional()
      .describe('How long it is likely to run. With neither this nor a cost, it is small.'),
    jobId: idSchema.optional().describe('Send one, so that a retry means the same lease.'),
    attempt: attemptSchema.default(0),
    holder: textSchema(256).optional().describe('Who runs it. Another holder of the job gets 409.'),
    workloadClass: workloadClassSchema.default('GENERAL'),
    queryType: textSchema(256).optional(),
    source: textSchema(256).optional().describe('The client program, such as `dbt`.'),
    tag: textSchema(256).optional(),
    tags: z
      .array(textSchema(256))
      .max(32)
      .optional()
      .describe('More tags. Rules see them with `tag`.'),
    label: textSchema(256).optional(),
    engine: textSchema(256).optional(),
    queue: textSchema(64).optional().describe('Asks for a queue by name, if it has `direct`.'),
    sql: z.string().optional().describe('For the history, which keeps 32,000 characters.'),
    externalId: textSchema(256).optional(),
    metadata: metadata.optional(),
    slots: z
      .int()
      .min(1)
      .max(maxSlotsInLease)
      .optional()
      .describe('How many it takes, all or none. The default is 1.'),
    memoryBytes: z
      .int()
      .min(0)
      .optional()
      .describe("What it needs. It takes a slot for each of its queue's `memoryPerSlotBytes`."),
    maxMemoryBytes: z.int().min(0).optional().describe("The query's own ceiling. 0 means none."),
    ttlSeconds: z.number().min(2).max(3600).default(30).describe('Life without a renewal.'),
    waitSeconds,
    queueTimeoutSeconds: z
      .number()
      .min(0)
      .max(30 * 86_400)
      .optional()
      .describe('Give up sooner than the queue would. 0 tries once.'),
    ...onBehalfOf,
  })
  .refine(({ cost, plan }) => cost === undefined || plan === undefined, {
    path: ['cost'],
    error: 'send either cost or plan, not both',
  });

export type LeaseRequest = z.output<typeof leaseRequestSchema>;

const lease = {
  leaseId,
  jobId: z.string(),
  attempt: z.int(),
  queue: z.string(),
  rule: z.string(),
  priority: z.int(),
  slots: z.int(),
  memoryLimitBytes: z.int().nullable().describe('`null` if nothing limits it.'),
  expiresInMs: z.int().describe('From when the reply left. Renew well before then.'),
  heldMs: z.int().describe('The lease lasts until at least: time sent + `heldMs` + `expiresInMs`.'),
};

const grantedSchema = z.object({
  state: z.literal('granted'),
  ...lease,
  wouldWaitFor: z.string().optional().describe('Where nothing is enforced: what would hold it.'),
});

const queuedSchema = z.object({
  state: z.literal('queued'),
  ...lease,
  position: z.int().describe('From 1. An estimate far back.'),
  ...waitReasonSchema.shape,
  retryAfterMs: z.int().describe('When to renew it, to keep its place and learn of its grant.'),
  wakeKey: z.string().describe('If a release lists this under `granted`, the lease holds a slot.'),
});

const endedSchema = z.object({ leaseId, status: z.int(), code: z.string(), detail: z.string() });

const releasedSchema = z.object({
  state: z.literal('released'),
  leaseId,
  granted: z
    .array(z.object({ wakeKey: z.string(), expiresInMs: z.int() }))
    .describe('The latest leases to hold a slot, by the `wakeKey` that each was last told.'),
});

export type GrantedLease = z.output<typeof grantedSchema>;
export type QueuedLease = z.output<typeof queuedSchema>;
export type Lease = GrantedLease | QueuedLease;
export type EndedLease = z.output<typeof endedSchema>;
export type ReleasedLease = z.output<typeof releasedSchema>;

const releaseRequestSchema = z.strictObject({
  outcome: z.enum(outcomes).optional(),
  error: z.string().optional().describe('For the history, which keeps 2,000 characters.'),
  runMs: z.int().min(0).optional().describe('How long it ran, if a `wakeKey` told of its grant.'),
  runtimeExceeded: z.boolean().optional().describe('It was stopped for `maxRunSeconds`.'),
});

export type ReleaseRequest = z.output<typeof releaseRequestSchema>;

const ifWaiting = z
  .boolean()
  .default(false)
  .describe('Refuse with `412 lease-granted`, and change nothing, if it has got its slot.');
const revokedSchema = z.object({ state: z.literal('revoked'), leaseId });

const grantedOrQueued = { 200: grantedSchema, 202: queuedSchema };

export const leaseRoutes = {
  allocate: {
    method: 'POST',
    path: '/v1/leases',
    lambda: 'allocate',
    role: 'user',
    summary:
      'Ask for a slot, or several. The same `jobId` and `attempt` always mean the same lease.',
    body: leaseRequestSchema,
    replies: grantedOrQueued,
  },
  renew: {
    method: 'POST',
    path: '/v1/leases/{leaseId}/renew',
    lambda: 'renew',
    role: 'user',
    summary: 'Keep a lease alive, granted or queued, and wait for its grant if it is queued.',
    params,
    body: z.strictObject({ waitSeconds }),
    replies: grantedOrQueued,
  },
  renewMany: {
    method: 'POST',
    path: '/v1/leases/renew',
    lambda: 'renew',
    role: 'user',
    summary: 'Renew many leases. It returns once a queued one is granted, or any has ended.',
    body: z.strictObject({ leaseIds: z.array(leaseId).max(maxLeasesInRenewal), waitSeconds }),
    replies: {
      200: z.object({ leases: z.array(z.union([grantedSchema, queuedSchema, endedSchema])) }),
    },
  },
  release: {
    method: 'POST',
    path: '/v1/leases/{leaseId}/release',
    lambda: 'release',
    role: 'user',
    summary: 'Give the slot back, or stop waiting for one, and record how the query ended.',
    params,
    body: releaseRequestSchema,
    replies: { 200: releasedSchema },
  },
  deleteLease: {
    method: 'DELETE',
    path: '/v1/leases/{leaseId}',
    lambda: 'release',
    role: 'user',
    summary: 'Release a lease, with no outcome.',
    params,
    replies: { 200: releasedSchema },
  },
  getLease: {
    method: 'GET',
    path: '/v1/leases/{leaseId}',
    lambda: 'control',
    role: 'user',
    summary: 'Look at a lease, and change nothing. Start work only on a grant from a renewal.',
    params,
    replies: { 200: z.union([grantedSchema, queuedSchema]) },
  },
  revoke: {
    method: 'POST',
    path: '/v1/leases/{leaseId}/revoke',
    lambda: 'control',
    role: 'admin',
    summary: 'End a lease at its next renewal. Its slot stays taken until release or expiry.',
    params,
    body: z.strictObject({
      reason: textSchema(500).optional(),
      force: z
        .boolean()
        .default(false)
        .describe('Free the slot now, though its query may run on. `ifWaiting` overrides it.'),
      ifWaiting,
    }),
    replies: { 200: revokedSchema },
  },
  cancel: {
    method: 'POST',
    path: '/v1/leases/{leaseId}/cancel',
    lambda: 'control',
    role: 'user',
    summary:
      'Revoke your own lease, from outside the program that holds it. Its slot stays taken until that has stopped the query.',
    params,
    body: z.strictObject({ ifWaiting }),
    replies: { 200: revokedSchema },
  },
  explain: {
    method: 'POST',
    path: '/v1/routing/explain',
    lambda: 'control',
    role: 'user',
    summary: 'Say which queue and rule a request would get, and why.',
    body: leaseRequestSchema,
    replies: {
      200: z.object({
        queue: z.string().nullable().describe('`null` if the request would be rejected.'),
        rule: z.string(),
        priority: z.int(),
        slots: z.int(),
        reject: z.string().optional().describe("The rejecting rule's message."),
        memoryLimitBytes: z.int().nullable(),
        why: z.string(),
        skipped: z.array(z.object({ rule: z.string(), why: z.string() })),
      }),
    },
  },
} as const satisfies Record<string, Route>;

function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => isDeeperThan(child, depth - 1));
}

import * as z from 'zod';
import { roleGroups } from '../core/caller.ts';

/** What a deployment fixes for its functions. What admins change live is the configuration. */
export const settingsSchema = z.object({
  /** The deployment's name, in metrics and support bundles. */
  deployment: z.string().default('local'),
  tableName: z.string(),
  bucketName: z.string(),
  /** How long jobs and their profiles are kept. */
  retentionDays: z.number().positive().default(30),
  /**
   * How many waiters at the front of a queue, or at one slot of a pool, have their calls held open.
   * Each held call keeps a Lambda running. The rest are told when to come back.
   */
  heldWaiters: z.int().min(0).default(64),
  /**
   * Whether calls that wait for an engine are held open at all. Any number of slots may launch at
   * once, so where each held call takes one of a fixed number of Lambdas, none is.
   */
  holdsLaunches: z.boolean().default(true),
  /** The rate limit of the `sync` route. Gateways are told to pace their calls to fit it. */
  syncsPerSecond: z.number().positive().default(500),
  /** Groups by user name (for IAM, by the ARN of the role or user), besides any in a token. */
  principals: z.record(z.string(), z.array(z.string())).default({}),
  /** A JSON file with more of them, since Lambda's environment holds only 4 KB. */
  principalsFile: z.string().optional(),
  /** The claims of a JWT that hold the user's name and groups. */
  userClaim: z.string().default('sub'),
  groupsClaim: z.string().default('groups'),
  /** The groups in a token that carry each role. */
  adminGroups: z.array(z.string()).default([roleGroups.admin]),
  serviceGroups: z.array(z.string()).default([roleGroups.service]),
});

export type Settings = z.output<typeof settingsSchema>;

/** The environment variable in which the stack hands a function its settings, as JSON. */
export const settingsVariable = 'SLUICE_SETTINGS';

export const metricNamespace = 'Sluice';

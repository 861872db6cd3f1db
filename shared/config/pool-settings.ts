import * as z from 'zod';
import { userSchema } from '../core/schemas.ts';

export const maxPoolSize = 32;

/** Sessions are entries on their slot, and a write to a slot is charged by the whole item. */
const maxSessionsPerEngine = 1000;

/** The one normaliser for subdomains, pool names and hosts. Its rule is Kyuubi's. */
const normalName = (maxLength: number) =>
  z
    .string()
    .toLowerCase()
    .normalize()
    .max(maxLength)
    .regex(
      /^(?!\.\.?$)[ -.0-~\u00a0-\ud7ff\uf900-\uffef]+$/,
      'must not be empty, `.` or `..`, or hold a `/`, a control character or an emoji',
    );

export const subdomainSchema = normalName(256);

/** Short enough that the name of each of its slots is a subdomain. */
export const poolNameSchema = normalName(250);

export const inAnyCase = <const Names extends readonly string[]>(names: Names) =>
  z.string().toUpperCase().pipe(z.enum(names));

export const policySchema = inAnyCase(['RANDOM', 'POLLING', 'ADAPTIVE']);

export const targetSessionsSchema = z
  .int()
  .min(1)
  .max(maxSessionsPerEngine)
  .describe('How many sessions ADAPTIVE gives each engine before it starts another.');

const perUser = {
  size: z.int().describe('How many slots a pool has. Under 1 means no pool.'),
  name: poolNameSchema,
  policy: policySchema,
  targetSessions: targetSessionsSchema,
  ignoreSubdomain: z.boolean().describe('Whether a pool wins over a subdomain that is asked for.'),
  maxEnginesPerUser: z.int().min(0).max(2000).describe('Counts each engine that a user launched.'),
};

const maxSeconds = 365 * 86_400;
const seconds = z.number().min(1).max(maxSeconds);
const secondsOrNever = z.number().min(0).max(maxSeconds).describe('0 means never.');

/** The `pools` section of the configuration. */
export const poolSettingsSchema = z.strictObject({
  size: perUser.size.default(0),
  sizeThreshold: z.int().min(1).max(maxPoolSize).default(9).describe('No pool is larger.'),
  name: perUser.name.default('engine-pool'),
  policy: perUser.policy.default('RANDOM'),
  targetSessions: perUser.targetSessions.default(4),
  ignoreSubdomain: perUser.ignoreSubdomain.default(false),
  maxEnginesPerUser: perUser.maxEnginesPerUser.default(20),
  maxSessionsPerEngine: z.int().min(1).max(maxSessionsPerEngine).default(500),
  launchTimeoutSeconds: seconds.default(180),
  maxLaunchSeconds: seconds
    .optional()
    .describe('How far heartbeats may extend a launch. The default is three launch timeouts.'),
  heartbeatTimeoutSeconds: seconds.default(30),
  sessionTtlSeconds: seconds.default(60),
  idleTimeoutSeconds: secondsOrNever.default(1800),
  maxLifetimeSeconds: secondsOrNever.default(0),
  drainTimeoutSeconds: seconds.default(1800),
  users: z.record(userSchema, z.strictObject(perUser).partial()).default({}),
});

export type PoolSettings = z.output<typeof poolSettingsSchema>;

/** The settings with a user's own laid over them. */
export function poolSettingsFor(settings: PoolSettings, user: string): PoolSettings {
  return Object.hasOwn(settings.users, user) ? { ...settings, ...settings.users[user] } : settings;
}

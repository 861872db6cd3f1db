import * as z from 'zod';
import {
  inAnyCase,
  policySchema,
  poolNameSchema,
  subdomainSchema,
  targetSessionsSchema,
} from '../config/pool-settings.ts';
import { idSchema, nameSchema, textSchema, userSchema } from '../core/schemas.ts';

const shareLevels = ['CONNECTION', 'USER', 'GROUP', 'SERVER', 'SERVER_LOCAL'] as const;
const engineStates = ['launching', 'ready', 'draining'] as const;
const engineTypeSchema = nameSchema.toUpperCase();
const groupSchema = textSchema(256).min(1);

export type ShareLevel = (typeof shareLevels)[number];
export type EngineState = (typeof engineStates)[number];

/** What a caller says about the engine that it wants. What it leaves out, the settings decide. */
export const engineRequestSchema = z.strictObject({
  shareLevel: inAnyCase(shareLevels)
    .default('USER')
    .describe('Who shares the engine. SERVER and SERVER_LOCAL are for services.'),
  engineType: engineTypeSchema.default('SPARK_SQL').describe('Each type has pools of its own.'),
  group: groupSchema.optional().describe("At GROUP: which of the user's groups, if not the first."),
  host: subdomainSchema.optional().describe('At SERVER_LOCAL: the host that the engine serves.'),
  poolSize: z.int().optional().describe('Under 1 means no pool. The threshold caps it.'),
  poolName: poolNameSchema.optional(),
  policy: policySchema.optional().describe('RANDOM, POLLING or ADAPTIVE.'),
  targetSessions: targetSessionsSchema.optional(),
  subdomain: subdomainSchema.optional().describe('Pins a slot of the pool, or bypasses the pool.'),
  sessionId: idSchema.optional().describe('Makes a repeat return the same choice.'),
  launchedEngineId: idSchema
    .optional()
    .describe('The engine that this session has started: wait for it, instead of `launch` again.'),
});

export type EngineRequest = z.output<typeof engineRequestSchema>;

const choice = {
  sessionId: z.string(),
  subdomain: z.string(),
  poolSize: z.int().describe('The size in force. 0 means no pool.'),
};

const lastError = z.string().optional().describe("Why this slot's last launch or engine failed.");
const sessionLife = z.int().describe('How long the session lives without a renewal.');
const heartbeatWithinMs = z.int().describe('Unless it calls in this time, it may be replaced.');

export const connectSchema = z.object({
  action: z.literal('connect'),
  ...choice,
  engineId: z.string(),
  endpoint: z.string(),
  attributes: z.record(z.string(), z.string()),
  expiresInMs: sessionLife,
});

export const launchSchema = z.object({
  action: z.literal('launch'),
  ...choice,
  engineId: z.string(),
  engineToken: z.string().describe("A secret that authorises the engine's own routes."),
  engineName: z.string().describe('A name for the cluster manager to show.'),
  shareLevel: z.enum(shareLevels),
  engineType: z.string(),
  tenant: z.string().describe('The user or group that the engine serves, or `server`.'),
  expiresInMs: z.int().describe('How long the lock lasts without a heartbeat.'),
  lastError,
});

export const waitSchema = z.object({
  action: z.literal('wait'),
  ...choice,
  reason: z.enum(['launching', 'backoff', 'full', 'draining']),
  retryAfterMs: z.int(),
  lastError,
});

export type Acquired = z.output<typeof connectSchema | typeof launchSchema | typeof waitSchema>;

export const registrationSchema = z.strictObject({
  endpoint: textSchema(1024).min(1).describe('Where sessions connect. Sluice never calls it.'),
  attributes: z
    .record(textSchema(128).min(1), textSchema(2048))
    .refine((all) => JSON.stringify(all).length <= 4096, 'at most 4096 characters, as JSON')
    .default({}),
});

export type Registration = z.output<typeof registrationSchema>;

export const directionSchema = z.object({
  directive: z.enum(['run', 'drain', 'stop']),
  sessions: z.int().describe('How many sessions the engine has.'),
  expiresInMs: heartbeatWithinMs,
});

export type Direction = z.output<typeof directionSchema>;

export const sessionSchema = z.object({
  engineId: z.string(),
  sessionId: z.string(),
  engineState: z.enum(engineStates).describe('If `draining`, finish and acquire again.'),
  expiresInMs: sessionLife,
});

export type Session = z.output<typeof sessionSchema>;

export const engineFilterSchema = z.strictObject({
  engineId: idSchema.optional().describe('Only this engine, even if it is silent or has gone.'),
  user: userSchema.optional().describe("Only this user's own engines."),
  group: groupSchema.optional().describe("Only this group's engines."),
  shareLevel: inAnyCase(shareLevels).optional(),
  engineType: engineTypeSchema.optional(),
  subdomain: subdomainSchema.optional(),
  state: z.enum([...engineStates, 'silent', 'gone']).optional(),
});

export type EngineFilter = z.output<typeof engineFilterSchema>;

export const engineViewSchema = z.object({
  engineId: z.string(),
  engineName: z.string(),
  state: z.enum(engineStates),
  shareLevel: z.enum(shareLevels),
  engineType: z.string(),
  tenant: z.string(),
  host: z.string().optional(),
  subdomain: z.string(),
  user: z.string().describe('Who launched it, and so whose cap it counts against.'),
  endpoint: z.string().optional(),
  attributes: z.record(z.string(), z.string()),
  sessions: z.int().describe('Its load. While it launches, the sessions that wait for it.'),
  ageMs: z.int(),
  startupMs: z.int().optional().describe('From the lock to the registration.'),
  idleMs: z.int().optional(),
  drainEndsInMs: z.int().optional(),
  lock: z
    .object({ owner: z.string(), sessionId: z.string(), expiresInMs: z.int() })
    .optional()
    .describe("Who holds the slot's lock, while it launches."),
  waitingFor: z.string().optional().describe('Why its launcher does not find it ready yet.'),
  managed: z.literal(true).optional().describe('A launcher starts and stops it.'),
  warm: z.literal(true).optional().describe('It is kept running while it is idle.'),
  lastError,
});

export type EngineView = z.output<typeof engineViewSchema>;

const endCauses = [
  'launch-failed',
  'crashed',
  'unreachable',
  'heartbeat-timeout',
  'replaced',
  'drain-timeout',
  'unused',
  'stopped',
  'admin',
] as const;

export type EndCause = (typeof endCauses)[number];

const engineNamesSchema = engineViewSchema.pick({
  engineId: true,
  shareLevel: true,
  engineType: true,
  tenant: true,
  host: true,
  subdomain: true,
  user: true,
});

export const silentEngineSchema = engineNamesSchema.extend({
  state: z.literal('silent'),
  ageMs: z.int(),
  overdueMs: z.int().describe('How long ago its heartbeat was due.'),
});

export type SilentEngine = z.output<typeof silentEngineSchema>;

export const goneEngineSchema = engineNamesSchema.extend({
  state: z.literal('gone'),
  cause: z.enum(endCauses),
  error: z.string().optional(),
  output: z.string().optional().describe('The end of what it wrote, if it failed.'),
  livedMs: z.int(),
  goneMs: z.int().describe('How long ago it went.'),
  nextTryInMs: z.int().optional().describe('Until its slot may launch again, after a failure.'),
});

export type GoneEngine = z.output<typeof goneEngineSchema>;

export type ListedEngine = EngineView | SilentEngine | GoneEngine;

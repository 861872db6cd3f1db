import * as z from 'zod';
import { idSchema, userSchema } from '../core/schemas.ts';
import { flag, nextCursor, onBehalfOf, paging, waitSeconds } from './fields.ts';
import {
  connectSchema,
  directionSchema,
  engineFilterSchema,
  engineRequestSchema,
  engineViewSchema,
  goneEngineSchema,
  launchSchema,
  registrationSchema,
  sessionSchema,
  silentEngineSchema,
  waitSchema,
} from './pool-schemas.ts';
import type { Route } from './route.ts';

const engine = z.object({ engineId: idSchema });
const session = engine.extend({ sessionId: idSchema });
const sessionOwner = z.strictObject({
  user: userSchema.optional().describe('Services only: whose session, if users share its id.'),
});
const engineToken = z.string().min(1).max(256).describe('From the `launch` reply.');
const error = z.string().optional().describe('What went wrong. The start of a long text is kept.');

export const poolRoutes = {
  acquireEngine: {
    method: 'POST',
    path: '/v1/pools/acquire',
    lambda: 'pool-acquire',
    role: 'user',
    summary: 'Get a session on an engine, or the lock to launch one.',
    body: engineRequestSchema.extend({ waitSeconds, ...onBehalfOf }),
    replies: {
      200: z.discriminatedUnion('action', [connectSchema, launchSchema]),
      202: waitSchema,
    },
  },
  registerEngine: {
    method: 'POST',
    path: '/v1/engines/{engineId}/register',
    lambda: 'engines',
    role: 'user',
    summary: 'Make a launching engine ready.',
    params: engine,
    body: registrationSchema.extend({ engineToken }),
    replies: { 200: directionSchema },
  },
  engineHeartbeat: {
    method: 'POST',
    path: '/v1/engines/{engineId}/heartbeat',
    lambda: 'engines',
    role: 'user',
    summary: 'Keep an engine, or its launch, alive, and learn what it should do.',
    params: engine,
    body: z.strictObject({ engineToken }),
    replies: { 200: directionSchema },
  },
  engineStopped: {
    method: 'POST',
    path: '/v1/engines/{engineId}/stopped',
    lambda: 'engines',
    role: 'user',
    summary: 'Free the slot of an engine that has stopped, or has failed to launch.',
    params: engine,
    body: z.strictObject({ engineToken, error }),
    replies: { 200: z.object({ engineId: z.string(), state: z.literal('stopped') }) },
  },
  engineUnreachable: {
    method: 'POST',
    path: '/v1/engines/{engineId}/unreachable',
    lambda: 'engines',
    role: 'user',
    summary: 'Evict an engine that a session cannot reach. Its successor is never touched.',
    params: engine,
    body: z.strictObject({ sessionId: idSchema.optional(), error }),
    replies: { 200: z.object({ engineId: z.string(), evicted: z.boolean() }) },
  },
  renewSession: {
    method: 'POST',
    path: '/v1/engines/{engineId}/sessions/{sessionId}/renew',
    lambda: 'engines',
    role: 'user',
    summary: 'Keep a session alive.',
    params: session,
    query: sessionOwner,
    body: z.strictObject({}),
    replies: { 200: sessionSchema },
  },
  endSession: {
    method: 'DELETE',
    path: '/v1/engines/{engineId}/sessions/{sessionId}',
    lambda: 'engines',
    role: 'user',
    summary: 'End a session. Ending it twice is harmless.',
    params: session,
    query: sessionOwner,
    replies: { 200: z.object({ sessionId: z.string(), state: z.literal('ended') }) },
  },
  listEngines: {
    method: 'GET',
    path: '/v1/engines',
    lambda: 'engines',
    role: 'user',
    summary: "List your own and your groups' engines. Services and admins see every tenant's.",
    query: engineFilterSchema.extend(paging),
    replies: {
      200: z.object({
        engines: z.array(engineViewSchema),
        silent: z
          .array(silentEngineSchema)
          .optional()
          .describe('Those whose heartbeat is overdue, if any.'),
        gone: z
          .array(goneEngineSchema)
          .optional()
          .describe('Those that went in the last 10 minutes, if any.'),
        nextCursor,
      }),
    },
  },
  getEngine: {
    method: 'GET',
    path: '/v1/engines/{engineId}',
    lambda: 'engines',
    role: 'user',
    summary: 'Show one engine.',
    params: engine,
    replies: { 200: engineViewSchema },
  },
  drainEngine: {
    method: 'DELETE',
    path: '/v1/engines/{engineId}',
    lambda: 'engines',
    role: 'admin',
    summary: 'Drain an engine, or free the lock of its launch. Its slot is free at once.',
    params: engine,
    query: z.strictObject({
      force: flag.describe('Stop it without waiting for its sessions.'),
      ifLaunching: flag.describe(
        'Only free its lock: once it has registered, leave it and give `409`.',
      ),
    }),
    replies: { 200: z.object({ engineId: z.string(), state: z.enum(['draining', 'stopped']) }) },
  },
} as const satisfies Record<string, Route>;

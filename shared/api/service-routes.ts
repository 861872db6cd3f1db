import * as z from 'zod';
import { roles } from '../core/caller.ts';
import type { Route } from './route.ts';

export const serviceRoutes = {
  health: {
    method: 'GET',
    path: '/v1/health',
    lambda: 'control',
    role: 'anyone',
    summary: 'Say that the API is up. It does not touch the stores.',
    replies: { 200: z.object({ status: z.literal('ok') }) },
  },
  whoami: {
    method: 'GET',
    path: '/v1/whoami',
    lambda: 'control',
    role: 'user',
    summary: 'Show the user, groups and role that Sluice takes the caller for.',
    replies: {
      200: z.object({ user: z.string(), groups: z.array(z.string()), role: z.enum(roles) }),
    },
  },
} as const satisfies Record<string, Route>;

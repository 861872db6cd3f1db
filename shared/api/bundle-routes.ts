import * as z from 'zod';
import { redactions } from '../config/bundle-settings.ts';
import { idSchema, textSchema } from '../core/schemas.ts';
import type { Route } from './route.ts';

const replies = {
  200: z.object({
    state: z.literal('ready'),
    bundleId: z.string(),
    redaction: z.enum(redactions),
    url: z.string().describe('Fetch it without credentials.'),
    fileName: z.string(),
    sizeBytes: z.int(),
    expiresInMs: z.number().describe('Of the URL. `getBundle` gives a new one for a day.'),
  }),
  202: z.object({ state: z.literal('building'), bundleId: z.string(), retryAfterMs: z.number() }),
};

const submissionField = textSchema(256).optional();

export const bundleRoutes = {
  createBundle: {
    method: 'POST',
    path: '/v1/jobs/{jobId}/support-bundle',
    lambda: 'support-bundle',
    role: 'user',
    summary: "Build a support bundle in Dremio's layout. If it is large, poll the `Location`.",
    params: z.object({ jobId: idSchema }),
    body: z.strictObject({
      redaction: z
        .enum(redactions)
        .optional()
        .describe('Default: `literals`, or more if the configuration asks for more.'),
      submission: z
        .strictObject({ first: submissionField, last: submissionField, email: submissionField })
        .optional()
        .describe('Who sends the bundle, for its header.'),
    }),
    replies,
  },
  getBundle: {
    method: 'GET',
    path: '/v1/jobs/{jobId}/support-bundle/{bundleId}',
    lambda: 'support-bundle',
    role: 'user',
    summary: 'Get a fresh URL of a bundle, or learn that it is still being built.',
    params: z.object({ jobId: idSchema, bundleId: idSchema }),
    replies,
  },
} as const satisfies Record<string, Route>;

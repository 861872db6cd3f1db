import * as z from 'zod';
import { configSchema } from '../config/config.ts';
import { flag, nextCursor, paging, timestamp } from './fields.ts';
import type { Route } from './route.ts';

const versionNumber = z.coerce.number<number | string>().int().min(0).max(1e9);
const version = z.object({ version: z.int(), author: z.string(), savedAt: timestamp });

const changeSchema = z.object({
  path: z.string(),
  from: z.unknown().optional().describe('Absent if it is added.'),
  to: z.unknown().optional().describe('Absent if it is removed.'),
});

export const configRoutes = {
  getConfig: {
    method: 'GET',
    path: '/v1/config',
    lambda: 'control',
    role: 'service',
    summary: 'Give the configuration in force, with its defaults filled in, and its `ETag`.',
    replies: { 200: configSchema },
  },
  putConfig: {
    method: 'PUT',
    path: '/v1/config',
    lambda: 'control',
    role: 'admin',
    summary: 'Replace the configuration. What is left out has its default.',
    query: z.strictObject({ dryRun: flag.describe('Only report the changes and warnings.') }),
    headers: z.object({
      'if-match': z.string().optional().describe('The `ETag` that the change is based on.'),
    }),
    body: configSchema,
    replies: {
      200: z.object({
        version: z.int().describe('The version in force after this call.'),
        dryRun: z.boolean(),
        changes: z.array(changeSchema),
        changesLeftOut: z.int().optional().describe('How many did not fit in 2.5 MB, if any.'),
        warnings: z.array(z.string()),
      }),
    },
  },
  listConfigVersions: {
    method: 'GET',
    path: '/v1/config/versions',
    lambda: 'control',
    role: 'service',
    summary: 'List the versions of the configuration, newest first.',
    query: z.strictObject({
      ...paging,
      cursor: versionNumber.optional().describe('The `nextCursor` of the page before.'),
    }),
    replies: { 200: z.object({ versions: z.array(version), nextCursor }) },
  },
  getConfigVersion: {
    method: 'GET',
    path: '/v1/config/versions/{version}',
    lambda: 'control',
    role: 'service',
    summary: 'Give one version. To roll back, `PUT` its `config`.',
    params: z.object({ version: versionNumber }),
    replies: { 200: version.extend({ config: configSchema }) },
  },
} as const satisfies Record<string, Route>;

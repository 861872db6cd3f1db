import * as z from 'zod';
import { attemptSchema, idSchema, textSchema } from '../core/schemas.ts';
import { flag, onBehalfOf } from './fields.ts';
import { diagnosisSchema } from './finding.ts';
import { logRecordSchema } from './log-record.ts';
import { outlineSchema } from './outline.ts';
import { profileFormats } from './profile-formats.ts';
import type { Route } from './route.ts';

const maxLogRecords = 10_000;

const attemptPath = '/v1/jobs/{jobId}/attempts/{attempt}';
const attemptParams = z.object({
  jobId: idSchema,
  attempt: z.coerce.number<number>().pipe(attemptSchema),
});

const partQuery = z.strictObject({
  sequence: z.coerce
    .number<number>()
    .int()
    .min(0)
    .optional()
    .describe('Of two reports of one part, the higher counts, whichever arrives last.'),
  final: flag.describe('A final report counts before any that is not.'),
  uploadId: idSchema.optional().describe('Takes the part from a presigned upload, not the body.'),
  user: onBehalfOf.user,
  externalId: textSchema(256)
    .min(1)
    .optional()
    .describe("The engine's own id for the query. It replaces any that the job has."),
});

const putPart = {
  method: 'PUT',
  lambda: 'jobs',
  role: 'user',
  params: attemptParams,
  query: partQuery,
  body: 'bytes',
  replies: {
    200: z.object({
      current: z.boolean().describe('False if a later report of this part is stored already.'),
      credentialsMasked: z.int(),
    }),
  },
} as const;

const presigned = z.object({ url: z.string(), expiresInMs: z.number() });

export const profileRoutes = {
  putPlanningPart: {
    ...putPart,
    path: `${attemptPath}/profile/planning`,
    summary: "Store the coordinator's profile of a running attempt: Dremio's JSON, plain or gzip.",
  },
  putExecutorPart: {
    ...putPart,
    path: `${attemptPath}/profile/executors/{nodeId}`,
    summary: "Store one executor's report.",
    params: attemptParams.extend({ nodeId: idSchema }),
  },
  putTailPart: {
    ...putPart,
    path: `${attemptPath}/profile/tail`,
    summary: "Store the coordinator's last profile, which says how the attempt ended.",
  },
  putFullProfile: {
    ...putPart,
    path: `${attemptPath}/profile/full`,
    summary:
      'Store a whole profile from Dremio, Trino, Presto, Postgres, DuckDB or Spark. It hides any other part.',
    query: partQuery.extend({
      format: z.enum(profileFormats).optional().describe('By default it is told from the fields.'),
    }),
  },
  postTrinoEvent: {
    method: 'POST',
    path: '/v1/events/trino',
    lambda: 'jobs',
    role: 'service',
    summary: "Take an event from Trino's HTTP event listener, into history, usage and profiles.",
    body: 'bytes',
    replies: {
      200: z.object({
        jobId: z
          .string()
          .optional()
          .describe("Trino's query id. Absent unless the event is of a query's end."),
      }),
    },
  },
  createUpload: {
    method: 'POST',
    path: `${attemptPath}/uploads`,
    lambda: 'jobs',
    role: 'user',
    summary: "Get a URL to PUT a large part to. Then call the part's route with `?uploadId=`.",
    params: attemptParams,
    body: z.strictObject({
      sizeBytes: z.int().min(1).optional().describe('If given, the URL takes only this size.'),
    }),
    replies: {
      200: presigned.extend({ uploadId: z.string(), maxBytes: z.int() }),
    },
  },
  getProfile: {
    method: 'GET',
    path: `${attemptPath}/profile`,
    lambda: 'jobs',
    role: 'user',
    summary:
      'Get the merged profile, which may hold 64-bit integers and NaN. A large one redirects.',
    params: attemptParams,
    replies: { 200: z.record(z.string(), z.unknown()), 307: presigned },
  },
  getDiagnosis: {
    method: 'GET',
    path: `${attemptPath}/diagnosis`,
    lambda: 'jobs',
    role: 'user',
    summary: 'Say why the attempt failed, and where it lost time, worst first.',
    params: attemptParams,
    replies: {
      200: diagnosisSchema.extend({
        hasProfile: z.boolean().describe('Without one, only its wait and its retries are judged.'),
      }),
    },
  },
  getOutline: {
    method: 'GET',
    path: `${attemptPath}/outline`,
    lambda: 'jobs',
    role: 'user',
    summary: "Get the profile's plan as a tree, and its threads, in one shape for every engine.",
    params: attemptParams,
    replies: { 200: outlineSchema },
  },
  appendLogs: {
    method: 'POST',
    path: `${attemptPath}/logs`,
    lambda: 'jobs',
    role: 'user',
    summary: 'Add log lines for support bundles. A batch that is sent twice is kept once.',
    params: attemptParams,
    body: z.strictObject({
      records: z.array(logRecordSchema).max(maxLogRecords),
      user: onBehalfOf.user,
    }),
    replies: { 200: z.object({ stored: z.int(), credentialsMasked: z.int() }) },
  },
} as const satisfies Record<string, Route>;

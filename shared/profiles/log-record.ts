import * as z from 'zod';

export const logRecordSchema = z.strictObject({
  timestamp: z.union(
    [z.iso.datetime({ offset: true }), z.number().min(0).max(8.64e15)],
    'must be a time with a zone, such as 2027-01-31T09:00:00Z, or milliseconds since the epoch',
  ),
  level: z.string().max(32).default('INFO'),
  message: z.string(),
  host: z.string().optional(),
  thread: z.string().optional(),
  logger: z.string().optional(),
  stackTrace: z.string().optional(),
});

export type LogRecord = z.output<typeof logRecordSchema>;

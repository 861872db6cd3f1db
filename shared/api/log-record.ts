import * as z from 'zod';

const timeRule =
  'must be a time with a zone, such as 2027-01-31T09:00:00Z, or milliseconds since the epoch';

export const logRecordSchema = z.strictObject({
  timestamp: z.union(
    [z.iso.datetime({ offset: true, error: timeRule }), z.number().min(0).max(8.64e15)],
    timeRule,
  ),
  level: z.string().max(32).default('INFO'),
  message: z.string(),
  host: z.string().optional(),
  thread: z.string().optional(),
  logger: z.string().optional(),
  stackTrace: z.string().optional(),
});

export type LogRecord = z.output<typeof logRecordSchema>;

import type { LogRecord } from '../profiles/log-record.ts';

/** Logback's numbers for its levels, by the first letter of any logger's name for them. */
const levels = new Map([
  ['T', { levelName: 'TRACE', levelValue: 5000 }],
  ['D', { levelName: 'DEBUG', levelValue: 10_000 }],
  ['W', { levelName: 'WARN', levelValue: 30_000 }],
  // Error, fatal, critical and severe.
  ...[...'EFCS'].map((letter) => [letter, { levelName: 'ERROR', levelValue: 40_000 }] as const),
]);
const info = { levelName: 'INFO', levelValue: 20_000 };

/** Records as Dremio's JSON log has them, oldest first. */
export function logLines(records: LogRecord[]) {
  return records
    .map((record) => ({ ...record, time: new Date(record.timestamp) }))
    .sort((a, b) => a.time.getTime() - b.time.getTime())
    .map(({ time, host, thread, level, logger, message, stackTrace }) => ({
      timestamp: time.toISOString(),
      host,
      thread,
      ...(levels.get(level.charAt(0).toUpperCase()) ?? info),
      logger,
      message,
      stackTrace,
    }));
}

import type { LogRecord } from '../api/log-record.ts';

/** Logback's levels, by how other loggers' names for them start. */
const levels = [
  [/^(?:t|fine[rs])/i, { levelName: 'TRACE', levelValue: 5000 }],
  [/^(?:d|fine|config)/i, { levelName: 'DEBUG', levelValue: 10_000 }],
  [/^w/i, { levelName: 'WARN', levelValue: 30_000 }],
  [/^(?:[ef]|crit|severe|alert|panic)/i, { levelName: 'ERROR', levelValue: 40_000 }],
] as const;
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
      ...(levels.find(([name]) => name.test(level))?.[1] ?? info),
      logger,
      message,
      stackTrace,
    }));
}

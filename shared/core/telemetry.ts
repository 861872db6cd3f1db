/** Structured logs. Fields hold ids and counts: never a request body, SQL or a token. */
export interface Log {
  info(message: string, fields: Record<string, unknown>): void;
  warn(message: string, fields: Record<string, unknown>): void;
  error(message: string, fields: Record<string, unknown>): void;
}

export interface Metrics {
  /** `queue` is the only dimension, since the configuration bounds the number of queues. */
  record(name: MetricName, value: number, queue?: string): void;
}

export const metricUnits = {
  Running: 'Count',
  Queued: 'Count',
  OldestWait: 'Milliseconds',
  WaitTime: 'Milliseconds',
  QueueTimeouts: 'Count',
  Expiries: 'Count',
  Launches: 'Count',
  LaunchFailures: 'Count',
  Cleanups: 'Count',
} as const;

export type MetricName = keyof typeof metricUnits;

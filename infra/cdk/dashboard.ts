import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import type { Signals } from './signals.ts';

/** Rows from the top: the alarms, the queues, what ends badly, the API, and what it runs on. */
export function createDashboard(scope: Construct, signals: Signals, alarms: cloudwatch.IAlarm[]) {
  const { own, byQueue } = signals;
  const graph = (title: string, ...left: cloudwatch.IMetric[]) =>
    new cloudwatch.GraphWidget({ title, left, width: 8, leftYAxis: { min: 0 } });
  return new cloudwatch.Dashboard(scope, 'Dashboard', {
    widgets: [
      [new cloudwatch.AlarmStatusWidget({ title: 'Alarms', alarms, width: 24 })],
      [
        graph('Running', byQueue('Running', 'Maximum')),
        graph('Queued', byQueue('Queued', 'Maximum')),
        graph('Oldest wait (ms)', byQueue('OldestWait', 'Maximum')),
      ],
      [
        graph('Wait of those that waited, p95 (ms)', byQueue('WaitTime', 'p95')),
        graph('Queue timeouts', byQueue('QueueTimeouts', 'Sum')),
        graph('Expired leases', byQueue('Expiries', 'Sum')),
      ],
      [
        graph('Requests', signals.requests, signals.clientErrors, signals.serverErrors),
        graph('Engine launches', own('Launches', 'Sum'), own('LaunchFailures', 'Sum')),
        graph('Cleanups', own('Cleanups', 'Sum')),
      ],
      [
        graph('Concurrency', ...signals.concurrency),
        graph('Median duration (ms)', ...signals.durations),
        graph('Function errors', ...signals.functionErrors),
      ],
      [
        graph(
          'Throttles',
          signals.rateLimited,
          ...signals.tableThrottles,
          ...signals.functionThrottles,
        ),
        graph('Table units', ...signals.tableUnits),
      ],
    ],
  });
}

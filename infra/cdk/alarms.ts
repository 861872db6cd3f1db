import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import type { CheckedProps } from './check-props.ts';
import { type Signals, total } from './signals.ts';

interface AlarmSpec extends Partial<cloudwatch.AlarmProps> {
  meaning: string;
  metric: cloudwatch.IMetric;
}

/** Each has an entry under its id in the runbook, in docs/operating.md. */
export function createAlarms(
  scope: Construct,
  signals: Signals,
  props: CheckedProps,
  engineWorker?: IFunction,
) {
  const group = new Construct(scope, 'Alarms');
  const specs = alarmSpecs(signals, props);
  if (engineWorker) {
    specs.LauncherErrors = {
      meaning: 'The worker is failing to start, inspect or stop engines.',
      metric: engineWorker.metricErrors(),
    };
  }
  return Object.entries(specs).map(([id, { meaning, ...spec }]) => {
    const alarm = new cloudwatch.Alarm(group, id, {
      alarmDescription: `${meaning} See ${id} in the runbook, in Sluice's docs/operating.md.`,
      threshold: 1,
      evaluationPeriods: 3,
      datapointsToAlarm: 2,
      treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
      ...spec,
    });
    if (props.alarmTopic) {
      alarm.addAlarmAction(new SnsAction(props.alarmTopic));
      alarm.addOkAction(new SnsAction(props.alarmTopic));
    }
    return alarm;
  });
}

/** Unless one says otherwise, it goes off at 1 or more in two of three periods of five minutes. */
function alarmSpecs(
  signals: Signals,
  { stuckQueueMinutes }: CheckedProps,
): Record<string, AlarmSpec> {
  return {
    ApiErrors: {
      meaning: 'The API is answering 5xx.',
      metric: signals.serverErrors,
      threshold: 5,
    },
    FunctionErrors: {
      meaning: 'A function of the API is crashing or timing out.',
      metric: total('Errors', signals.apiFunctionErrors),
    },
    WorkerFaults: {
      meaning: 'A function that works in the background is crashing, timing out or throttled.',
      metric: total('Faults', signals.workerFaults),
    },
    RateLimited: {
      meaning: 'API Gateway is refusing calls over a rate limit.',
      metric: signals.rateLimited,
      threshold: 10,
    },
    FunctionThrottles: {
      meaning: 'Lambda is refusing calls for lack of concurrency.',
      metric: total('Throttles', signals.apiFunctionThrottles),
    },
    TableThrottles: {
      meaning: 'DynamoDB is throttling the table.',
      metric: total('Throttles', signals.tableThrottles),
    },
    StuckQueue: {
      meaning: `A query has waited over ${stuckQueueMinutes} minutes in a queue that is not paused.`,
      metric: signals.own('OldestWait', 'Maximum'),
      threshold: stuckQueueMinutes * 60_000,
      evaluationPeriods: 1,
      datapointsToAlarm: 1,
    },
    QueueTimeouts: {
      meaning: 'Queries keep timing out in a queue.',
      metric: signals.own('QueueTimeouts', 'Sum'),
      datapointsToAlarm: 3,
    },
    CleanupStopped: {
      meaning: 'No cleanup has finished for 15 minutes.',
      metric: signals.own('Cleanups', 'Sum'),
      comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
      datapointsToAlarm: 3,
      treatMissingData: cloudwatch.TreatMissingData.BREACHING,
    },
  };
}

import { Duration, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler';
import type { Construct } from 'constructs';

/** Runs the cleanup each minute. A run that fails is not repeated: the next one does its work. */
export function scheduleCleanup(scope: Construct, cleanup: IFunction): void {
  cleanup.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(1) });
  const invoke = new iam.PolicyStatement({
    actions: ['lambda:InvokeFunction'],
    resources: [cleanup.functionArn],
  });
  const role = new iam.Role(scope, 'ScheduleRole', {
    assumedBy: new iam.ServicePrincipal('scheduler.amazonaws.com', {
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
    }),
    inlinePolicies: { invoke: new iam.PolicyDocument({ statements: [invoke] }) },
  });
  new CfnSchedule(scope, 'Schedule', {
    scheduleExpression: 'rate(1 minute)',
    flexibleTimeWindow: { mode: 'OFF' },
    target: {
      arn: cleanup.functionArn,
      roleArn: role.roleArn,
      retryPolicy: { maximumRetryAttempts: 0 },
    },
  });
}

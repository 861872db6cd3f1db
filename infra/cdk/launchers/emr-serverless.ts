import type { Stack } from 'aws-cdk-lib';
import { allow, type DeployedLauncher, isOwnedBy, tagsAs } from './deployed-launcher.ts';
import type { EmrServerlessLauncherProps } from './props.ts';

export function emrServerlessLauncher(
  { executionRole, ...plain }: EmrServerlessLauncherProps,
  owner: string,
  stack: Stack,
): DeployedLauncher {
  const resource = `/applications/${plain.applicationId}`;
  const application = stack.formatArn({ service: 'emr-serverless', resource });
  const jobRuns = `${application}/jobruns/*`;
  const passedToEmr = { 'iam:PassedToService': 'emr-serverless.amazonaws.com' };
  return {
    definition: { ...plain, executionRoleArn: executionRole.roleArn },
    statements: [
      allow(['emr-serverless:StartJobRun'], [application], tagsAs(owner)),
      allow(['emr-serverless:TagResource'], [application, jobRuns], tagsAs(owner)),
      allow(['iam:PassRole'], [executionRole.roleArn], passedToEmr),
      allow(['emr-serverless:ListJobRuns'], [application]),
      allow(['emr-serverless:GetJobRun'], [jobRuns]),
      allow(['emr-serverless:CancelJobRun'], [jobRuns], isOwnedBy(owner)),
    ],
  };
}

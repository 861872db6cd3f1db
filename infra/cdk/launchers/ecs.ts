import { Stack } from 'aws-cdk-lib';
import type { ContainerDefinition } from 'aws-cdk-lib/aws-ecs';
import { allow, type DeployedLauncher, isOwnedBy, tagsAs } from './deployed-launcher.ts';
import type { EcsLauncherProps } from './props.ts';

export function ecsLauncher(props: EcsLauncherProps, owner: string): DeployedLauncher {
  const { cluster, taskDefinition, securityGroups, subnets, ...plain } = props;
  const container = taskDefinition.defaultContainer;
  if (!container) throw new Error('its task definition has no essential container');
  if (taskDefinition.networkMode !== 'awsvpc') {
    throw new Error('its task definition must have the network mode awsvpc');
  }
  if (!props.ready && !container.renderContainerDefinition().healthCheck) {
    throw new Error(
      'give its container a healthCheck, or give it a `ready` URL. A running task may not be ready',
    );
  }
  const logs = logsOf(container);
  const { clusterArn } = cluster;
  const { taskDefinitionArn, taskRole, executionRole } = taskDefinition;
  const tasks = Stack.of(cluster).formatArn({
    service: 'ecs',
    resource: 'task',
    resourceName: `${cluster.clusterName}/*`,
  });
  const inCluster = { 'ecs:cluster': clusterArn };
  const roles = [taskRole, executionRole].flatMap((role) => role?.roleArn ?? []);
  const statements = [
    allow(['ecs:RunTask'], [taskDefinitionArn], { ...inCluster, ...tagsAs(owner) }),
    allow(['ecs:TagResource'], [tasks], { 'ecs:CreateAction': 'RunTask' }),
    allow(['iam:PassRole'], roles, { 'iam:PassedToService': 'ecs-tasks.amazonaws.com' }),
    allow(['ecs:ListTasks'], ['*'], inCluster),
    allow(['ecs:DescribeTasks'], [tasks]),
    allow(['ecs:StopTask'], [tasks], isOwnedBy(owner)),
  ];
  if (logs) {
    const streams = `log-group:${logs.group}:log-stream:${logs.streamPrefix}/${container.containerName}/*`;
    const arn = Stack.of(taskDefinition).formatArn({ service: 'logs', resource: streams });
    statements.push(allow(['logs:GetLogEvents'], [arn]));
  }
  return {
    statements,
    definition: {
      ...plain,
      cluster: clusterArn,
      taskDefinition: taskDefinitionArn,
      container: container.containerName,
      launchType: taskDefinition.isFargateCompatible ? 'FARGATE' : 'EC2',
      subnets: cluster.vpc.selectSubnets(subnets).subnetIds,
      securityGroups: securityGroups.map(({ securityGroupId }) => securityGroupId),
      logs,
    },
  };
}

function logsOf({ logDriverConfig }: ContainerDefinition) {
  const { 'awslogs-group': group, 'awslogs-stream-prefix': streamPrefix } =
    logDriverConfig?.options ?? {};
  return group && streamPrefix ? { group, streamPrefix } : undefined;
}

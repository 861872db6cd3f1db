import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Cluster, ContainerImage, FargateTaskDefinition, LogDrivers } from 'aws-cdk-lib/aws-ecs';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { region } from './synthesize.ts';

/** An ECS launcher and an EMR Serverless one, in a network that exists already. */
export function launcherProps(stack, ids = {}) {
  const {
    subnet = 'subnet-12345678',
    group = 'sg-12345678',
    applicationId = 'app1',
    hasHealthCheck = true,
  } = ids;
  const vpc = Vpc.fromVpcAttributes(stack, 'Vpc', {
    vpcId: 'vpc-12345678',
    availabilityZones: [`${region}a`],
    privateSubnetIds: [subnet],
    privateSubnetRouteTableIds: ['rtb-1'],
  });
  const taskDefinition = new FargateTaskDefinition(stack, 'Trino');
  taskDefinition.addContainer('trino', {
    image: ContainerImage.fromRegistry('trinodb/trino'),
    healthCheck: hasHealthCheck
      ? { command: ['CMD', '/usr/lib/trino/bin/health-check'] }
      : undefined,
    logging: LogDrivers.awsLogs({ streamPrefix: 'engines' }),
  });
  const assumedBy = new ServicePrincipal('emr-serverless.amazonaws.com');
  return {
    vpc,
    ecs: {
      type: 'ecs',
      cluster: Cluster.fromClusterAttributes(stack, 'Cluster', { clusterName: 'engines', vpc }),
      taskDefinition,
      securityGroups: [SecurityGroup.fromSecurityGroupId(stack, 'Group', group)],
      endpoint: 'http://{host}:8080',
    },
    emr: {
      type: 'emr-serverless',
      applicationId,
      executionRole: new Role(stack, 'Spark', { assumedBy }),
      entryPoint: 's3://jobs/engine.py',
      endpoint: 'sc://{jobRunId}.engines.internal:15002',
      ready: 'when-running',
    },
  };
}

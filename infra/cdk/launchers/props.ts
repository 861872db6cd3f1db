import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { ICluster, TaskDefinition } from 'aws-cdk-lib/aws-ecs';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { WarmEngines } from '../../../shared/launchers/definitions.ts';

export type LauncherProps = EcsLauncherProps | EmrServerlessLauncherProps;

/** It must answer 2xx, with `contains` in its body if that is given. It needs `workerNetwork`. */
export type ReadyUrl = string | { readonly url: string; readonly contains?: string };

interface CommonProps {
  /**
   * The tenants whose engines are kept running.
   * @default an engine starts with its first session
   */
  readonly warm?: WarmEngines[];
}

/** Runs each engine as a task. */
export interface EcsLauncherProps extends CommonProps {
  readonly type: 'ecs';
  readonly cluster: ICluster;
  /** Its network mode must be `awsvpc`. Its default container is the engine. */
  readonly taskDefinition: TaskDefinition;
  readonly securityGroups: ISecurityGroup[];
  /** @default the private subnets of the cluster's VPC */
  readonly subnets?: SubnetSelection;
  /** @default false */
  readonly assignPublicIp?: boolean;
  /** What sessions connect to. `{host}` is the task's private address, here and in `ready`. */
  readonly endpoint: string;
  /** @default the container's health check, which it must then have */
  readonly ready?: ReadyUrl;
}

/** Runs each engine as a Spark job. */
export interface EmrServerlessLauncherProps extends CommonProps {
  readonly type: 'emr-serverless';
  readonly applicationId: string;
  readonly executionRole: IRole;
  readonly entryPoint: string;
  readonly entryPointArguments?: string[];
  readonly sparkSubmitParameters?: string;
  /** @default EMR Serverless cancels a run after 720 minutes */
  readonly executionTimeoutMinutes?: number;
  /** What sessions connect to. `{applicationId}` and `{jobRunId}` are filled in, here and in `ready`. */
  readonly endpoint: string;
  readonly ready: ReadyUrl | 'when-running';
}

/** Where the worker runs. It must reach the engines from there, and the AWS APIs that it calls. */
export interface WorkerNetwork {
  readonly vpc: IVpc;
  /** @default the private subnets */
  readonly vpcSubnets?: SubnetSelection;
  /** @default one of its own, which `engineWorker.connections` gives */
  readonly securityGroups?: ISecurityGroup[];
}

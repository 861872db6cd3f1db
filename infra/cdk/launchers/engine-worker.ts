import { Duration, Stack, Validations } from 'aws-cdk-lib';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { awsLaunchersSchema } from '../../../shared/launchers/aws/definitions.ts';
import {
  engineTypesVariable,
  launchersVariable,
  workerCallers,
  workerVariable,
} from '../../../shared/launchers/aws/names.ts';
import { checked } from '../check-props.ts';
import { longestBytes } from '../function-settings.ts';
import { engineWorkerSpec } from '../function-specs.ts';
import { createFunction, type FunctionParts, type Functions } from '../functions.ts';
import { allow, type DeployedLauncher } from './deployed-launcher.ts';
import { ecsLauncher } from './ecs.ts';
import { emrServerlessLauncher } from './emr-serverless.ts';

/** Lambda's 4 KB, less room for the worker's other settings. */
const maxDefinitionBytes = 3600;

/** What Lambda itself needs of a function's role, to put it in a VPC. */
const networkActions = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** The one function that may start and stop engines. A deployment without launchers has none. */
export function createEngineWorker(parent: Construct, parts: FunctionParts, functions: Functions) {
  const { launchers, workerNetwork } = parts.props;
  if (Object.keys(launchers).length === 0) return undefined;
  const deployed = deployLaunchers(parent, parts);
  const given = Object.fromEntries(deployed.map(([type, { definition }]) => [type, definition]));
  const engineTypes = Object.keys(
    checked(`${parent.node.path}: launchers`, awsLaunchersSchema, given),
  );
  const definitions = JSON.stringify(given);
  if (longestBytes(definitions) > maxDefinitionBytes) {
    throw new Error(
      `${parent.node.path}: launchers may take ${longestBytes(definitions)} bytes, and Lambda's environment has room for ${maxDefinitionBytes}. Use fewer launchers, subnets or warm tenants.`,
    );
  }

  const scope = new Construct(parent, 'engine-worker');
  const environment = { ...parts.settings.withoutCallers, [launchersVariable]: definitions };
  const worker = createFunction(scope, 'engine-worker', engineWorkerSpec, parts, {
    ...workerNetwork,
    environment,
    layers: [],
  });
  for (const statement of deployed.flatMap(([, each]) => each.statements))
    worker.addToRolePolicy(statement);
  if (workerNetwork) worker.addToRolePolicy(allow(networkActions, ['*']));
  // The next waiter or cleanup asks again, so a task that is late or has failed is dropped.
  worker.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(1) });
  Validations.of(scope).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason:
      'Tasks and job runs are named at run time. Each wildcard is held to one cluster or application.',
  });
  for (const name of workerCallers) letAsk(functions[name], worker, engineTypes);
  return worker;
}

function deployLaunchers(scope: Construct, { props, table }: FunctionParts) {
  return Object.entries(props.launchers).map(
    ([engineType, launcher]): [string, DeployedLauncher] => {
      try {
        if (launcher.ready && launcher.ready !== 'when-running' && !props.workerNetwork) {
          throw new Error('the worker reaches a `ready` URL only from a VPC, so set workerNetwork');
        }
        return [
          engineType,
          launcher.type === 'ecs'
            ? ecsLauncher(launcher, table.tableName)
            : emrServerlessLauncher(launcher, table.tableName, Stack.of(scope)),
        ];
      } catch (cause) {
        throw new Error(
          `${scope.node.path}: launchers.${engineType}: ${(cause as Error).message}`,
          { cause },
        );
      }
    },
  );
}

function letAsk(caller: lambda.Function, worker: lambda.Function, engineTypes: string[]): void {
  caller.addEnvironment(workerVariable, worker.functionName);
  caller.addEnvironment(engineTypesVariable, engineTypes.join());
  caller.addToRolePolicy(allow(['lambda:InvokeFunction'], [worker.functionArn]));
}

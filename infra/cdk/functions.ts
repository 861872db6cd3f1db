import { Duration, Stack, Validations } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { bucketPrefixes } from '../../shared/aws/bucket-schema.ts';
import { bundleWorkerVariable } from '../../shared/bundles/bundle-task.ts';
import type { CheckedProps } from './check-props.ts';
import type { ConcurrencyPlan } from './concurrency.ts';
import { functionCode } from './function-code.ts';
import type { FunctionSettings } from './function-settings.ts';
import { type FunctionName, type FunctionSpec, functionSpecs } from './function-specs.ts';
import { createLogGroup } from './stores.ts';

export type Functions = Record<FunctionName, lambda.Function>;

export interface FunctionParts {
  props: CheckedProps;
  plan: ConcurrencyPlan;
  settings: FunctionSettings;
  table: ITable;
  bucket: IBucket;
}

/** Every function, each with a role and a log group of its own. */
export function createFunctions(scope: Construct, parts: FunctionParts): Functions {
  const names = Object.keys(functionSpecs) as FunctionName[];
  const functions = Object.fromEntries(
    names.map((name) => [
      name,
      createFunction(new Construct(scope, name), name, functionSpecs[name], parts),
    ]),
  ) as Functions;
  connectWorker(functions['support-bundle'], functions['bundle-worker']);
  return functions;
}

function connectWorker(caller: lambda.Function, worker: lambda.Function): void {
  caller.addEnvironment(bundleWorkerVariable, worker.functionName);
  caller.addToRolePolicy(allow('lambda', ['InvokeFunction'], [worker.functionArn]));
  // After 16 minutes a bundle counts as failed, so a later start or a second try would serve nobody.
  worker.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(2) });
}

export function createFunction(
  scope: Construct,
  name: string,
  spec: FunctionSpec,
  parts: FunctionParts,
  overrides: Partial<lambda.FunctionProps> = {},
): lambda.Function {
  const { props, plan, settings } = parts;
  const logGroup = createLogGroup(scope, props);
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logGroup.grantWrite(role);
  for (const statement of statements(Stack.of(scope), spec, parts)) role.addToPolicy(statement);
  acknowledgeRules(scope, spec);
  return new lambda.Function(scope, 'Function', {
    description: `Sluice: ${spec.description}`,
    code: functionCode(name),
    handler: 'index.handler',
    runtime: lambda.Runtime.NODEJS_24_X,
    architecture: lambda.Architecture.ARM_64,
    memorySize: Math.min(spec.memoryMb, props.maxMemoryMb ?? spec.memoryMb),
    timeout: Duration.seconds(spec.timeoutSeconds),
    reservedConcurrentExecutions: plan.reserved[name],
    environment: settings.environment,
    layers: settings.layers,
    logGroup,
    role,
    ...overrides,
  });
}

function* statements(stack: Stack, spec: FunctionSpec, { table, bucket, props }: FunctionParts) {
  yield allow('dynamodb', spec.table, [table.tableArn]);
  if (spec.indexes) {
    const indexArns = spec.indexes.map((index) => `${table.tableArn}/index/${index}`);
    yield allow('dynamodb', ['Query'], indexArns);
  }
  for (const [prefix, actions] of Object.entries(spec.objects ?? {})) {
    const keys = `${bucketPrefixes[prefix as keyof typeof bucketPrefixes]}*`;
    yield allow('s3', actions, [bucket.arnForObjects(keys)]);
  }
  // Without this, S3 says of a missing key that access is denied.
  if (spec.objects) yield allow('s3', ['ListBucket'], [bucket.bucketArn]);
  const keyArn = props.encryptionKey?.keyArn;
  if (!keyArn) return;
  const through = (service: string) => ({
    StringEquals: { 'kms:ViaService': `${service}.${stack.region}.amazonaws.com` },
  });
  yield allow('kms', ['Decrypt'], [keyArn], through('dynamodb'));
  if (!spec.objects) return;
  const writes = Object.values(spec.objects).flat().includes('PutObject');
  yield allow(
    'kms',
    writes ? ['Decrypt', 'GenerateDataKey'] : ['Decrypt'],
    [keyArn],
    through('s3'),
  );
}

function acknowledgeRules(scope: Construct, spec: FunctionSpec): void {
  Validations.of(scope).acknowledge({
    id: 'AwsSolutions-L1',
    reason: 'The bundles are tested on Node 24, which Lambda supports until April 2028.',
  });
  if (!spec.objects) return;
  Validations.of(scope).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason: 'Objects are named at run time. Each wildcard covers one prefix of the one bucket.',
  });
}

function allow(
  service: string,
  actions: string[],
  resources: string[],
  conditions?: Record<string, unknown>,
): PolicyStatement {
  const qualified = actions.map((action) => `${service}:${action}`);
  return new PolicyStatement({ actions: qualified, resources, conditions });
}

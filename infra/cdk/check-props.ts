import { Token } from 'aws-cdk-lib';
import type { ICertificate } from 'aws-cdk-lib/aws-certificatemanager';
import type { ISecurityGroup } from 'aws-cdk-lib/aws-ec2';
import type { ICluster, TaskDefinition } from 'aws-cdk-lib/aws-ecs';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IHostedZone } from 'aws-cdk-lib/aws-route53';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import * as z from 'zod';
import { configSchema } from '../../shared/config/config.ts';
import { readConfigFile } from '../../shared/config/config-file.ts';
import { roleGroups, roles } from '../../shared/core/caller.ts';
import { parse } from '../../shared/core/parse.ts';
import { groupsSchema, nameSchema, userSchema } from '../../shared/core/schemas.ts';
import type { LauncherProps, WorkerNetwork } from './launchers/props.ts';
import type { SluiceProps } from './props.ts';

/** The props with their defaults, or an error that names each one that is wrong. */
export function checkProps(path: string, props: SluiceProps): CheckedProps {
  const config = typeof props.config === 'string' ? readConfigFile(props.config) : props.config;
  return checked(path, propsSchema, { ...props, config });
}

export type CheckedProps = z.output<typeof propsSchema>;

export function checked<Schema extends z.ZodType>(path: string, schema: Schema, input: unknown) {
  try {
    return parse(schema, input);
  } catch (error) {
    throw new Error(`${path}: ${(error as Error).message}`);
  }
}

const carriesRole = (group: string) => Object.values<string>(roleGroups).includes(group);

export const accessSchema = z.strictObject({
  role: z.enum(roles).default('user'),
  groups: groupsSchema
    .refine((groups) => !groups.some(carriesRole), 'give a role as a role, not as a group')
    .default([]),
});

/** Text that is checked now, unless only CloudFormation will know it. */
const textLike = (pattern: RegExp, message: string) =>
  z.string().refine((text) => Token.isUnresolved(text) || pattern.test(text), message);

const resource = <Resource>(attribute: keyof Resource & string, kind: string) =>
  z.custom<Resource>((value) => attribute in Object(value), `must be ${kind} construct`);

const jwtSchema = z.strictObject({
  type: z.literal('jwt'),
  issuer: textLike(/^https:\/\/[^\s?#]+$/, 'must be an https URL'),
  audience: z.array(z.string().min(1)).min(1).max(50),
  scopes: z.array(z.string().min(1)).min(1).max(10).optional(),
  userClaim: z.string().min(1).optional(),
  groupsClaim: z.string().min(1).optional(),
  adminGroups: groupsSchema.optional(),
  serviceGroups: groupsSchema.optional(),
});

/** Only its constructs are checked here. The rest is checked as the definition that the worker gets. */
const launcherSchema = z.discriminatedUnion('type', [
  z.looseObject({
    type: z.literal('ecs'),
    cluster: resource<ICluster>('clusterArn', 'an ECS cluster'),
    taskDefinition: resource<TaskDefinition>('addContainer', 'a task definition'),
    securityGroups: z.array(resource<ISecurityGroup>('securityGroupId', 'a security group')),
  }),
  z.looseObject({
    type: z.literal('emr-serverless'),
    executionRole: resource<IRole>('roleArn', 'an IAM role'),
  }),
]);

const logPeriods = Object.values(RetentionDays).filter(
  (days): days is RetentionDays => typeof days === 'number' && days < RetentionDays.INFINITE,
);

const iamIdentity = /^arn:[\w-]+:iam::\d{12}:(role|user)\/([!-~]+\/)?[\w+=,.@-]{1,64}$/;

const propsSchema = z
  .strictObject({
    name: nameSchema.optional(),
    auth: z
      .discriminatedUnion('type', [z.strictObject({ type: z.literal('iam') }), jwtSchema])
      .default({ type: 'iam' }),
    principals: z.record(userSchema, accessSchema).default({}),
    config: configSchema
      .refine(
        (config) => !Token.isUnresolved(JSON.stringify(config)),
        'must not hold a value that is only known at deploy time',
      )
      .optional(),
    retentionDays: z.int().min(1).max(3650).default(30),
    logRetentionDays: z.literal(logPeriods).default(RetentionDays.ONE_MONTH),
    retainData: z.boolean().default(true),
    encryptionKey: resource<IKey>('keyArn', 'a KMS key').optional(),
    domain: z
      .strictObject({
        name: textLike(/^([a-z0-9-]+\.)+[a-z0-9-]+$/, 'must be a host name in lower case'),
        certificate: resource<ICertificate>('certificateArn', 'a certificate'),
        hostedZone: resource<IHostedZone>('hostedZoneId', 'a hosted zone').optional(),
      })
      .optional(),
    alarmTopic: resource<ITopic>('topicArn', 'an SNS topic').optional(),
    stuckQueueMinutes: z.number().positive().default(15),
    reservedConcurrency: z.int().min(20).max(10_000).optional(),
    maxMemoryMb: z.int().min(512).optional(),
    busyQueues: z.int().min(1).optional(),
    launchers: z
      .record(
        nameSchema,
        launcherSchema.transform((props) => props as unknown as LauncherProps),
      )
      .default({}),
    workerNetwork: z
      .custom<WorkerNetwork>((network) => 'vpc' in Object(network), 'must have a vpc')
      .optional(),
  })
  .superRefine(({ auth, principals }, context) => {
    if (auth.type !== 'iam') return;
    for (const name of Object.keys(principals)) {
      if (Token.isUnresolved(name)) {
        const message = 'is only known at deploy time, so use a grant method';
        context.addIssue({ code: 'custom', path: ['principals', name], message });
      } else if (!iamIdentity.test(name)) {
        const message = 'must be the ARN of one IAM role or user, with no session or wildcard';
        context.addIssue({ code: 'custom', path: ['principals', name], message });
      }
    }
  });

import { type App, Stack, Tags } from 'aws-cdk-lib';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { Key } from 'aws-cdk-lib/aws-kms';
import { HostedZone } from 'aws-cdk-lib/aws-route53';
import { Topic } from 'aws-cdk-lib/aws-sns';
import * as z from 'zod';
import { checked } from './check-props.ts';
import { Sluice } from './sluice.ts';

const arnOf = (service: string) =>
  z.string().regex(new RegExp(`^arn:[\\w-]+:${service}:`), `must be an ARN of ${service}`);

/** An entry of `environments` in cdk.json: the construct's props, with ARNs for constructs. */
const environmentSchema = z.looseObject({
  account: z
    .string()
    .regex(/^\d{12}$/, 'must be 12 digits, in quotes')
    .optional(),
  region: z.string().optional(),
  /** Off by default: CDK turns it on before it creates a stack, and then cannot retry a failure. */
  terminationProtection: z.boolean().default(false),
  encryptionKeyArn: arnOf('kms').optional(),
  alarmTopicArn: arnOf('sns').optional(),
  domain: z
    .strictObject({
      name: z.string(),
      certificateArn: arnOf('acm'),
      hostedZone: z.strictObject({ hostedZoneId: z.string(), zoneName: z.string() }).optional(),
    })
    .optional(),
});

/** The stack of the environment that `-c env=NAME` picks from cdk.json. */
export function environmentStack(app: App): Stack {
  const environments: Record<string, unknown> = app.node.tryGetContext('environments') ?? {};
  const chosen: string = app.node.tryGetContext('env') ?? 'dev';
  if (!Object.hasOwn(environments, chosen)) {
    const known = Object.keys(environments).join(', ');
    throw new Error(`cdk.json has no environment named ${chosen}. It has: ${known}.`);
  }
  const environment = checked(
    `cdk.json: environments.${chosen}`,
    environmentSchema,
    environments[chosen],
  );
  const { account, region, terminationProtection, ...forConstruct } = environment;
  const { encryptionKeyArn, alarmTopicArn, domain, ...props } = forConstruct;

  const name = `sluice-${chosen}`;
  const stack = new Stack(app, name, {
    description: `Sluice (${chosen}): admission, engine pools, profiles and support bundles`,
    env: { account, region },
    terminationProtection,
  });
  Tags.of(stack).add('sluice:environment', chosen);
  new Sluice(stack, 'Sluice', {
    name,
    encryptionKey: encryptionKeyArn ? Key.fromKeyArn(stack, 'Key', encryptionKeyArn) : undefined,
    alarmTopic: alarmTopicArn ? Topic.fromTopicArn(stack, 'Topic', alarmTopicArn) : undefined,
    domain: domain && {
      name: domain.name,
      certificate: Certificate.fromCertificateArn(stack, 'Certificate', domain.certificateArn),
      hostedZone:
        domain.hostedZone && HostedZone.fromHostedZoneAttributes(stack, 'Zone', domain.hostedZone),
    },
    ...props,
  });
  return stack;
}

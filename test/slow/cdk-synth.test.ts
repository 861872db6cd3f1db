import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { App, CfnOutput, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role, ServicePrincipal, User } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, it } from 'vitest';
import { environmentStack } from '../../infra/cdk/environment-stack.ts';
import { Sluice } from '../../infra/cdk/index.ts';
import { unpackConfig } from '../../shared/config/packed-config.ts';
import { account, newStack, region, synthesize } from '../cdk/synthesize.ts';
import { scratchFolder } from '../support/sluice.ts';

const root = join(import.meta.dirname, '../..');
const assumedBy = new ServicePrincipal('ec2.amazonaws.com');
const settingsOf = ({ functions }) =>
  JSON.parse(functions.renew.Environment.Variables.SLUICE_SETTINGS);

/** The real command, with no credentials. The app fails it on any finding of cdk-nag. */
async function cdkSynth(name) {
  const out = await scratchFolder();
  const env = {
    PATH: process.env.PATH,
    HOME: out,
    AWS_EC2_METADATA_DISABLED: 'true',
    CDK_DISABLE_CLI_TELEMETRY: 'true',
  };
  const args = ['node_modules/aws-cdk/bin/cdk', 'synth', '-q', '-o', out, '-c', `env=${name}`];
  await promisify(execFile)(process.execPath, args, { cwd: root, env });
  const json = async (file) => JSON.parse(await readFile(join(out, file), 'utf8'));
  return {
    template: await json(`sluice-${name}.template.json`),
    manifest: await json('manifest.json'),
  };
}

describe('cdk synth', () => {
  it.each([
    ['dev', false],
    ['staging', true],
    ['prod', true],
  ])('makes %s, which can share an account', async (name, isKept) => {
    const { template, manifest } = await cdkSynth(name);
    const resources = Object.values(template.Resources);
    const table = resources.find(({ Type }) => Type === 'AWS::DynamoDB::Table');
    expect(table.DeletionPolicy).toBe(isKept ? 'Retain' : 'Delete');
    expect(table.Properties.DeletionProtectionEnabled).toBe(isKept);
    expect(table.Properties.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled).toBe(
      isKept,
    );
    expect(manifest.artifacts[`sluice-${name}`].properties.terminationProtection).toBe(false);
    const fixedNames = resources.flatMap(({ Properties }) =>
      Object.entries(Properties ?? {}).filter(
        ([key, value]) =>
          /^(Table|Bucket|Role|Function|LogGroup|Alarm|Dashboard|)Name$/.test(key) &&
          typeof value === 'string',
      ),
    );
    expect(fixedNames).toEqual([['Name', `sluice-${name}`]]);
    expect(Object.keys(template.Outputs)).toContain('SluiceUrl');
  });

  it('names the environments when asked for another', async () => {
    await expect(cdkSynth('production')).rejects.toThrow(
      'no environment named production. It has: dev, staging, prod.',
    );
  });
});

describe('an environment with every option', () => {
  it('passes cdk-nag, which does find a fault that is put in', async () => {
    const folder = await scratchFolder();
    const config = join(folder, 'sluice.yaml');
    await writeFile(config, 'queues:\n  etl: { limit: 4, direct: true }\n');
    const arn = (service, rest) => `arn:aws:${service}:${region}:${account}:${rest}`;
    const full = {
      account,
      region,
      config,
      auth: { type: 'jwt', issuer: 'https://id.example.com', audience: ['sluice'] },
      principals: { ann: { role: 'admin' } },
      reservedConcurrency: 200,
      terminationProtection: true,
      encryptionKeyArn: arn('kms', 'key/1234abcd-12ab-34cd-56ef-1234567890ab'),
      alarmTopicArn: arn('sns', 'alarms'),
      domain: {
        name: 'sluice.example.com',
        certificateArn: arn('acm', 'certificate/1234'),
        hostedZone: { hostedZoneId: 'Z1234', zoneName: 'example.com' },
      },
    };
    const nagged = () => {
      const app = new App({
        outdir: join(folder, 'out'),
        context: { env: 'full', environments: { full }, 'aws:cdk:enable-path-metadata': true },
      });
      return { stack: environmentStack(app), pack: new AwsSolutionsChecks(app) };
    };
    const { stack, pack } = nagged();
    const template = synthesize(stack);
    expect(pack.validateScope(stack).violations).toEqual([]);

    expect(stack.terminationProtection).toBe(true);

    const { functions } = template;
    const packed = Buffer.from(template.all('SluiceConfig')[0].Document, 'base64');
    expect(unpackConfig(packed).queues.etl.limit).toBe(4);
    expect(template.outputs.SluiceUrl.Value).toBe('https://sluice.example.com');
    expect(template.all('RecordSet')).toMatchObject([{ Name: 'sluice.example.com.' }]);
    expect(template.all('ApiMapping')).toMatchObject([{ Stage: '$default' }]);
    for (const alarm of template.all('Alarm'))
      expect(alarm.AlarmActions).toEqual([full.alarmTopicArn]);

    expect(template.all('Table')[0].SSESpecification.KMSMasterKeyId).toBe(full.encryptionKeyArn);
    expect(JSON.stringify(template.all('Bucket')[0].BucketEncryption)).toContain(
      full.encryptionKeyArn,
    );
    const keyUses = (name) =>
      template
        .permissionsOf(functions[name].Role.split('/')[1])
        .filter(({ resource }) => resource === full.encryptionKeyArn)
        .map(
          ({ action, condition }) =>
            `${action} ${condition.StringEquals['kms:ViaService'].split('.')[0]}`,
        );
    expect(keyUses('allocate')).toEqual(['kms:Decrypt dynamodb']);
    expect(keyUses('jobs')).toEqual([
      'kms:Decrypt dynamodb',
      'kms:Decrypt s3',
      'kms:GenerateDataKey s3',
    ]);

    // Five queues with eight held waiters each fill half of `renew`, and none of `release`.
    expect(settingsOf(template).heldWaiters).toBe(8);
    const reserved = ['allocate', 'renew', 'release', 'pool-acquire'].map(
      (name) => functions[name].ReservedConcurrentExecutions,
    );
    expect(reserved).toEqual([50, 80, 50, 20]);

    const faulty = nagged();
    new Bucket(faulty.stack, 'Plain');
    expect(
      faulty.pack.validateScope(faulty.stack).violations.map(({ ruleName }) => ruleName),
    ).toContain('AwsSolutions-S10');
  });
});

describe('a grant', () => {
  it('works from a stack that uses the URL, and to one that Sluice is given a role by', () => {
    const stack = newStack();
    const [before, after] = ['Before', 'After'].map((id) => new Stack(stack.node.root, id));
    const sluice = new Sluice(stack, 'Sluice');
    sluice.grantAdmin(new Role(before, 'Unnamed', { assumedBy }));
    sluice.grantService(new Role(after, 'Named', { assumedBy, roleName: 'gateway' }));
    sluice.grantEngine(new Role(after, 'Engine', { assumedBy }));
    sluice.grantAdmin(new User(stack, 'Ann'));
    sluice.grantService(
      Role.fromRoleArn(stack, 'Imported', `arn:aws:iam::${account}:role/path/imported`),
    );
    new CfnOutput(after, 'Url', { value: sluice.url });

    const template = synthesize(stack);
    const [unnamed, ...others] = Object.keys(settingsOf(template).principals);
    expect(others).toEqual([
      `arn:aws:iam::${account}:role/gateway`,
      expect.stringMatching(/:user\/Ann/),
      `arn:aws:iam::${account}:role/imported`,
    ]);
    expect(template.permissionsOf(unnamed.split('/')[1])).not.toEqual([]);
    expect(template.permissionsOf('imported')).not.toEqual([]);
    expect(synthesize(after).permissionsOf('gateway')).not.toEqual([]);
  });

  it('is refused where it could not work', () => {
    const stack = newStack({ env: { account, region } });
    const sluice = new Sluice(stack, 'Sluice');
    const foreign = Role.fromRoleArn(stack, 'Foreign', 'arn:aws:iam::999999999999:role/a');
    expect(() => sluice.grantUser(foreign)).toThrow('no IAM callers from another account');
    expect(() => sluice.grantUser(new AccountRootPrincipal())).toThrow('an IAM role or user');
    const auth = { type: 'jwt', issuer: 'https://id.example.com', audience: ['a'] };
    const role = new Role(stack, 'Role', { assumedBy });
    expect(() => new Sluice(stack, 'Jwt', { auth }).grantUser(role)).toThrow('takes tokens');
  });

  it.each([
    [25, true],
    [40, false],
  ])("to %i roles fits Lambda's environment: %s", (count, fits) => {
    const stack = newStack();
    const sluice = new Sluice(stack, 'Sluice');
    for (let n = 0; n < count; n++) sluice.grantService(new Role(stack, `Role${n}`, { assumedBy }));
    if (fits) expect(Object.keys(settingsOf(synthesize(stack)).principals)).toHaveLength(count);
    else expect(() => synthesize(stack)).toThrow('List some by ARN in the principals prop');
  });
});

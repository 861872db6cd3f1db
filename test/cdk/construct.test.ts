import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { beforeAll, describe, expect, it } from 'vitest';
import { Sluice } from '../../infra/cdk/index.ts';
import { routeKey } from '../../shared/api/route.ts';
import { routes } from '../../shared/api/routes.ts';
import { hasRole } from '../../shared/core/caller.ts';
import { account, allows, newStack, region, synthesize } from './synthesize.ts';

let template;

beforeAll(() => {
  const stack = newStack();
  const sluice = new Sluice(stack, 'Sluice');
  const role = (roleName) =>
    new Role(stack, roleName, { roleName, assumedBy: new ServicePrincipal('ec2.amazonaws.com') });
  sluice.grantUser(role('user'));
  sluice.grantService(role('service'), { groups: ['etl'] });
  sluice.grantAdmin(role('admin'));
  sluice.grantEngine(role('engine'));
  template = synthesize(stack);
}, 120_000);

const settings = () =>
  JSON.parse(template.functions.allocate.Environment.Variables.SLUICE_SETTINGS);
const bundle = (name) => readFileSync(join(template.functions[name].asset, 'index.cjs'));

function routesOpenTo(roleName) {
  const stage = `arn:aws:execute-api:${region}:${account}:${template.all('Api')[0].id}/$default`;
  return Object.keys(routes).filter((name) => {
    const resource = `${stage}/${routes[name].method}${routes[name].path.replaceAll(/\{\w+\}/g, 'id')}`;
    return template
      .permissionsOf(roleName)
      .some((each) => allows(each, { action: 'execute-api:Invoke', resource }));
  });
}

describe('by default', () => {
  it('sends each route of the table to its function', () => {
    const targets = template.all('Route').map(({ RouteKey, Target }) => {
      const { IntegrationUri } = template.all('Integration').find(({ id }) => Target.endsWith(id));
      return [RouteKey, IntegrationUri.split(':').at(-1)];
    });
    const expected = Object.values(routes).map((route) => [
      routeKey(route),
      template.functions[route.lambda].id,
    ]);
    expect(Object.fromEntries(targets)).toEqual(Object.fromEntries(expected));
  });

  it('leaves no route open but health', () => {
    const open = template.all('Route').filter((route) => route.AuthorizationType !== 'AWS_IAM');
    expect(open.map(({ RouteKey }) => RouteKey)).toEqual(['GET /v1/health']);
  });

  it('keeps and protects its data', () => {
    expect(template.all('Table')).toMatchObject([
      {
        DeletionPolicy: 'Retain',
        DeletionProtectionEnabled: true,
        PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
        TimeToLiveSpecification: { AttributeName: 'deleteAt', Enabled: true },
      },
    ]);
    const [bucket] = template.all('Bucket');
    expect(bucket.DeletionPolicy).toBe('Retain');
    expect(Object.values(bucket.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect(bucket.LifecycleConfiguration.Rules).toContainEqual({
      Prefix: 'parts/',
      ExpirationInDays: 30,
      Status: 'Enabled',
    });
    expect(template.all('BucketPolicy')[0].PolicyDocument.Statement[0]).toMatchObject({
      Effect: 'Deny',
      Condition: { Bool: { 'aws:SecureTransport': 'false' } },
    });
    expect(new Set(template.all('LogGroup').map((group) => group.RetentionInDays))).toEqual(
      new Set([30]),
    );
  });

  it("fits a new account's quota, and leaves a quarter of its calls to release", () => {
    for (const fn of Object.values(template.functions)) {
      expect(fn.ReservedConcurrentExecutions).toBeUndefined();
      expect(fn.MemorySize).toBeLessThanOrEqual(3008);
    }
    expect(settings().heldWaiters).toBe(0);
    const [{ RouteSettings }] = template.all('Stage');
    const { allocate, renew, renewMany, acquireEngine } = routes;
    const rates = [allocate, renew, renewMany, acquireEngine].map(
      (route) => RouteSettings[routeKey(route)].ThrottlingRateLimit,
    );
    expect(rates.reduce((sum, rate) => sum + rate)).toBeLessThanOrEqual(75);
  });

  it('has an entry in the runbook for each alarm, and no other', () => {
    const page = readFileSync(join(import.meta.dirname, '../../docs/operating.md'), 'utf8');
    const entries = [...page.split('## Runbook')[1].matchAll(/^### (\w+)$/gm)].map(([, id]) => id);
    expect(template.all('Alarm').map(({ path }) => path.split('/').at(-2))).toEqual(entries);
  });
});

describe('a grant', () => {
  it.each(['user', 'service', 'admin'])('opens just the routes of a %s', (role) => {
    const mayCall = (name) =>
      routes[name].role === 'anyone' || hasRole({ role }, routes[name].role);
    expect(routesOpenTo(role)).toEqual(Object.keys(routes).filter(mayCall));
  });

  it("opens an engine's own routes to it, and no others", () => {
    expect(routesOpenTo('engine')).toEqual([
      'whoami',
      'registerEngine',
      'engineHeartbeat',
      'engineStopped',
    ]);
  });

  it('tells the functions of its role and groups', () => {
    expect(settings().principals).toEqual({
      [`arn:aws:iam::${account}:role/service`]: ['etl', 'sluice-services'],
      [`arn:aws:iam::${account}:role/admin`]: ['sluice-admins'],
    });
  });
});

it('keeps the allocate bundle under 1 MB, with no S3 client', () => {
  expect(bundle('allocate').length).toBeLessThan(1_000_000);
  expect(bundle('allocate').includes('S3Client')).toBe(false);
  expect(bundle('jobs').includes('S3Client')).toBe(true);
});

const jwt = { type: 'jwt', issuer: 'https://id.example.com', audience: ['sluice'] };
const role = `arn:aws:iam::${account}:role/a`;

it.each([
  [{ retentionDay: 3 }, 'retentionDay: unknown field'],
  [{ retentionDays: 0 }, 'retentionDays: Too small'],
  [{ logRetentionDays: 10 }, 'logRetentionDays: Invalid option: expected one of 1|3|5|7|14'],
  [{ reservedConcurrency: 5 }, 'reservedConcurrency: Too small'],
  [{ name: 'my sluice' }, 'name: must start with a letter or digit'],
  [{ auth: { ...jwt, issuer: 'id.example.com' } }, 'auth.issuer: must be an https URL'],
  [{ auth: { ...jwt, audience: [] } }, 'auth.audience: Too small'],
  [{ principals: { ann: {} } }, 'principals.ann: must be the ARN of one IAM role or user'],
  [{ principals: { [`${role}*`]: {} } }, 'with no session or wildcard'],
  [{ principals: { [`arn:aws:sts::${account}:assumed-role/a/ann`]: {} } }, 'with no session'],
  [{ principals: { [role]: { role: 'root' } } }, 'role: Invalid option'],
  [{ principals: { [role]: { groups: ['sluice-admins'] } } }, 'give a role as a role'],
  [
    { config: { rules: [{ name: 'r', when: {}, queue: 'etl' }] } },
    'config.rules.0.queue: there is no queue named etl',
  ],
  [{ config: 'missing.yaml' }, 'missing.yaml: ENOENT'],
  [{ encryptionKey: 'arn:aws:kms:key' }, 'encryptionKey: must be a KMS key construct'],
  [{ domain: { name: 'https://example.com' } }, 'domain.name: must be a host name'],
])('refuses the props %j', (props, message) => {
  expect(() => new Sluice(newStack(), 'Sluice', props)).toThrow(message);
});

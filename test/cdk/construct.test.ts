import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { beforeAll, describe, expect, it } from 'vitest';
import { environmentStack } from '../../infra/cdk/environment-stack.ts';
import { Sluice } from '../../infra/cdk/index.ts';
import { routeKey } from '../../shared/api/route.ts';
import { routes } from '../../shared/api/routes.ts';
import { hasRole } from '../../shared/core/caller.ts';
import { tableSchema } from '../../shared/platform/table-schema.ts';
import { account, allows, newApp, newStack, region, synthesize } from './synthesize.ts';

let template;
let tuned;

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

  const environments = { prod: { reservedConcurrency: 205, maxMemoryMb: 512 } };
  const app = newApp({ env: 'prod', environments });
  const prod = environmentStack(app);
  tuned = { ...synthesize(prod), stack: prod };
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

  it('watches the table and each of its indexes for throttles', () => {
    const alarm = template.all('Alarm').find(({ path }) => path.includes('TableThrottles'));
    const watched = alarm.Metrics.flatMap(({ MetricStat }) => MetricStat?.Metric ?? []).map(
      ({ MetricName, Dimensions }) =>
        `${MetricName} ${Dimensions.find(({ Name }) => Name !== 'TableName')?.Value ?? 'table'}`,
    );
    expect(watched).toEqual([
      'ReadThrottleEvents table',
      'WriteThrottleEvents table',
      ...tableSchema.indexes.map((index) => `WriteThrottleEvents ${index}`),
      'ThrottledRequests Query',
    ]);
  });

  it('has as many alarm metrics as docs/cost.md pays for', () => {
    const metricsOf = ({ Metrics }) => Metrics?.filter(({ MetricStat }) => MetricStat).length ?? 1;
    const count = template.all('Alarm').reduce((sum, alarm) => sum + metricsOf(alarm), 0);
    const page = readFileSync(join(import.meta.dirname, '../../docs/cost.md'), 'utf8');
    expect(page.replaceAll(/ +/g, ' ')).toContain(
      `| Alarms | ${count} metrics at $0.10 | $${(count / 10).toFixed(2)} |`,
    );
  });

  it('writes its access log under /aws/vendedlogs/, with a name that no retry meets again', () => {
    const group = template.all('LogGroup').find(({ path }) => path.includes('/Api/'));
    expect(group.LogGroupName).toBe(`/aws/vendedlogs/sluice/${template.all('Api')[0].id}`);
    expect(group.DeletionPolicy).toBe('RetainExceptOnCreate');
  });

  it('has an entry in the runbook for each alarm, and no other', () => {
    const page = readFileSync(join(import.meta.dirname, '../../docs/operating.md'), 'utf8');
    const entries = [...page.split('## Runbook')[1].matchAll(/^### (\w+)$/gm)].map(([, id]) => id);
    const alarms = template.all('Alarm').map(({ path }) => path.split('/').at(-2));
    expect(alarms).toEqual(entries.filter((id) => id !== 'LauncherErrors'));
  });
});

describe('an environment that keeps its data, with a reservation and little memory', () => {
  it('can be deployed again after a first deployment that failed', () => {
    expect(tuned.stack.terminationProtection).toBe(false);
  });

  it('gives no function more than maxMemoryMb', () => {
    expect(Math.max(...tuned.all('Function').map(({ MemorySize = 128 }) => MemorySize))).toBe(512);
  });

  it('lets no more calls through to a function than Lambda allows its reservation', () => {
    const [{ RouteSettings }] = tuned.all('Stage');
    for (const name of ['allocate', 'renew', 'release', 'pool-acquire']) {
      const rate = Object.values(routes)
        .filter(({ lambda }) => lambda === name)
        .reduce((sum, route) => sum + RouteSettings[routeKey(route)].ThrottlingRateLimit, 0);
      expect(rate, name).toBeLessThanOrEqual(
        10 * tuned.functions[name].ReservedConcurrentExecutions,
      );
    }
  });

  it('holds no call for a launch, since any number of slots may launch at once', () => {
    const { SLUICE_SETTINGS } = tuned.functions['pool-acquire'].Environment.Variables;
    expect(JSON.parse(SLUICE_SETTINGS)).toMatchObject({ heldWaiters: 10, holdsLaunches: false });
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
  [{ maxMemoryMb: 256 }, 'maxMemoryMb: Too small'],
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

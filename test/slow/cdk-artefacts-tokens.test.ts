import { afterAll, beforeAll, expect, it } from 'vitest';
import { Sluice } from '../../infra/cdk/index.ts';
import { ask, granted, oneQueue, release } from '../admission/lease-calls.ts';
import { bearer } from '../cdk/api-gateway.ts';
import { deploy } from '../cdk/deployment.ts';
import { runBundle, runLease, runPool } from '../cdk/journeys.ts';
import { newStack, synthesize } from '../cdk/synthesize.ts';

const config = oneQueue({ limit: 1 });

let sluice, template, user;

beforeAll(async () => {
  const stack = newStack();
  new Sluice(stack, 'Sluice', {
    config,
    auth: {
      type: 'jwt',
      issuer: 'https://id.example.com',
      audience: ['sluice'],
      scopes: ['sluice/use'],
      userClaim: 'username',
      groupsClaim: 'cognito:groups',
      adminGroups: ['Data Platform'],
    },
    principals: { gateway: { role: 'service' } },
  });
  template = synthesize(stack);
  sluice = await deploy(template);
  user = sluice.as(bearer({ sub: 'id', username: 'ann' }));
});
afterAll(() => sluice?.stop());

it('runs a lease', () => runLease(user));
it('runs a pool', () => runPool(user, sluice.as(bearer({ username: 'engine' }))));
it('runs a bundle', () => runBundle(user, 'small'));

it('wants a token with the scope on every route but health', () => {
  const open = template
    .all('Route')
    .filter(
      (route) =>
        route.AuthorizationType !== 'JWT' || route.AuthorizationScopes?.[0] !== 'sluice/use',
    );
  expect(open.map(({ RouteKey }) => RouteKey)).toEqual(['GET /v1/health']);
  expect(template.all('Authorizer')).toMatchObject([
    { JwtConfiguration: { Issuer: 'https://id.example.com', Audience: ['sluice'] } },
  ]);
});

it('gives roles by the groups and the principals that it names', async () => {
  const roleOf = async (username, ...groups) =>
    (await sluice.as(bearer({ username, 'cognito:groups': groups })).get('/v1/whoami')).body.role;
  expect(await roleOf('ann', 'Data Platform')).toBe('admin');
  expect(await roleOf('ann', 'Data', 'Platform', 'sluice-admins')).toBe('user');
  expect(await roleOf('gateway')).toBe('service');
});

it('holds no waiter open when no concurrency is reserved', async () => {
  const holder = await granted(user);
  const { body } = await ask(user, { waitSeconds: 25, queueTimeoutSeconds: 20 });
  expect(body.state).toBe('queued');
  expect(body.retryAfterMs).toBeGreaterThan(0);
  await release(user, holder);
});

import { randomBytes, randomUUID } from 'node:crypto';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Sluice } from '../../infra/cdk/index.ts';
import { configSchema } from '../../shared/config/config.ts';
import { ConfigStore } from '../../shared/config/config-store.ts';
import { packConfig } from '../../shared/config/packed-config.ts';
import {
  ask,
  granted,
  inTurn,
  oneQueue,
  putConfig,
  queued,
  release,
  renew,
  totals,
} from '../admission/lease-calls.ts';
import { bearer, session } from '../cdk/api-gateway.ts';
import { deploy } from '../cdk/deployment.ts';
import { fetchBundle, runBundle, runLease, runPool } from '../cdk/journeys.ts';
import { account, allows, newStack, synthesize } from '../cdk/synthesize.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import {
  attemptPath,
  largeProfileText,
  profile,
  report,
  thread,
  upload,
} from '../profiles/fixtures.ts';

const config = oneQueue({ limit: 1 });
const packed = (document) => ({ Document: packConfig(configSchema.parse(document)) });

// The tests of a deployment run in order: the last compares the policies with what the rest did.
describe('deployed with IAM', () => {
  let sluice, template, user, admin, service, engine;

  beforeAll(async () => {
    const stack = newStack();
    const listed = Array.from({ length: 2000 }, (_, n) => [
      `arn:aws:iam::${account}:role/sso/eu/team-${n}`,
      { groups: [`team-${n}`] },
    ]);
    const construct = new Sluice(stack, 'Sluice', {
      name: 'test',
      config,
      principals: {
        ...Object.fromEntries(listed),
        [`arn:aws:iam::${account}:role/named`]: { groups: ['listed'] },
      },
      reservedConcurrency: 100,
    });
    const assumedBy = new ServicePrincipal('ec2.amazonaws.com');
    const role = (id, props = {}) => new Role(stack, id, { assumedBy, ...props });
    construct.grantUser(role('Analyst'));
    construct.grantService(role('Gateway', { roleName: 'named' }));
    construct.grantAdmin(role('Operator', { path: '/platform/' }));
    construct.grantEngine(role('Engine'));
    template = synthesize(stack);
    sluice = await deploy(template);
    const nameOf = (id) =>
      template.all('Role').find(({ path }) => path === `Test/${id}/Resource`).id;
    [user, admin, engine] = ['Analyst', 'Operator', 'Engine'].map((id) =>
      sluice.as(session(nameOf(id))),
    );
    service = sluice.as(session('named'));
  });
  afterAll(() => sluice?.stop());

  it('runs a lease', () => runLease(user));
  it('runs a pool', () => runPool(user, engine));
  it('runs a bundle', () => runBundle(user, 'small'));

  it('answers a stranger on health alone', async () => {
    const stranger = sluice.as(undefined);
    expect((await stranger.get('/v1/health')).body).toEqual({ status: 'ok' });
    expect((await stranger.get('/v1/whoami')).status).toBe(401);
  });

  it('knows each role that is granted or listed, whatever its path', async () => {
    const whoami = async (caller) => (await caller.get('/v1/whoami')).body;
    expect(await whoami(user)).toMatchObject({ role: 'user', groups: [] });
    expect(await whoami(admin)).toMatchObject({ role: 'admin' });
    expect(await whoami(service)).toMatchObject({
      role: 'service',
      groups: ['listed', 'sluice-services'],
    });
    expect(await whoami(sluice.as(session('team-1999')))).toMatchObject({ groups: ['team-1999'] });
    expect(await ask(engine)).toEqual({ status: 403, isFromGateway: true });
  });

  it("lets a role's other session end its lease, and not its namesake in another account", async () => {
    const lease = await granted(sluice.as(session('etl', 'monday')));
    expect((await release(sluice.as(session('etl', 'monday', '999999999999')), lease)).status).toBe(
      404,
    );
    expect((await release(sluice.as(session('etl', 'tuesday')), lease)).status).toBe(200);
  });

  it('gives no role for a session name or a field of the request', async () => {
    const plain = sluice.as(session('etl', 'sluice-admins'));
    expect((await ask(plain, { user: 'ann' })).body.code).toBe('forbidden');
    expect((await ask(plain, { groups: ['sluice-admins'] })).body.code).toBe('forbidden');
    expect((await ask(plain, { role: 'admin' })).body.code).toBe('invalid-request');
    expect((await plain.post('/v1/queues/q/pause', {})).body.code).toBe('forbidden');
  });

  it('holds a waiter open until another process frees the slot', async () => {
    const holder = await granted(user);
    const held = ask(user, { waitSeconds: 20 });
    await expect.poll(async () => (await totals(user)).queued, { timeout: 15_000 }).toBe(1);
    await release(user, holder);
    const { body } = await held;
    expect(body.state).toBe('granted');
    await release(user, body);
  });

  describe('the configuration', () => {
    it('belongs to the deployment that gives one', async () => {
      expect(sluice.created).toMatchObject({ Status: 'SUCCESS', RequestId: 'request' });
      expect((await putConfig(admin, config)).body).toMatchObject({
        status: 409,
        code: 'config-managed',
      });
    });

    it('may be far over 4 KB', async () => {
      const rules = Array.from({ length: 1000 }, (_, n) => ({
        name: `r${n}`,
        when: { tag: [randomUUID()] },
        queue: 'q',
      }));
      const properties = packed({ ...config, rules });
      expect(properties.Document.length).toBeGreaterThan(30_000);
      expect((await sluice.configure('Update', properties)).Status).toBe('SUCCESS');
      expect((await admin.get('/v1/config')).body.rules).toHaveLength(1000);
    });

    it('fails a deployment that removes a busy queue, and says why', async () => {
      const lease = await granted(user);
      expect(await sluice.configure('Update', packed({}))).toMatchObject({
        Status: 'FAILED',
        Reason: expect.stringContaining('queues.q: has 1 running'),
        PhysicalResourceId: sluice.created.PhysicalResourceId,
      });
      await release(user, lease);
    });

    it('stays in force, and goes back to admins, when a deployment gives none', async () => {
      expect((await sluice.configure('Update', {})).Status).toBe('SUCCESS');
      expect((await admin.get('/v1/config')).body.rules).toHaveLength(1000);
      expect((await putConfig(admin, config)).status).toBe(200);
      expect((await admin.get('/v1/config/versions')).body.versions[1].author).toBe('stack Test');
    });

    it('is left alone when the stack is deleted', async () => {
      expect((await sluice.configure('Delete', packed({}))).Status).toBe('SUCCESS');
      expect((await admin.get('/v1/config')).body.queues.q.limit).toBe(1);
    });
  });

  describe('the rarer paths', () => {
    it('serves every listing of jobs', async () => {
      const { jobId } = (
        await service.post('/v1/leases', { cost: 1, externalId: 'e', user: 'ann' })
      ).body;
      for (const filter of ['', 'user=ann', 'queue=SMALL', 'state=running', 'externalId=e']) {
        expect((await service.get(`/v1/jobs?${filter}`)).body.jobs[0].jobId).toBe(jobId);
      }
    });

    it('takes a large profile by URL, gives it back by URL, and has the worker bundle it', async () => {
      const path = attemptPath('large');
      // Noise does not compress, so the part and the bundle are sent to S3 in several pieces.
      const text = largeProfileText(4e6, {
        plan: randomBytes(7e6).toString('base64'),
        prepareId: { part1: 1, part2: 256 },
      });
      expect((await upload(user, path, 'full', text)).status).toBe(200);
      const { status, body } = await user.get(`${path}/profile`);
      expect(status).toBe(307);
      expect((await (await fetch(body.url)).json()).user).toBe('alice');
      expect(await fetchBundle(user, 'large', 202)).toContain('profile_attempt_0.json');
    });

    it("merges a prepared query's parts, and bundles them", async () => {
      const path = attemptPath('parts');
      await user.put(`${path}/profile/executors/n0`, report(0, [[0, thread(0)]]));
      await user.put(`${path}/profile/tail`, profile([], { prepareId: { part1: 1, part2: 256 } }));
      const [merged, cached] = await inTurn(2, () => user.get(`${path}/profile`));
      expect(merged.body.fragmentProfile).toHaveLength(1);
      expect(cached.text).toBe(merged.text);
      await fetchBundle(user, 'parts', 200);
    });

    it("clears a user's ended engines to make room under the cap", async () => {
      await putConfig(admin, { ...config, pools: { maxEnginesPerUser: 1 } });
      sluice.advance(5000);
      await runPool(user, engine);
      expect((await poolCalls(user).acquire({ shareLevel: 'CONNECTION' })).action).toBe('launch');
    });

    /** A queue with tickets that wait and one that has been moved, whose limit may go up to 3. */
    async function backedUpQueue(queue) {
      const { body: document } = await admin.get('/v1/config');
      document.queues[queue] = { limit: 1, lookahead: 0, direct: true };
      await putConfig(admin, document);
      sluice.advance(5000);
      const first = await granted(user, { queue });
      const [holder, ...waiters] = await inTurn(3, () => queued(user, { queue }));
      await release(user, first);
      document.queues[queue].limit = 3;
      return { queue, holder, waiters, raised: document };
    }

    it.each([
      ['allocate', ({ queue }) => ask(user, { queue })],
      ['renew', ({ waiters }) => renew(user, waiters[0])],
      ['release', ({ holder }) => release(user, holder)],
      ['lease-cleanup', () => sluice.cleanUp()],
    ])('has %s carry to a gate a change whose maker crashed', async (name, call) => {
      const backedUp = await backedUpQueue(name);
      const store = new ConfigStore(sluice.table);
      const state = await store.read();
      await store.replace(
        state,
        { ...state, config: backedUp.raised, revision: state.revision + 1 },
        name,
      );
      sluice.advance(5000);
      await call(backedUp);
      expect((await totals(user, name)).running).toBe(name === 'release' ? 2 : 3);
    });

    it.each([
      ['control', (raised) => putConfig(admin, raised)],
      ['configure', (raised) => sluice.configure('Update', packed(raised))],
    ])('has %s fill the slots of a raised limit', async (name, apply) => {
      await apply((await backedUpQueue(name)).raised);
      expect(await totals(user, name)).toMatchObject({ running: 3, queued: 0 });
    });

    it('has a renewal give a waiter a new ticket when its own has gone', async () => {
      await sluice.configure('Update', {});
      const { waiters } = await backedUpQueue('lost');
      const { items } = await sluice.table.query({ partition: 'tickets#lost#lost' });
      for (const item of items) await sluice.table.delete(item);
      expect((await renew(user, waiters[1])).body.state).toBe('queued');
    });

    it('cleans up after callers that have gone', async () => {
      await granted(user);
      sluice.advance(3_600_000);
      await sluice.cleanUp();
      expect((await service.get('/v1/jobs?state=running')).body.jobs).toEqual([]);
    });
  });

  it('writes the metrics that the alarms watch, with no dimension but the queue', async () => {
    await expect.poll(() => sluice.functions['lease-cleanup'].logs.at(-1)).toContain('Cleanups');
    const written = Object.values(sluice.functions)
      .flatMap(({ logs }) => logs.filter((line) => line.startsWith('{"_aws"')))
      .map((line) => JSON.parse(line))
      .flatMap(
        ({
          service,
          _aws: {
            CloudWatchMetrics: [{ Namespace, Metrics, Dimensions }],
          },
        }) =>
          Dimensions.map(
            (names) =>
              `${Namespace} ${service} ${Metrics.map(({ Name }) => Name)} ${names.toSorted()}`,
          ),
      );
    const ofQueues = ['Running', 'Queued', 'OldestWait', 'WaitTime', 'Expiries'];
    expect(new Set(written)).toEqual(
      new Set([
        ...[...ofQueues, 'Launches', 'LaunchFailures', 'Cleanups'].map(
          (name) => `Sluice test ${name} service`,
        ),
        ...ofQueues.map((name) => `Sluice test ${name} queue,service`),
      ]),
    );
    expect(
      template.all('Alarm').find(({ MetricName }) => MetricName === 'OldestWait'),
    ).toMatchObject({
      Namespace: 'Sluice',
      Dimensions: [{ Name: 'service', Value: 'test' }],
    });
  });

  it('has used nothing that a policy denies, and all that each allows', () => {
    const faults = Object.entries(sluice.functions).flatMap(([name, { permissions, used }]) => {
      const denied = used.filter((asked) => !permissions.some((each) => allows(each, asked)));
      // Lambda itself writes the logs, under the function's role. S3 checks for the right to list
      // before it says that a key is missing.
      const unused = permissions.filter(
        (each) =>
          !/^logs:|^s3:ListBucket$/.test(each.action) && !used.some((asked) => allows(each, asked)),
      );
      return [
        ...denied.map(({ action, resource }) => `${name} is denied ${action} on ${resource}`),
        ...unused.map(({ action, resource }) => `${name} never uses ${action} on ${resource}`),
      ];
    });
    expect([...new Set(faults)]).toEqual([]);
  });
});

describe('deployed with tokens', () => {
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
});

import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { ask, granted, oneQueue, putConfig, release, totals } from '../admission/lease-calls.ts';
import { session } from '../cdk/api-gateway.ts';
import { deployWithIam, packed } from '../cdk/iam-deployment.ts';
import { patiently } from '../sdk/support.ts';

const noBots = { name: 'no bots', when: { source: { pattern: 'bot-.*' } }, reject: 'No' };
const config = oneQueue({ limit: 1 }, { rules: [noBots] });

let sluice, user, admin, service, engine;

beforeAll(async () => {
  ({ sluice, user, admin, service, engine } = await deployWithIam(config));
});
afterAll(() => sluice?.stop());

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
  await expect.poll(async () => (await totals(user)).queued, patiently).toBe(1);
  await release(user, holder);
  const { body } = await held;
  expect(body.state).toBe('granted');
  await release(user, body);
});

it('matches a pattern, with the library that lies beside its bundle', async () => {
  expect((await ask(user, { source: 'bot-7' })).body.code).toBe('rejected-by-rule');
});

// Each of these goes on from the one before.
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

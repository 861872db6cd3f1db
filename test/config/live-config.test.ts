import { describe, expect, it } from 'vitest';
import { createAdmission } from '../../shared/admission/admission.ts';
import { configSchema } from '../../shared/config/config.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import {
  ask,
  atOnce,
  granted,
  oneQueue,
  putConfig,
  queued,
  release,
  totals,
} from '../admission/lease-calls.ts';
import { startServer } from '../admission/start-servers.ts';
import { startSluice } from '../support/sluice.ts';
import { failEach, gateWrite, stallNext } from '../support/store-faults.ts';

describe('the configuration', () => {
  it('is replaced only on the ETag that is in force, by one of several who try at once', async () => {
    const { admin } = await startSluice();
    const { headers } = await admin.get('/v1/config');
    const put = (costThreshold, sent = { 'if-match': headers.etag }) =>
      admin.put('/v1/config', { costThreshold }, sent);
    expect((await put(1, {})).status).toBe(428);
    const replies = await atOnce(5, put);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 412, 412, 412, 412]);
    const winner = replies.findIndex(({ status }) => status === 200);
    expect(await admin.get('/v1/config')).toMatchObject({
      body: { costThreshold: winner },
      headers: { etag: replies[winner].headers.etag },
    });
  });

  it('takes back what it gives, unchanged', async () => {
    const { admin } = await startSluice({
      config: oneQueue({ limit: 2 }, { rules: [{ name: 'r', when: { tag: 'x' }, queue: 'q' }] }),
    });
    expect((await putConfig(admin, (await admin.get('/v1/config')).body)).body.changes).toEqual([]);
  });

  it('reports changes and warnings on a dry run, and stores nothing', async () => {
    const { admin } = await startSluice();
    const timeZone = 'UTC';
    const { body } = await admin.put('/v1/config?dryRun=true', {
      queues: { LARGE: { limit: 3 }, lost: { limit: 1 } },
      rules: [
        { name: 'wide', when: { tag: ['a', 'b'], hours: '8-18', timeZone }, priority: 1 },
        { name: 'narrow', when: { tag: 'a', minCost: 5, hours: '9-12', timeZone }, priority: 2 },
        { name: 'apart', when: { tag: 'a', hours: '17-19', timeZone }, priority: 2 },
        { name: 'upside-down', when: { minCost: 2, maxCost: 1 }, priority: 1 },
      ],
    });
    expect(body.changes.slice(0, 2)).toEqual([
      { path: 'queues.LARGE.limit', from: 10, to: 3 },
      { path: 'queues.lost', to: { limit: 1 } },
    ]);
    expect(body.warnings).toEqual([
      'rules.1: "narrow" can never match: "wide" comes first, and matches all that it does',
      'rules.3: "upside-down" can never match: its minCost is above its maxCost',
      'queues.lost: nothing can reach it, since no rule names it and it is not direct',
    ]);
    expect((await admin.get('/v1/config')).body.queues.LARGE.limit).toBe(10);
  });

  it('does not call a rule dead if a request for a queue by name can still reach it', async () => {
    const { admin } = await startSluice();
    const rules = [
      { name: 'all', queue: 'SMALL' },
      { name: 'large', queue: 'LARGE' },
      { name: 'banned', when: { tag: 'x' }, reject: 'No' },
      { name: 'never', when: { hours: '9-9', timeZone: 'UTC' }, priority: 1 },
    ];
    expect((await putConfig(admin, oneQueue({ limit: 1 }, { rules }))).body.warnings).toEqual([
      expect.stringContaining('"large" can never match: "all" comes first'),
      expect.stringContaining('"banned" can match only requests that name their queue'),
      expect.stringContaining('"never" can never match: its hours are empty'),
    ]);
    expect((await ask(admin, { tag: 'x' })).body.code).toBe('rejected-by-rule');
  });

  it('names the path and the cause of each error', async () => {
    const { admin } = await startSluice();
    const shares = { SMALL: 1 };
    const cases = [
      [{ queues: { etl: {} } }, 'queues.etl.limit: Invalid input'],
      [{ queues: { etl: { limit: -1 } } }, 'queues.etl.limit: Too small'],
      [{ queues: { etl: { limit: 1, limt: 2 } } }, 'queues.etl.limt: unknown field'],
      [{ queues: { 'a b': { limit: 1 } } }, 'queues.a b: must start with a letter'],
      [{ queues: { constructor: { limit: 1 } } }, 'queues.constructor: is a reserved word'],
      [{ rules: [{ name: 'r', queue: 'nope' }] }, 'rules.0.queue: there is no queue named nope'],
      [{ rules: [{ name: 'direct', priority: 1 }] }, 'rules.0.name: is what the history shows'],
      [{ rules: [{ name: 'r' }] }, 'rules.0: needs either'],
      [
        { rules: [{ name: 'r', priority: 1, when: { hours: '9-17' } }] },
        'rules.0.when.timeZone: is needed',
      ],
      [
        { capacities: { c: { limit: 1, shares: { nope: 1 } } } },
        'capacities.c.shares.nope: there is no such queue',
      ],
      [
        { capacities: { c: { limit: 1, shares }, d: { limit: 1, shares } } },
        'capacities.d.shares.SMALL: this queue already draws on c',
      ],
    ];
    for (const [config, cause] of cases) {
      expect(await putConfig(admin, config)).toMatchObject({
        status: 400,
        body: { detail: expect.stringContaining(cause) },
      });
    }
  });

  it('keeps each version, with its author', async () => {
    const sluice = await startSluice();
    for (const [i, author] of ['ann', 'bob', 'cy'].entries()) {
      await putConfig(sluice.as(author, ['sluice-admins']), { costThreshold: i + 1 });
    }
    const first = (await sluice.admin.get('/v1/config/versions?limit=2')).body;
    const second = (await sluice.admin.get(`/v1/config/versions?cursor=${first.nextCursor}`)).body;
    expect([...first.versions, ...second.versions].map(({ author }) => author)).toEqual([
      'cy',
      'bob',
      'ann',
      'defaults',
    ]);
    expect((await sluice.admin.get('/v1/config/versions/2')).body).toMatchObject({
      author: 'bob',
      config: { costThreshold: 2 },
    });
    expect((await sluice.admin.get('/v1/config/versions/4')).status).toBe(404);
  });

  it('is in force on another server within 5 s', async () => {
    const first = await startServer({});
    const second = await first.another();
    const route = async () => (await second.admin.post('/v1/leases', { cost: 50 })).body.queue;
    expect(await route()).toBe('SMALL');
    await putConfig(first.admin, { costThreshold: 10 });
    first.clock.advance(4100);
    expect(await route()).toBe('LARGE');
  });

  it('keeps a live change over a restart with the same file, and starts though a new file cannot apply', async () => {
    const file = { costThreshold: 5 };
    const { admin, another } = await startServer(file);
    await putConfig(admin, { ...file, ...oneQueue({ limit: 1 }) });
    await granted(admin);
    expect((await another({ config: file })).warnings).toEqual([
      'queues.q: admin has changed it, and that stands',
    ]);
    expect((await another({ config: {} })).warnings).toEqual([
      expect.stringContaining('NOT applied'),
    ]);
    expect(await totals(admin)).toMatchObject({ running: 1 });
  });

  it('cannot be replaced while the deployment owns it', async () => {
    const { admin, platform } = await startSluice();
    const { liveConfig } = createAdmission(platform, new ConfigSource(platform));
    await liveConfig.adopt({ config: configSchema.parse({}), author: 'the stack', managed: true });
    expect(await putConfig(admin, {})).toMatchObject({
      status: 409,
      body: { code: 'config-managed' },
    });
    const changes = [{ path: 'queues.SMALL.limit', from: 100, to: 5 }];
    const refused = await admin.post('/v1/config/queues/SMALL/limits', { changes });
    expect(refused.body.code).toBe('config-managed');
    expect((await admin.post('/v1/queues/SMALL/pause', {})).status).toBe(200);
    await liveConfig.adopt({ author: 'the stack', managed: false });
    expect((await putConfig(admin, {})).status).toBe(200);
  });
});

describe('a queue', () => {
  const shared = oneQueue({ limit: 1 }, { capacities: { c: { limit: 1, shares: { q: 1 } } } });

  it('is moved or removed only when it is empty', async () => {
    const { admin } = await startSluice({ config: oneQueue({ limit: 1 }) });
    const lease = await granted(admin);
    for (const config of [{}, shared]) {
      expect(await putConfig(admin, config)).toMatchObject({
        status: 409,
        body: { code: 'queue-busy' },
      });
    }
    await release(admin, lease);
    expect((await putConfig(admin, shared)).status).toBe(200);
    await granted(admin);
    expect(await totals(admin)).toMatchObject({
      running: 1,
      paused: false,
      capacity: { name: 'c' },
    });
  });

  it('is paused by a repeat of a call that failed before it reached the gate', async () => {
    const { admin, proxy, another } = await startServer(oneQueue({ limit: 1 }));
    const stale = await another();
    await release(stale.ann, await granted(stale.ann));
    const mend = failEach(proxy, gateWrite);
    expect((await admin.post('/v1/queues/q/pause', {})).status).toBe(503);
    mend();
    expect((await admin.post('/v1/queues/q/pause', {})).body.paused).toBe(true);
    await queued(stale.ann);
  });

  it('stays where it is if a query slips in while it is being moved', async () => {
    const first = await startServer(oneQueue({ limit: 1 }));
    const second = await first.another();
    const shutting = stallNext(first.proxy, 'config.replace');
    const moving = putConfig(first.admin, shared);
    await shutting.reached;
    await granted(second.admin);
    await shutting.resume();
    expect((await moving).body.code).toBe('queue-busy');
    expect(await totals(first.admin)).toMatchObject({ running: 1, paused: false });
  });

  it('is never granted from its old gate by a server that has not heard of the move', async () => {
    const first = await startServer(oneQueue({ limit: 1 }));
    const stale = await first.another();
    await totals(stale.admin);
    await putConfig(first.admin, shared);
    await granted(first.admin);
    expect((await ask(stale.admin, { jobId: 'j' })).status).toBe(429);
    await queued(stale.admin, { jobId: 'j' });
  });
});

import { describe, expect, it } from 'vitest';
import { everyPage } from '../support/every-page.ts';
import { atOnce, inTurn } from '../support/repeat.ts';
import { distinct } from './pool-calls.ts';
import { startPools, startSharedPools } from './start-pools.ts';

describe('a stranger', () => {
  it("can neither reach, register nor drain another's engine", async () => {
    const { tom, as } = await startPools();
    const eve = as('eve', ['tom']);
    const ready = await tom.start();
    const launching = await tom.acquire({ subdomain: 'next' });
    const { engineToken } = await eve.acquire({ shareLevel: 'GROUP' });
    for (const engine of [ready, launching]) {
      for (const call of ['get', 'unreachable', 'renew', 'end']) {
        expect([call, (await eve[call](engine)).status]).toEqual([call, 404]);
      }
      for (const call of ['register', 'heartbeat', 'stopped', 'drain']) {
        expect([call, (await eve[call]({ ...engine, engineToken })).status]).toEqual([call, 403]);
      }
    }
    expect((await eve.acquire({ sessionId: ready.sessionId })).action).toBe('launch');
    expect(distinct(await eve.list(), 'user')).toEqual(['eve']);
    expect(distinct(await tom.list(), 'state')).toEqual(['launching', 'ready']);
    expect((await tom.renew(ready)).status).toBe(200);
  });

  it('cannot pass for another user, a group or the server', async () => {
    const eve = (await startPools()).as('eve', ['guests']);
    for (const wish of [
      { user: 'tom' },
      { shareLevel: 'GROUP', groups: ['finance'] },
      { shareLevel: 'GROUP', group: 'finance' },
      { shareLevel: 'SERVER' },
      { shareLevel: 'SERVER_LOCAL', host: 'h' },
    ]) {
      expect((await eve.tryAcquire(wish)).status).toBe(403);
    }
    for (const query of ['user=tom', 'group=finance']) {
      expect((await eve.http.get(`/v1/engines?${query}`)).status).toBe(403);
    }
  });

  it('finds nothing under an id that Sluice did not make', async () => {
    const { admin } = await startPools();
    const made = { engineId: 'engine-1', engineToken: 'x', sessionId: 's' };
    for (const call of ['get', 'register', 'heartbeat', 'stopped', 'renew', 'end', 'drain']) {
      expect([call, (await admin[call](made)).status]).toEqual([call, 404]);
    }
  });
});

describe('members of a group', () => {
  it("share its engine, but not each other's sessions or lock", async () => {
    const { as, service } = await startPools();
    const [ann, bob] = [as('ann', ['g']), as('bob', ['g'])];
    const wish = { shareLevel: 'GROUP', sessionId: 'same' };
    const launch = await ann.acquire(wish);
    expect((await bob.acquire(wish)).action).toBe('wait');
    await ann.register(launch);
    expect(await bob.list()).toMatchObject([{ tenant: 'g', user: 'ann', sessions: 2 }]);
    expect((await bob.end(launch, '?user=ann')).status).toBe(403);
    expect((await service.renew(launch)).status).toBe(400);
    expect((await service.renew(launch, '?user=bob')).status).toBe(200);
    await bob.end(launch);
    await bob.end(launch);
    expect((await bob.renew(launch)).status).toBe(410);
    expect((await service.renew(launch)).status).toBe(200);
  });
});

describe('an engineToken', () => {
  it("authorises its engine's routes for a caller with no role", async () => {
    const { tom, as } = await startPools();
    const launch = await tom.acquire();
    expect((await as('spark-driver').register(launch)).status).toBe(200);
    expect(await as('spark-driver').directive(launch)).toBe('run');
  });

  it('is kept only as a digest once its engine has registered', async () => {
    const { tom, poolItems } = await startSharedPools();
    const launch = await tom.start();
    const slot = (await poolItems()).find(({ pk }) => pk.includes('slots'));
    expect(JSON.stringify(slot)).not.toContain(launch.engineToken);
    const { tokenDigest } = slot.engines[launch.engineId];
    expect((await tom.heartbeat({ ...launch, engineToken: tokenDigest })).status).toBe(403);
    expect(await tom.directive(launch)).toBe('run');
    await tom.unreachable(launch, { error: `refused ${launch.engineToken}` });
    expect((await tom.acquire()).lastError).toBe('refused [engineToken]');
  });

  it('shows in no listing, log or reply to others, even if its engine quotes it', async () => {
    const { tom, admin, logs } = await startPools();
    const ready = await tom.acquire();
    const command = ({ engineToken }) => `spark-submit engine.jar ${engineToken}`;
    await tom.register(ready, { endpoint: command(ready), attributes: { args: command(ready) } });
    const launching = await tom.acquire({ subdomain: 'launching' });
    const failed = await tom.acquire({ subdomain: 'failed' });
    await tom.stopped(failed, { error: command(failed) });
    await tom.heartbeat({ ...ready, engineToken: launching.engineToken });
    const seen = JSON.stringify([
      await tom.list(),
      await admin.list(),
      (await admin.get(launching)).body,
      await atOnce(3, (i) => tom.acquire({ subdomain: ['default', 'launching', 'failed'][i] })),
      logs,
    ]);
    expect(seen).toContain('"lastError":"spark-submit engine.jar [engineToken]"');
    for (const { engineToken } of [ready, launching, failed])
      expect(seen).not.toContain(engineToken);
  });
});

describe('the listing', () => {
  it('shows state, load and age, and filters as Kyuubi does', async () => {
    const { as, admin, pass } = await startPools();
    const tom = as('tom', ['g']);
    await tom.end(await tom.start());
    await admin.drain(await tom.start({ shareLevel: 'GROUP' }));
    await atOnce(2, (i) => tom.start({ shareLevel: 'CONNECTION', sessionId: `Ref-${i}` }));
    await as('ann').acquire({ engineType: 'TRINO' });
    pass(10);
    const [own, ...others] = await tom.list('?engineType=spark_sql&shareLevel=user');
    expect(others).toEqual([]);
    expect(own).toMatchObject({ state: 'ready', subdomain: 'default', sessions: 0 });
    expect([own.ageMs, own.idleMs]).toEqual([10_000, 10_000]);
    expect(await tom.list('?group=g')).toMatchObject([{ state: 'draining', sessions: 1 }]);
    expect(await tom.list('?shareLevel=CONNECTION')).toHaveLength(2);
    expect(await tom.list('?subdomain=Ref-1')).toMatchObject([{ subdomain: 'Ref-1' }]);
    expect(await admin.list()).toHaveLength(5);
    expect(await admin.list('?user=tom')).toHaveLength(3);
    expect(await admin.list('?state=launching')).toMatchObject([{ tenant: 'ann' }]);
    expect(await as('nobody').list()).toEqual([]);
  });

  it('pages across tenants, each engine once', async () => {
    const { service, admin } = await startPools();
    const launches = await atOnce(40, (i) =>
      service.acquire({ user: `u${i % 25}`, subdomain: `d${i}` }),
    );
    const pages = await everyPage(admin.http, '/v1/engines?limit=7');
    const listed = pages.flatMap(({ engines }) => engines.map(({ engineId }) => engineId));
    expect(listed).toEqual(distinct(launches, 'engineId'));
    expect((await admin.http.get('/v1/engines?cursor=nonsense')).status).toBe(400);
  });

  it("ends a page early when its engines' attributes would overfill a reply", async () => {
    const { tom, admin } = await startPools({ maxEnginesPerUser: 350 });
    const attributes = { a: '表'.repeat(2000), b: '表'.repeat(2000) };
    const registration = { endpoint: '\u0001'.repeat(1024), attributes };
    await inTurn(7, (round) =>
      atOnce(50, (i) => tom.start({ subdomain: `d${round}-${i}` }, registration)),
    );
    const pages = await everyPage(admin.http, '/v1/engines?limit=500');
    expect(pages.length).toBeGreaterThan(1);
    const listed = pages.flatMap(({ engines }) => engines);
    expect([listed.length, distinct(listed, 'engineId').length]).toEqual([350, 350]);
  });
});

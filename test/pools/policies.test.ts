import { describe, expect, it } from 'vitest';
import { atOnce, inTurn } from '../support/repeat.ts';
import { distinct } from './pool-calls.ts';
import { startPools, startSharedPools } from './start-pools.ts';

const indexOf = ({ subdomain }) => Number(subdomain.split('-').at(-1));
const loads = async (caller) =>
  (await caller.list()).sort((a, b) => indexOf(a) - indexOf(b)).map(({ sessions }) => sessions);

describe('POLLING', () => {
  const pool = { size: 5, policy: 'POLLING', name: 'pool_default_name' };

  it('goes round from 0, with a counter for each tenant, and a repeat takes no turn', async () => {
    const { tom, as } = await startPools(pool);
    const answers = await inTurn(10, async (index) => {
      await tom.acquire({ sessionId: `s${index}` });
      return tom.acquire({ sessionId: `s${index}` });
    });
    expect(answers.map(indexOf)).toEqual([0, 1, 2, 3, 4, 0, 1, 2, 3, 4]);
    expect((await as('ann').acquire()).subdomain).toBe('pool_default_name-0');
  });

  it('spreads concurrent callers evenly, and its counter stays small', async () => {
    const { tom, poolItems } = await startSharedPools(pool);
    await inTurn(5, () => atOnce(20, () => tom.acquire()));
    expect(await loads(tom)).toEqual([20, 20, 20, 20, 20]);
    const counter = (await poolItems()).find(({ pk }) => pk.includes('turns'));
    expect(Object.keys(counter).filter((name) => name.startsWith('@'))).toHaveLength(36);
  });

  it('keeps a session on its slot after the launch there has failed', async () => {
    const { tom } = await startPools(pool);
    await tom.start();
    const launch = await tom.acquire();
    await tom.stopped(launch, { error: 'no room' });
    expect(indexOf(await tom.acquire({ sessionId: launch.sessionId }))).toBe(1);
  });
});

describe('ADAPTIVE', () => {
  const pool = { size: 9, policy: 'ADAPTIVE', targetSessions: 4 };

  it('starts 2 engines for 6 concurrent sessions, where RANDOM starts engines that nobody needs', async () => {
    const { as } = await startPools(pool);
    const started = async (policy) => {
      const launches = [];
      await atOnce(6, (index) => as(policy).connect({ policy, sessionId: `s${index}` }, launches));
      return launches.length;
    };
    expect(await started('ADAPTIVE')).toBe(2);
    expect(await loads(as('ADAPTIVE'))).toEqual([4, 2]);
    expect(await started('RANDOM')).toBeGreaterThan(2);
  });

  it('grows only when every engine is at the target, across servers', async () => {
    const { tom, another } = await startSharedPools(pool);
    const callers = [tom, (await another()).tom];
    await atOnce(22, (index) => callers[index % 2].connect());
    expect(await loads(tom)).toEqual([4, 4, 4, 4, 4, 2]);
  });

  it('passes the target, evenly, once the pool cannot grow', async () => {
    const { tom } = await startPools({ ...pool, size: 2 });
    await inTurn(10, () => tom.connect({ targetSessions: 2 }));
    expect(await loads(tom)).toEqual([5, 5]);
  });

  it('packs new sessions on the fullest engine, so that the rest idle out', async () => {
    const { tom, pass } = await startPools({ ...pool, idleTimeoutSeconds: 10 });
    const launches = [];
    const sessions = await inTurn(6, () => tom.connect({}, launches));
    for (const session of sessions.slice(0, 5)) await tom.end(session);
    await inTurn(2, () => tom.connect());
    expect(await loads(tom)).toEqual([0, 3]);
    pass(11);
    expect(await atOnce(2, (index) => tom.directive(launches[index]))).toEqual(['stop', 'run']);
  });

  it('does not count sessions that have lapsed', async () => {
    const { tom, pass } = await startPools({ ...pool, sessionTtlSeconds: 10 });
    await inTurn(4, () => tom.connect());
    pass(12);
    await atOnce(4, () => tom.connect());
    expect(await loads(tom)).toEqual([4]);
  });

  it('neither dodges a backoff in another slot, nor waits for it while an engine runs', async () => {
    const { tom, pass } = await startPools({ ...pool, targetSessions: 1 });
    const failOften = () =>
      inTurn(6, async (index) => {
        pass(2 ** index);
        await tom.stopped(await tom.acquire(), { error: 'no room' });
      });
    await failOften();
    expect(await tom.acquire()).toMatchObject({ reason: 'backoff', subdomain: 'engine-pool-0' });
    const { engineId } = await tom.start({ subdomain: 'engine-pool-5' });
    expect(await tom.acquire()).toMatchObject({ action: 'connect', engineId });
  });
});

describe.each(['RANDOM', 'POLLING', 'ADAPTIVE'])('%s', (policy) => {
  it('gives a repeated sessionId the same engine, and counts it once', async () => {
    const { tom } = await startPools({ size: 3, policy, targetSessions: 2 });
    const connectAll = (index) => tom.connect({ sessionId: `s${index}` });
    const first = await inTurn(8, connectAll);
    const again = await atOnce(8, connectAll);
    expect(again.map(({ engineId }) => engineId)).toEqual(first.map(({ engineId }) => engineId));
    expect((await loads(tom)).reduce((sum, load) => sum + load)).toBe(8);
  });

  it('never passes maxSessionsPerEngine: it spills over, and then waits', async () => {
    const { tom } = await startPools({ size: 2, policy, maxSessionsPerEngine: 3 });
    const first = await tom.start({ subdomain: 'engine-pool-0' });
    await tom.start({ subdomain: 'engine-pool-1' });
    const answers = await atOnce(20, () => tom.acquire());
    const waiting = answers.filter(({ action }) => action === 'wait');
    expect([waiting.length, distinct(waiting, 'reason')]).toEqual([16, ['full']]);
    expect(await loads(tom)).toEqual([3, 3]);
    await tom.end(first);
    const { sessionId } = waiting[0];
    expect((await tom.acquire({ sessionId })).engineId).toBe(first.engineId);
  });
});

describe('maxEnginesPerUser', () => {
  it('is escaped by no subdomain, pool name, engine type or share level', async () => {
    const { service, as } = await startPools({ maxEnginesPerUser: 2 });
    const tom = { user: 'tom', groups: ['g'] };
    await service.start(tom);
    await service.start({ ...tom, shareLevel: 'GROUP' });
    for (const wish of [
      { subdomain: 'engine-pool-99' },
      { poolSize: 2, poolName: 'other' },
      { engineType: 'TRINO' },
      { shareLevel: 'CONNECTION' },
      { shareLevel: 'GROUP', subdomain: 'x' },
      { shareLevel: 'SERVER' },
      { shareLevel: 'SERVER_LOCAL', host: 'h' },
    ]) {
      const refused = await service.tryAcquire({ ...tom, ...wish });
      expect(refused).toMatchObject({ status: 429, body: { code: 'engine-limit' } });
    }
    expect((await service.acquire(tom)).action).toBe('connect');
    expect((await as('ann').acquire()).action).toBe('launch');
  });

  it('lets exactly that many of 40 concurrent launches through, across servers', async () => {
    const { tom, another } = await startSharedPools({ maxEnginesPerUser: 5 });
    const callers = [tom, (await another()).tom];
    const replies = await atOnce(40, (i) => callers[i % 2].tryAcquire({ subdomain: `d${i}` }));
    expect(replies.filter(({ body }) => body.action === 'launch')).toHaveLength(5);
    expect(replies.filter(({ status }) => status === 429)).toHaveLength(35);
    expect(await tom.list()).toHaveLength(5);
  });

  it('refuses none of the callers who race for the one engine that it allows', async () => {
    const { tom } = await startPools({ maxEnginesPerUser: 1 });
    expect(distinct(await atOnce(20, () => tom.connect()), 'endpoint')).toHaveLength(1);
  });

  it('keeps a pool to the engines that it has', async () => {
    const { tom } = await startPools({ size: 9, policy: 'POLLING', maxEnginesPerUser: 2 });
    expect(distinct(await inTurn(9, () => tom.connect()), 'engineId')).toHaveLength(2);
  });

  it('has room again once an engine has stopped or died, but not while it drains', async () => {
    const { tom, admin, pass } = await startPools({ maxEnginesPerUser: 1 });
    const first = await tom.start({ subdomain: 'a' });
    await admin.drain(first);
    expect((await tom.tryAcquire({ subdomain: 'a' })).status).toBe(429);
    await tom.stopped(first);
    const second = await tom.start({ subdomain: 'b' });
    pass(32);
    await tom.start({ subdomain: 'c' });
    expect(await tom.directive(second)).toBe('stop');
  });

  it('can be set for one user, also to none', async () => {
    const { tom, as } = await startPools({ users: { tom: { maxEnginesPerUser: 0 } } });
    expect((await tom.tryAcquire()).status).toBe(429);
    expect((await as('ann').acquire()).action).toBe('launch');
  });
});

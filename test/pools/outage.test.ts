import { describe, expect, it } from 'vitest';
import { startPools } from './start-pools.ts';

describe('after an outage of Sluice', () => {
  const whoComesFirst = {
    'the engine itself': () => {},
    cleanup: ({ cleanUp }) => cleanUp(),
    'a renewal': ({ tom }, launch) => tom.renew(launch),
    'a look at the engine': ({ tom }, launch) => tom.get(launch),
    'a launch in another slot': ({ tom }) => tom.start({ subdomain: 'other' }),
  };

  it.each(Object.keys(whoComesFirst))(
    'an engine and its session go on, if %s comes first',
    async (first) => {
      const pools = await startPools();
      const { tom, pass } = pools;
      for (const shareLevel of ['USER', 'CONNECTION']) {
        const launch = await tom.start({ shareLevel });
        pass(290);
        await whoComesFirst[first](pools, launch);
        pass(10);
        expect((await tom.heartbeat(launch)).body).toMatchObject({ directive: 'run', sessions: 1 });
        pass(10);
        await pools.cleanUp();
        expect((await tom.renew(launch)).status).toBe(200);
      }
    },
  );

  it('a draining engine may finish its sessions, also beside a successor', async () => {
    const { tom, admin, pass } = await startPools();
    const old = await tom.start();
    await admin.drain(old);
    pass(100);
    await tom.start();
    expect(await tom.directive(old)).toBe('drain');
  });

  it('a launch ends no engine of its pool but the one whose slot it takes', async () => {
    const { tom, pass } = await startPools({ size: 2, policy: 'ADAPTIVE' });
    const first = await tom.start({ subdomain: 'engine-pool-0' });
    const second = await tom.start({ subdomain: 'engine-pool-1' });
    pass(40);
    expect(await tom.acquire()).toMatchObject({ action: 'launch', subdomain: 'engine-pool-0' });
    expect([await tom.directive(first), await tom.directive(second)]).toEqual(['stop', 'run']);
  });

  it("a launch at its user's cap ends one silent engine, and no more", async () => {
    const { tom, pass } = await startPools({ maxEnginesPerUser: 2 });
    const engines = [await tom.start({ subdomain: 'a' }), await tom.start({ subdomain: 'b' })];
    pass(40);
    await tom.start({ subdomain: 'c' });
    const directives = await Promise.all(engines.map(tom.directive));
    expect(directives.sort()).toEqual(['run', 'stop']);
  });

  it('a caller who may not launch ends no engine', async () => {
    const { as, pass } = await startPools({ users: { ann: { maxEnginesPerUser: 0 } } });
    const [tom, ann] = [as('tom', ['team']), as('ann', ['team'])];
    const launch = await tom.start({ shareLevel: 'GROUP' });
    pass(40);
    expect((await ann.tryAcquire({ shareLevel: 'GROUP' })).status).toBe(429);
    expect(await tom.directive(launch)).toBe('run');
  });

  it('a session that is not renewed again lapses one life later', async () => {
    const { tom, pass } = await startPools();
    const launch = await tom.start();
    pass(100);
    const sessions = [];
    for (let beat = 0; beat < 5; beat++, pass(20)) {
      sessions.push((await tom.heartbeat(launch)).body.sessions);
    }
    expect(sessions).toEqual([1, 1, 1, 1, 0]);
  });
});

describe('an engine that stays silent', () => {
  it('is given up one heartbeat timeout after a renewal has got through', async () => {
    const { tom, pass } = await startPools();
    const launch = await tom.start();
    const statuses = [];
    for (const seconds of [40, 20, 12]) {
      pass(seconds);
      statuses.push((await tom.renew(launch)).status);
    }
    expect(statuses).toEqual([200, 200, 410]);
    expect(await tom.directive(launch)).toBe('stop');
  });

  it('is not shown, and is given up after 15 minutes', async () => {
    const { tom, pass } = await startPools();
    const launch = await tom.start();
    pass(32);
    expect([await tom.list(), (await tom.get(launch)).status]).toEqual([[], 404]);
    pass(900);
    expect(await tom.directive(launch)).toBe('stop');
  });
});

import { describe, expect, it } from 'vitest';
import { atOnce, inTurn } from '../support/repeat.ts';
import { distinct, endpointOf } from './pool-calls.ts';
import { startPools, startSharedPools } from './start-pools.ts';

const slots = (count, name = 'engine-pool') =>
  Array.from({ length: count }, (_, index) => `${name}-${index}`);

/** RANDOM draws from the session's id, so fixed ids make these tests the same on every run. */
const draws = (caller, count, wish = {}, prefix = 's') =>
  atOnce(count, (index) => caller.acquire({ ...wish, sessionId: `${prefix}${index}` }));

describe('a pool of 3 with slots 0 and 2 alive', () => {
  async function startHalfPool() {
    const pools = await startPools({ size: 3 });
    const first = await pools.tom.start({ subdomain: 'engine-pool-0' });
    const third = await pools.tom.start({ subdomain: 'engine-pool-2' });
    return { ...pools, first, third };
  }

  it('reuses the slot that a subdomain pins, launches in an empty one, or is bypassed', async () => {
    const { tom, first } = await startHalfPool();
    expect(await tom.acquire({ subdomain: 'engine-pool-0' })).toMatchObject({
      action: 'connect',
      engineId: first.engineId,
      endpoint: endpointOf(first),
    });
    for (const subdomain of ['engine-pool-1', 'someothers', 'engine-pool-99', 'engine-pool-00']) {
      expect(await tom.acquire({ subdomain })).toMatchObject({ action: 'launch', subdomain });
    }
    expect((await tom.acquire({ subdomain: 'engine-pool-2' })).action).toBe('connect');
  });

  it('draws a slot at RANDOM, then reuses it or launches in it', async () => {
    const { tom, first, third } = await startHalfPool();
    const answers = await draws(tom, 30);
    const answersIn = (slot) => answers.filter(({ subdomain }) => subdomain === slots(3)[slot]);
    expect(distinct(answersIn(0), 'engineId')).toEqual([first.engineId]);
    expect(distinct(answersIn(2), 'engineId')).toEqual([third.engineId]);
    expect(distinct(answersIn(1), 'action')).toEqual(['launch', 'wait']);
    expect(answers.filter(({ action }) => action === 'launch')).toHaveLength(1);
  });
});

describe('the size of a pool', () => {
  it('may differ between callers, who then share the slots that both have', async () => {
    const { tom } = await startPools();
    expect(distinct(await draws(tom, 30, { poolSize: 4 }), 'subdomain')).toEqual(slots(4));
    expect(distinct(await draws(tom, 30, { poolSize: 5 }, 't'), 'subdomain')).toEqual(slots(5));
    expect(await tom.list()).toHaveLength(5);
  });

  it("is the caller's, else the user's, else the server's, and never past the threshold", async () => {
    const users = { a: { size: 2 }, b: { size: 50 }, c: { size: -1 } };
    const { as } = await startPools({ size: 3, users });
    const sizeFor = async (user, wish = {}) => (await as(user).acquire(wish)).poolSize;
    expect(await sizeFor('a')).toBe(2);
    expect(await sizeFor('b')).toBe(9);
    expect(await sizeFor('c')).toBe(0);
    expect(await sizeFor('constructor')).toBe(3);
    expect(await sizeFor('a', { poolSize: 5 })).toBe(5);
    expect(await sizeFor('a', { poolSize: 0 })).toBe(0);
    const answers = await inTurn(12, () => as('d').acquire({ poolSize: 100, policy: 'polling' }));
    expect(distinct(answers, 'subdomain')).toEqual(slots(9));
  });

  it('shrinks by idling out: slots out of range keep their sessions and get no new ones', async () => {
    const settings = { idleTimeoutSeconds: 10, heartbeatTimeoutSeconds: 600 };
    const { tom, another, pass } = await startSharedPools({ ...settings, size: 3 });
    const [kept, , dropped] = await inTurn(3, () => tom.start({ policy: 'POLLING' }));
    await another({ config: { pools: { ...settings, size: 1 } } });
    pass(5);
    expect(distinct(await draws(tom, 10), 'engineId')).toEqual([kept.engineId]);
    expect((await tom.acquire({ sessionId: dropped.sessionId })).engineId).toBe(dropped.engineId);
    await tom.end(dropped);
    pass(11);
    expect(await tom.directive(dropped)).toBe('stop');
    expect(await tom.directive(kept)).toBe('run');
  });
});

describe('the subdomain', () => {
  it('is the one given, else a slot of the pool, else `default`', async () => {
    const { tom } = await startPools();
    for (const [wish, subdomain] of [
      [{ subdomain: 'abc', poolSize: -1 }, /^abc$/],
      [{ poolSize: -1 }, /^default$/],
      [{ subdomain: 'ABC', poolSize: 1 }, /^abc$/],
      [{ poolSize: 3 }, /^engine-pool-[0-2]$/],
      [{ poolSize: 3, poolName: 'Test-pool' }, /^test-pool-[0-2]$/],
      [
        { subdomain: 'kyuubi!@#$%^&*()_+-=[]{};:,.<>?' },
        /^kyuubi!@#\$%\^&\*\(\)_\+-=\[]{};:,.<>\?$/,
      ],
    ]) {
      expect((await tom.acquire(wish)).subdomain).toMatch(subdomain);
    }
  });

  it('gives way to a pool under ignoreSubdomain', async () => {
    const { tom } = await startPools({ ignoreSubdomain: true });
    expect((await tom.acquire({ subdomain: 'abc', poolSize: 1 })).subdomain).toBe('engine-pool-0');
    expect((await tom.acquire({ subdomain: 'abc' })).subdomain).toBe('abc');
  });

  it('is refused, like a pool name, if it could not be a name in a path', async () => {
    const { tom } = await startPools();
    const bad = [
      '',
      '.',
      '..',
      '/',
      '/tmp',
      'tmp/',
      '/tmp/',
      'abc/efg',
      'a\n',
      '🙂',
      'x'.repeat(257),
    ];
    for (const name of bad) {
      for (const field of ['subdomain', 'poolName']) {
        const { status, body } = await tom.tryAcquire({ [field]: name });
        expect([status, body.detail]).toEqual([400, expect.stringContaining(field)]);
      }
    }
    expect((await tom.http.get('/v1/engines?subdomain=a%2Fb')).status).toBe(400);
  });

  it('is the same name in any case and Unicode form, on every route', async () => {
    const { tom } = await startPools();
    const { engineId } = await tom.start({ poolSize: 1, poolName: 'Cafe\u0301' });
    expect((await tom.acquire({ subdomain: 'CAFÉ-0' })).engineId).toBe(engineId);
    expect(await tom.list(`?subdomain=${encodeURI('CAFE\u0301-0')}`)).toMatchObject([{ engineId }]);
  });

  it("picks the engine, whose settings stay its launcher's", async () => {
    const { tom } = await startPools();
    await tom.start({ subdomain: 'spark' }, { attributes: { memory: '1000M' } });
    await tom.start({ subdomain: 'other' }, { attributes: { memory: '1002M' } });
    await tom.start();
    expect((await tom.acquire({ subdomain: 'spark' })).attributes).toEqual({ memory: '1000M' });
    expect(distinct(await tom.list(), 'subdomain')).toEqual(['default', 'other', 'spark']);
  });
});

describe('share levels', () => {
  it('name their engines as Kyuubi does', async () => {
    const { service } = await startPools();
    const type = { engineType: 'flink_sql' };
    for (const [wish, name] of [
      [{ shareLevel: 'CONNECTION' }, 'CONNECTION_SPARK_SQL_u'],
      [{ shareLevel: 'connection', subdomain: 'suffix', poolSize: 2 }, 'CONNECTION_SPARK_SQL_u'],
      [type, 'USER_FLINK_SQL_u_default'],
      [{ ...type, subdomain: 'abc' }, 'USER_FLINK_SQL_u_abc'],
      [{ shareLevel: 'user', poolSize: 1 }, 'USER_SPARK_SQL_u_engine-pool-0'],
      [{ shareLevel: 'GROUP' }, 'GROUP_SPARK_SQL_g_default'],
      [{ shareLevel: 'GROUP', subdomain: 'abc' }, 'GROUP_SPARK_SQL_g_abc'],
      [{ shareLevel: 'GROUP', group: 'h' }, 'GROUP_SPARK_SQL_h_default'],
      [{ shareLevel: 'GROUP', groups: ['sluice-admins'] }, 'USER_SPARK_SQL_u_default'],
      [{ ...type, shareLevel: 'SERVER' }, 'SERVER_FLINK_SQL_server_default'],
      [{ ...type, shareLevel: 'SERVER', subdomain: 'abc' }, 'SERVER_FLINK_SQL_server_abc'],
      [{ shareLevel: 'SERVER_LOCAL', host: 'H1' }, 'SERVER_LOCAL_SPARK_SQL_server_h1_default'],
      [
        { shareLevel: 'SERVER_LOCAL', host: 'h1', subdomain: 'abc' },
        'SERVER_LOCAL_SPARK_SQL_server_h1_abc',
      ],
    ]) {
      const launch = await service.acquire({ user: 'u', groups: ['g', 'h'], ...wish });
      expect(launch.engineName).toBe(`sluice_${name}_${launch.sessionId}`);
    }
  });

  it('decide who shares an engine', async () => {
    const { service } = await startPools();
    const users = [
      { user: 'ann', groups: ['g'], host: 'h1' },
      { user: 'ann', groups: ['g'], host: 'h1' },
      { user: 'bob', groups: ['g'], host: 'h1' },
      { user: 'cat', groups: ['k'], host: 'h2' },
    ];
    const engines = { CONNECTION: 4, USER: 3, GROUP: 2, SERVER: 1, SERVER_LOCAL: 2 };
    for (const [shareLevel, count] of Object.entries(engines)) {
      const sessions = await atOnce(4, (index) => {
        const { host, ...user } = users[index];
        return service.connect({
          ...user,
          shareLevel,
          ...(shareLevel === 'SERVER_LOCAL' && { host }),
        });
      });
      expect([shareLevel, distinct(sessions, 'endpoint').length]).toEqual([shareLevel, count]);
    }
  });

  it('refuse fields that do not fit them', async () => {
    const { service } = await startPools();
    for (const [wish, field] of [
      [{ shareLevel: 'SERVER_LOCAL' }, 'host'],
      [{ host: 'h1' }, 'host'],
      [{ group: 'g' }, 'group'],
      [{ shareLevel: 'WORLD' }, 'shareLevel'],
      [{ poolsize: 2 }, 'poolsize'],
    ]) {
      const { status, body } = await service.tryAcquire(wish);
      expect([status, body.detail]).toEqual([400, expect.stringContaining(field)]);
    }
  });
});

it('gives any user name engines of its own', async () => {
  const { as } = await startPools();
  const names = [
    ...['tom', 'Tom', 'tom@corp.com', 'tom_corp.com', 'DOMAIN\\tom', 'DOMAIN/tom', 'tom/default'],
    ...['arn:aws:iam::123456789012:role/etl', '汤姆', '__proto__', 'server', '汤'.repeat(512)],
  ];
  const launches = await atOnce(names.length, (index) => as(names[index]).start());
  for (const [index, name] of names.entries()) {
    const { engineId } = launches[index];
    expect(engineId).toMatch(/^\w[\w.-]{0,127}$/);
    expect(await as(name).list()).toMatchObject([{ engineId, tenant: name }]);
  }
});

import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { int32, packet, requestCodes } from '../../clients/proxy/postgres/wire/messages.ts';
import {
  extended,
  frame,
  postgresProxyFor,
  query,
  rawClient,
  sync,
} from '../proxy/postgres-wire.ts';
import { cutOff } from '../sdk/support.ts';
import { eventually, slots, usePostgres } from './postgres-site.ts';

const guarded = usePostgres();

async function cancel(port, { cancelKey }) {
  const canceler = await rawClient(port);
  canceler.send(packet(int32(requestCodes.cancel), cancelKey));
  await canceler.closed;
}

const errorIn = (replies) => replies.find(({ type }) => type === 'E')?.text;

/** It takes a moment to stop, and fails if another with this key is running in the engine. */
const slowToStop = (key) => `DO $$ BEGIN
  ASSERT pg_try_advisory_xact_lock(${key}), 'Another is still running.';
  BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN PERFORM pg_sleep(600); END;
END $$`;

describe('a query', () => {
  it('is admitted as its user, with its program, tags, kind, database and process id', async () => {
    const { connect, jobs } = await guarded();
    const client = await connect({ application_name: 'dbt', options: '-c sluice.tags=etl,night' });
    await client.query("SET application_name = 'report'");
    await client.errorOf('/* sluice.tags=q1 */ WITH w AS (SELECT 1) INSERT INTO nowhere TABLE w');
    await eventually(jobs).toMatchObject([
      {
        ...{ user: 'ann', source: 'report', tags: ['etl', 'night', 'q1'], queryType: 'INSERT' },
        ...{ engine: 'postgres', externalId: String(client.processID), state: 'failed' },
      },
    ]);
  });

  it('goes to LARGE once its shape is known to be slow, also inside a transaction', async () => {
    const { connect, proxy } = await guarded({ slowSeconds: 0.2 });
    const client = await connect();
    const large = () => proxy.metric('queries_total', 'LARGE');
    await client.query('BEGIN; CREATE TEMP TABLE t (n int)');
    await client.query('SELECT pg_sleep($1)', [0.3]);
    await client.query('COMMIT');
    expect(await large()).toBe(0);
    await client.query('select PG_SLEEP(0.31)');
    await eventually(large).toBe(1);
    await client.query('BEGIN; INSERT INTO t VALUES (1)');
    await client.query('SELECT pg_sleep(0.32)');
    await client.query('COMMIT');
    await eventually(large).toBe(2);
  });

  it("of a new shape is routed by the planner's cost, with its parameters", async () => {
    const { connect, jobs } = await guarded({ costThreshold: 5000 });
    const client = await connect();
    await client.query('SELECT 1 AS a FROM generate_series(1, $1::int) LIMIT 1000000', [10]);
    await client.query('SELECT max(n) FROM generate_series(1, $1::int) n', [600_000]);
    await client.query('SELECT min(n) FROM generate_series(1, 600000) n');
    const routed = async () => (await jobs()).map(({ queue, cost }) => [queue, cost > 0]);
    await eventually(routed).toEqual(['LARGE', 'LARGE', 'SMALL'].map((queue) => [queue, true]));
  });

  it('is not run by its EXPLAIN, nor kept from the line by a lock', async () => {
    const { postgres, connect, occupy, untilWaiting } = await guarded(slots(1));
    const client = await connect();
    await client.query('CREATE TABLE once (n int)');
    await client.query('INSERT INTO once VALUES (1)');
    const release = await occupy();
    await postgres.query('BEGIN; LOCK once');
    const counted = client.value('SELECT count(*) FROM once');
    await untilWaiting();
    await postgres.query('COMMIT');
    await release();
    expect(await counted).toBe('1');
    expect(await client.value('SHOW lock_timeout')).toBe('0');
  });
});

describe('cancelling', () => {
  it('ends a wait, and a run, and never hits the next statement', async () => {
    const { proxy, connectRaw, occupy, untilWaiting, active, jobs } = await guarded(slots(1));
    const client = await connectRaw();
    const release = await occupy();
    client.send(query('SELECT 1'));
    await untilWaiting();
    await cancel(proxy.port, client);
    expect(errorIn(await client.until('Z'))).toContain('57014');
    await release();

    client.send(query('SELECT pg_sleep(600)'), query('SELECT pg_sleep(0.1)'));
    await eventually(() => active('pg_sleep(600)')).toBe(1);
    await cancel(proxy.port, client);
    expect(errorIn(await client.until('Z'))).toContain('57014');
    expect(await client.letters()).toBe('TDCZ');
    const states = async () => (await jobs()).map(({ state }) => state);
    await eventually(states).toEqual(['completed', 'canceled', 'canceled', 'completed']);
  });

  it('works through another proxy', async () => {
    const { postgres, server, connectRaw, active } = await guarded();
    const client = await connectRaw();
    client.send(query('SELECT pg_sleep(601)'));
    await eventually(() => active('pg_sleep(601)')).toBe(1);
    await cancel((await postgresProxyFor(server, postgres.port)).port, client);
    expect(errorIn(await client.until('Z'))).toContain('57014');
  });

  it('follows a revocation, and the query is gone before the next starts', async () => {
    const { postgres, server, connect, active } = await guarded(slots(1));
    const other = await postgresProxyFor(server, postgres.port);
    const [first, next] = [await connect(), await connect({ port: other.port })];
    const revoked = first.errorOf(slowToStop(7));
    await eventually(() => active('query_canceled')).toBe(1);
    const isAlone = next.value('SELECT pg_try_advisory_xact_lock(7)');
    const [{ leaseId }] = (await server.admin.get('/v1/queues/SMALL/leases')).body.leases;
    await server.admin.post(`/v1/leases/${leaseId}/revoke`, { reason: 'Too heavy.' });
    expect(await revoked).toMatchObject({ code: '57014', message: expect.stringMatching(/heavy/) });
    expect(await isAlone).toBe(true);
    expect(await first.value('SELECT 1')).toBe(1);
  });

  it("follows its user's cancel in Sluice, while it waits and while it runs", async () => {
    const { server, connect, active } = await guarded(slots(1));
    const [runner, waiter] = [await connect(), await connect()];
    const ann = server.as('ann');
    const ran = runner.errorOf('SELECT pg_sleep(603)');
    await eventually(() => active('pg_sleep(603)')).toBe(1);
    const waited = waiter.errorOf('CREATE TABLE canceled ()');
    const listed = async () => (await ann.get('/v1/queues/SMALL/leases')).body.leases;
    await eventually(listed).toMatchObject([{ state: 'granted' }, { state: 'queued' }]);
    const [running, waiting] = await listed();
    const cancelAs = async (caller, { leaseId }, ifWaiting) =>
      (await caller.post(`/v1/leases/${leaseId}/cancel`, { ifWaiting })).status;
    const canceled = { code: '57014', message: expect.stringContaining('canceled by ann') };

    expect(await cancelAs(server.as('bob'), running, false)).toBe(404);
    expect(await cancelAs(ann, running, true)).toBe(412);
    expect(await cancelAs(ann, waiting, true)).toBe(200);
    expect(await waited).toMatchObject(canceled);
    expect(await active('pg_sleep(603)')).toBe(1);
    expect(await cancelAs(ann, running, false)).toBe(200);
    expect(await ran).toMatchObject(canceled);
    expect(await active('pg_sleep(603)')).toBe(0);
    expect(await waiter.value("SELECT to_regclass('canceled')")).toBeNull();
  });

  it('follows a client that has gone, and drops what it had sent behind', async () => {
    const { postgres, connect, connectRaw, active } = await guarded(slots(1));
    const [client, next] = [await connectRaw(), await connect()];
    client.send(extended(slowToStop(8)), sync, query('CREATE TABLE never ()'));
    await eventually(() => active('query_canceled')).toBe(1);
    client.socket.destroy();
    expect(await next.value('SELECT pg_try_advisory_xact_lock(8)')).toBe(true);
    expect(await postgres.query("SELECT to_regclass('never') AS t")).toEqual([{ t: null }]);
  });

  it('follows maxRunSeconds, also for a COPY that is left open and a client that does not read', async () => {
    const { proxy, connect, connectRaw, active } = await guarded(slots(3, { maxRunSeconds: 2 }));
    const [sleeper, copier, deaf] = [await connect(), await connectRaw(), await connectRaw()];
    const slept = sleeper.errorOf('SELECT pg_sleep(600)');
    copier.send(query('CREATE TEMP TABLE c (n int); COPY c FROM STDIN'));
    deaf.socket.pause();
    deaf.send(query("SELECT repeat('x', 10000), generate_series(1, 1000000)"));
    expect(await slept).toMatchObject({ code: '57014', message: expect.stringMatching(/sluice/) });
    expect(errorIn(await copier.until('Z'))).toContain('57014');
    copier.send(frame('d', Buffer.from('1\n')), frame('c'), query('SELECT 1'));
    expect(await copier.letters()).toBe('TDCZ');
    await eventually(() => proxy.metric('queries_total', 'runtime-exceeded')).toBe(3);
    expect(await active('10000')).toBe(0);
  });

  it('frees the slot of a backend that is terminated', async () => {
    const { postgres, connect, active } = await guarded(slots(1));
    const client = await connect();
    const failed = client.errorOf('SELECT pg_sleep(602)');
    await eventually(() => active('pg_sleep(602)')).toBe(1);
    await postgres.query('SELECT pg_terminate_backend($1)', [client.processID]);
    expect((await failed).code).toBe('57P01');
    expect(await (await connect()).value('SELECT 1')).toBe(1);
  });
});

/** Clients that run short queries until they are stopped. Each query counts its like in the engine. */
function load(clients) {
  const counts = [];
  let isOn = true;
  const sql = `SELECT (SELECT count(*)::int FROM pg_locks WHERE objid = 99 AND pg_sleep(0.001) IS NOT NULL)
    FROM (SELECT pg_advisory_xact_lock_shared(99), pg_sleep(0.02) OFFSET 0) AS held`;
  const loops = clients.map(async (client) => {
    while (isOn) counts.push(await client.value(sql));
  });
  const ended = Promise.all(loops);
  // A test that fails cuts the connections, and has said what is wrong.
  ended.catch(() => {});
  async function stop() {
    isOn = false;
    await ended;
  }
  return { counts, stop };
}

const many = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

describe('the limit', () => {
  it('holds across two proxies, as counted in the engine', async () => {
    const { postgres, server, proxy, connect } = await guarded(slots(3));
    const proxies = [proxy, await postgresProxyFor(server, postgres.port)];
    const clients = await many(16, (index) => connect({ port: proxies[index % 2].port }));
    const { counts, stop } = load(clients);
    for (const each of proxies) {
      await eventually(() => each.metric('queries_total')).toBeGreaterThan(150);
    }
    await stop();
    expect(Math.max(...counts)).toBe(3);
  });

  it('gives no slot and no place to a wrong password', async () => {
    const { proxy, connect, jobs } = await guarded();
    await expect(connect({ password: 'wrong' })).rejects.toMatchObject({ code: '28P01' });
    const eager = await rawClient(proxy.port);
    eager.send(
      packet(int32(3 << 16), 'user', 'ann', 'database', 'postgres', ''),
      query('SELECT 1'),
    );
    await eager.until('R');
    eager.socket.destroy();
    await eventually(() => proxy.metric('connections')).toBe(0);
    expect(await proxy.metric('queries_total')).toBe(0);
    expect(await jobs()).toEqual([]);
  });
});

describe('while Sluice is unreachable', () => {
  it('queries go on for a minute within the slots last held, and usage catches up', async () => {
    const { server, proxy, connect } = await guarded(slots(3));
    const { counts, stop } = load(await many(6, () => connect()));
    await eventually(() => counts.length).toBeGreaterThan(100);
    const forward = proxy.network.intercept;
    proxy.network.intercept = cutOff;
    await sleep(50_000);
    const late = counts.length;
    await sleep(10_000);
    expect(Math.max(...counts.slice(late))).toBe(3);
    expect(await proxy.metric('sluice_unreachable')).toBe(1);
    expect(await proxy.metric('past_limit_total', 'outage')).toBeGreaterThan(counts.length - late);
    expect(proxy.logs.filter(({ message }) => /cannot be reached/.test(message))).toHaveLength(1);

    proxy.network.intercept = forward;
    await eventually(() => proxy.metric('sluice_unreachable')).toBe(0);
    await stop();
    await proxy.stop();
    expect(Math.max(...counts)).toBe(3);
    server.clock.advance(120_000);
    await server.cleanUp();
    const from = new Date(Date.now() - 600_000).toISOString();
    const { rows } = (await server.admin.get(`/v1/usage?by=user&from=${from}`)).body;
    expect(rows).toMatchObject([{ key: 'ann', queries: counts.length }]);
  }, 180_000);

  it('a strict proxy refuses them', async () => {
    const { proxy, connect } = await guarded({}, { whenUnavailable: 'refuse' });
    const client = await connect();
    const forward = proxy.network.intercept;
    proxy.network.intercept = cutOff;
    expect((await client.errorOf('SELECT 1')).code).toBe('53000');
    proxy.network.intercept = forward;
    expect(await client.value('SELECT 2')).toBe(2);
  });
});

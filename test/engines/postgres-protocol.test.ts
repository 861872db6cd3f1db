import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import {
  bind,
  execute,
  extended,
  flush,
  frame,
  parse,
  query,
  sync,
} from '../proxy/postgres-wire.ts';
import { eventually, slots, usePostgres } from './postgres-site.ts';

const guarded = usePostgres();
const noDeletes = { name: 'no', when: { queryType: 'DELETE' }, reject: 'Nothing is deleted here.' };
const long = 'x'.repeat(3_000_000);

const conversations = {
  'a multi-statement query with an error': [query('SELECT 1; SELECT 1/0; SELECT 3'), 1],
  'empty queries': [query(''), query(' ; '), extended(''), sync, 3],
  'several groups at once': [
    ...Array(3)
      .fill([extended('SELECT 2'), sync])
      .flat(),
    3,
  ],
  'an error in a pipeline, which skips a Query too': [
    ...[extended('SELECT 1/0'), query('SELECT 4'), extended('SELECT 5'), sync, query('SELECT 6')],
    2,
  ],
  'a portal that is suspended and resumed': [
    ...[parse('SELECT generate_series(1, 5)'), bind(), execute('', 2), flush, execute('', 2)],
    ...[flush, execute(), sync, 1],
  ],
  'the unnamed statement, across a query that is explained': [
    ...[parse('SELECT 7 AS kept'), sync, parse('SELECT 8 AS new', 'n'), bind('n'), execute(), sync],
    ...[bind(), execute(), sync, 3],
  ],
  'a name that is prepared twice': [
    ...[parse('SELECT 9', 'a'), sync, parse('COMMIT', 'a'), sync, bind('a'), execute(), sync, 3],
  ],
  'COPY in the extended protocol, which swallows a Sync': [
    ...[query('CREATE TEMP TABLE c (n int)'), extended('COPY c FROM STDIN'), sync],
    ...[frame('d', Buffer.from('1\n2\n')), frame('c'), sync, query('COPY c TO STDOUT'), 3],
  ],
  'a COPY that fails on its data': [
    ...[query('CREATE TEMP TABLE c (n int)'), query('COPY c FROM STDIN')],
    ...[frame('d', Buffer.from('x\n')), frame('c'), query('SELECT 1'), 3],
  ],
  'a COPY that fails before it reads': [
    ...[query('CREATE TEMP VIEW v AS SELECT 1 n'), extended('COPY v FROM STDIN'), sync],
    ...[frame('c'), sync, query('SELECT 1'), 4],
  ],
  'a cursor and a prepared statement in SQL': [
    ...['BEGIN', 'DECLARE c CURSOR FOR SELECT 1', 'FETCH 1 FROM c', 'COMMIT'].map(query),
    ...['PREPARE p (int) AS SELECT $1', 'EXECUTE p (3)'].map(query),
    6,
  ],
  'a call by function id': [frame('F', Buffer.from([0, 0, 0, 89, 0, 0, 0, 0, 0, 0])), 1],
  'messages of megabytes': [query(`SELECT '${long}'`), extended(`SELECT '${long}'`), sync, 2],
  'more messages than are sent ahead, in one group': [
    ...[parse('SELECT 11'), ...Array(2500).fill([bind(), execute()]).flat(), sync, 1],
  ],
  'a Bind that is cut short': [parse('SELECT 10 AS odd'), frame('B', '', ''), execute(), sync, 1],
};

describe('through the proxy', () => {
  it('a client gets the same bytes as from Postgres, and leaves no slot taken', async () => {
    const { postgres, proxy, connectRaw } = await guarded(slots(1), { notices: false });
    async function transcript(port, steps) {
      const client = await connectRaw(port);
      client.send(...steps.slice(0, -1));
      const replies = [];
      for (let left = steps.at(-1); left > 0; left--) replies.push(...(await client.until('Z')));
      client.send(query("SELECT 'still in step'"));
      replies.push(...(await client.until('Z')));
      return replies.map(({ type, text }) => type + text);
    }
    for (const [name, steps] of Object.entries(conversations)) {
      const direct = await transcript(postgres.port, steps);
      expect(await transcript(proxy.port, steps), name).toEqual(direct);
      await eventually(() => proxy.metric('running')).toBe(0);
    }
  });

  it('notifications reach a client that waits', async () => {
    const { postgres, connect, occupy, untilWaiting } = await guarded(slots(1));
    const client = await connect();
    const heard = [];
    client.on('notification', ({ payload }) => heard.push(payload));
    const release = await occupy();
    await client.query('LISTEN news');
    const waiting = client.value('SELECT 1');
    await untilWaiting();
    await postgres.query("NOTIFY news, 'hello'");
    await eventually(() => heard).toEqual(['hello']);
    await release();
    expect(await waiting).toBe(1);
  });

  it('what does no work needs no slot, nor does a failed transaction', async () => {
    const { connect, connectRaw, occupy } = await guarded(slots(1));
    const client = await connect();
    await occupy();
    for (const sql of ['BEGIN', "SET work_mem = '8MB'", 'SHOW work_mem', 'SAVEPOINT a', '']) {
      await client.query(sql);
    }
    await client.errorOf('SET nonsense = 1');
    expect((await client.errorOf('SELECT 1')).code).toBe('25P02');
    await client.query('ROLLBACK');
    const raw = await connectRaw();
    raw.send(parse('SELECT 1', 'later'), frame('D', 'Slater'), sync);
    expect(await raw.letters()).toBe('1tTZ');
  });

  it.each([
    'BEGIN; SELECT 1',
    '--\rSELECT 1',
    "SET application_name=$é$'$é$; SELECT 1; --'",
    'SET a.b = 1; --\rSELECT 1',
    "SET standard_conforming_strings = off|SET a.b = '\\''; SELECT 1; --'",
    'BEGIN|SET nonsense = 1|ROLLBACK; SELECT 1',
    'PREPARE p AS SELECT 1|EXECUTE p',
  ])('work waits, however it is written: %j', async (script) => {
    const { connect, occupy, untilWaiting } = await guarded(slots(1));
    const client = await connect();
    await occupy();
    const statements = script.split('|');
    for (const sql of statements.slice(0, -1)) await client.errorOf(sql);
    void client.errorOf(statements.at(-1));
    await untilWaiting();
  });

  it.each([
    ['statement', [query('PREPARE a AS SELECT 1')], [parse('SHOW all', 'a'), sync, bind('a')]],
    [
      'portal',
      [query('DECLARE a CURSOR WITH HOLD FOR SELECT 1')],
      [query('BEGIN'), parse('SHOW all'), bind('', 'a'), sync, query('ROLLBACK'), execute('a')],
    ],
  ])('work waits after a failed try to give its %s to a SHOW', async (_, before, after) => {
    const { server, connectRaw, untilWaiting } = await guarded(slots(1));
    const client = await connectRaw();
    client.send(...before);
    await client.until('Z');
    await server.admin.post('/v1/queues/SMALL/pause', {});
    client.send(...after, sync);
    await untilWaiting();
  });
});

describe('a refusal', () => {
  it.each([
    ['a Query', undefined],
    ['the extended protocol', [1]],
  ])('in %s aborts the transaction, as an error of Postgres would', async (_, values) => {
    const { connect } = await guarded({ rules: [noDeletes] });
    const client = await connect();
    const refused = `DELETE FROM t WHERE n = ${values ? '$1' : 1}`;
    await client.query('CREATE TEMP TABLE t (n int)');
    await client.query('BEGIN');
    await client.query('INSERT INTO t VALUES (1)');
    await client.query('SAVEPOINT s');
    const error = await client.errorOf(refused, values);
    expect(error).toMatchObject({ code: '42501', severity: 'ERROR' });
    expect(error.message).toContain('Nothing is deleted here.');
    await client.query('ROLLBACK TO s');
    expect(await client.value('SELECT count(*) FROM t')).toBe('1');
    await client.errorOf(refused, values);
    expect((await client.query('COMMIT')).command).toBe('ROLLBACK');
    expect(await client.value('SELECT count(*) FROM t')).toBe('0');
  });

  it('in a pipeline undoes its group, and leaves the next group alone', async () => {
    const { connectRaw } = await guarded({ rules: [noDeletes] });
    const client = await connectRaw();
    client.send(query('CREATE TEMP TABLE t (n int)'));
    await client.until('Z');
    const insert = extended('INSERT INTO t VALUES (1)');
    client.send(insert, extended('DELETE FROM t'), insert, sync, extended('TABLE t'), sync);
    expect([await client.letters(), await client.letters()]).toEqual(['12CEZ', '12CZ']);
    client.send(query(`DELETE FROM t WHERE '${long}' = ''`), query('SELECT 1'));
    expect([await client.letters(), await client.letters()]).toEqual(['EZ', 'TDCZ']);
  });

  it.each([
    [{ maxQueued: 0 }, /maxQueued/],
    [{ queueTimeoutSeconds: 0.3 }, /0\.3 s/],
  ])('for %j is 53000, and the connection lives on', async (settings, message) => {
    const { connect, occupy } = await guarded(slots(1, settings));
    const client = await connect();
    const release = await occupy();
    expect(await client.errorOf('SELECT 1')).toMatchObject({
      code: '53000',
      message: expect.stringMatching(message),
    });
    await release();
    expect(await client.value('SELECT 2')).toBe(2);
  });
});

describe('a lock cycle on one slot', () => {
  const cycles = {
    'an UPDATE': ['BEGIN; UPDATE locked SET n = 1', 'UPDATE locked SET n = 2', 0],
    "a transaction's advisory lock": [
      ...['BEGIN; SELECT pg_advisory_xact_lock(1)', 'SELECT pg_advisory_xact_lock(1)', 0],
    ],
    'a SELECT against an ALTER': ['BEGIN; TABLE locked', 'ALTER TABLE locked ALTER n TYPE int', 1],
    'a write inside a function': ['BEGIN; SELECT touch()', 'UPDATE locked SET n = 2', 1],
    "a session's advisory lock": ['SELECT pg_advisory_lock(2)', 'SELECT pg_advisory_lock(2)', 1],
  };

  async function twoClients() {
    const site = await guarded(slots(1));
    const [a, b] = [await site.connect(), await site.connect()];
    await a.query(`CREATE TABLE IF NOT EXISTS locked AS SELECT 0 AS n;
      CREATE OR REPLACE FUNCTION touch() RETURNS void AS 'UPDATE locked SET n = 1' LANGUAGE sql`);
    return { ...site, a, b };
  }

  it.each(Object.entries(cycles))('ends after %s', async (_, [lock, blocked, pastLimit]) => {
    const { proxy, a, b, active, untilWaiting } = await twoClients();
    await a.query(lock);
    const second = b.query(blocked);
    if (pastLimit === 0) await untilWaiting();
    else await eventually(() => active(blocked)).toBe(1);
    expect(await a.value('SELECT 42')).toBe(42);
    await a.query('COMMIT; SELECT pg_advisory_unlock_all()');
    await second;
    const counted = await proxy.metric('past_limit_total', 'lock-cycle');
    expect(Math.min(counted, 1)).toBe(pastLimit);
  });

  it('ends when a writer has idled, and lost its slot', async () => {
    const { proxy, a, b, active } = await twoClients();
    await a.query('BEGIN; UPDATE locked SET n = 1');
    const second = b.query('UPDATE locked SET n = n + 1 RETURNING n');
    await eventually(() => active('n + 1 RETURNING')).toBe(1);
    await a.query('UPDATE locked SET n = $1', [10]);
    await a.query('COMMIT');
    expect((await second).rows).toEqual([{ n: 11 }]);
    expect(await proxy.metric('past_limit_total')).toBe(1);
  });

  it('ends inside a group, which is not committed early', async () => {
    const { postgres, connectRaw, b, active } = await twoClients();
    await postgres.query('GRANT ALL ON locked TO trusted; UPDATE locked SET n = 0');
    const client = await connectRaw();
    client.send(extended('UPDATE locked SET n = 100'), flush);
    await client.until('C');
    const second = b.query('UPDATE locked SET n = n + 2 RETURNING n');
    await eventually(() => active('n + 2 RETURNING')).toBe(1);
    client.send(extended('SELECT 1/(random() * 0)::int'), sync);
    expect(await client.letters()).toBe('12EZ');
    expect((await second).rows).toEqual([{ n: 2 }]);
  });
});

describe('a client that waits', () => {
  it('is told why, and outlives the timeouts for idle and slow sessions', async () => {
    const { connect, occupy } = await guarded(slots(1));
    const client = await connect();
    await client.query(
      'SET idle_in_transaction_session_timeout = 1500; SET statement_timeout = 1500',
    );
    const release = await occupy();
    await client.query('BEGIN');
    const waiting = client.query('SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT 1');
    await sleep(2500);
    expect(client.notices).toEqual([expect.stringMatching(/waiting in SMALL.*SMALL\.limit/)]);
    await release();
    await waiting;
    expect(await client.value('SHOW transaction_isolation')).toBe('serializable');
  });

  it('keeps its transaction when the lock check is not allowed', async () => {
    const { postgres, connect, occupy } = await guarded(slots(1));
    await postgres.query('REVOKE SELECT ON pg_locks FROM PUBLIC');
    const client = await connect();
    const release = await occupy();
    await client.query('BEGIN');
    const waiting = client.value('SELECT $1::int', [5]);
    await eventually(() => client.notices).toHaveLength(1);
    await postgres.query('GRANT SELECT ON pg_locks TO PUBLIC');
    await release();
    expect(await waiting).toBe(5);
    expect(await client.value('SELECT count(*) FROM pg_prepared_statements')).toBe('0');
    expect((await client.query('COMMIT')).command).toBe('COMMIT');
  });

  it('can still run what must be alone in its transaction', async () => {
    const { connectRaw, occupy } = await guarded(slots(1));
    const client = await connectRaw();
    client.send(query('CREATE TEMP TABLE t ()'));
    await client.until('Z');
    const release = await occupy();
    client.send(frame('C', 'Sold'), extended('VACUUM t'), sync);
    await client.until('N');
    await release();
    expect(await client.letters()).toBe('12CZ');
  });
});

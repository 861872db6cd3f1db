import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { BasicAuth, Trino } from 'trino-client';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { statementOf } from '../../clients/proxy/trino/statement.ts';
import { freePort } from '../bench/processes.ts';
import { cliBesideServer } from '../cli/support.ts';
import { trinoProxyFor } from '../proxy/trino-support.ts';
import { clientOf } from '../sdk/support.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';
import { condaEnvironment } from './conda.ts';
import { followGuide } from './follow-guide.ts';
import { runQuery, trinoHome } from './trino.ts';
import { clientTimeoutSeconds, loginOf, startSecuredTrino } from './trino-secured.ts';

let trino;
let python;
beforeAll(async () => {
  python = join(
    await condaEnvironment('trino-python-client', ['trino-python-client']),
    'bin/python',
  );
  trino = await startSecuredTrino();
});
afterAll(() => trino?.stop());

const eventually = (read) => expect.poll(read, { timeout: 120_000, interval: 100 });
const asTest = { 'x-trino-user': 'test' };
const endless = 'SELECT * FROM slow.default.hour';
const oneSlot = (settings = {}, rules = []) => ({
  queues: { SMALL: { limit: 1, ...settings } },
  slowSeconds: 3600,
  rules,
});
const forbidden = { name: 'no', when: { tag: 'forbidden' }, reject: 'Ask the data team first' };
const withTls = () => ({ tlsCert: trino.pemFile, tlsKey: trino.pemFile });

/** A Sluice, and a proxy before the Trino. */
async function guarded(config = {}, { upstream = trino.url, ...options } = {}) {
  const server = await startSluice({ config });
  const proxy = await trinoProxyFor(server, upstream, options);
  const { sluice } = clientOf(server, server.admin);
  const { api } = sluice;
  return {
    ...proxy,
    server,
    sluice,
    api,
    query: (sql, headers) => runQuery(proxy.url, sql, headers),
    failure: (sql, headers) => runQuery(proxy.url, sql, headers).catch((error) => error),
    jobOf: async (externalId) => (await api.listJobs({ externalId })).jobs[0],
    untilWaiting: (count) => eventually(() => proxy.metric('waiting')).toBe(count),
    untilRunning: (count) => eventually(() => proxy.metric('running')).toBe(count),
  };
}

const pageAt = async (uri, options) => (await fetch(uri, options)).json();
const post = (url, body, headers = asTest) =>
  pageAt(`${url}/v1/statement`, { method: 'POST', body, headers });
const infoOf = (id) => pageAt(`${trino.url}/v1/query/${id}`, { headers: asTest });
const allInTrino = () => pageAt(`${trino.url}/v1/query`, { headers: asTest });
const inTrino = async (mark) => (await allInTrino()).filter(({ query }) => query.includes(mark));
const statesOf = async (mark) => (await inTrino(mark)).map(({ state }) => state);

const spanOf = ({ queryStats }) => [queryStats.createTime, queryStats.endTime].map(Date.parse);

/** The most of these queries that were in Trino at one time. */
function mostAtOnce(queries) {
  const spans = queries.map(spanOf);
  return Math.max(
    ...spans.map(([at]) => spans.filter(([from, to]) => from <= at && at < to).length),
  );
}

/** Follows a query until a page passes the test, or is the last. */
async function followUntil(first, isFarEnough = () => false, onReply = () => {}) {
  let page = first;
  while (page.nextUri && !isFarEnough(page)) {
    const reply = await fetch(page.nextUri);
    onReply(reply);
    page = await reply.json();
  }
  return page;
}

/** A header of one of a statement's replies. */
async function headerFrom(url, sql, name, headers = {}) {
  let value;
  const first = await post(url, sql, { ...asTest, ...headers });
  await followUntil(first, undefined, (reply) => {
    value ??= reply.headers.get(name);
  });
  return value;
}

async function inPython({ port }, scenario) {
  const script = join(import.meta.dirname, 'trino-client.py');
  const env = { REQUESTS_CA_BUNDLE: trino.pemFile };
  const { stdout } = await promisify(execFile)(python, [script, port, scenario], { env });
  return JSON.parse(stdout);
}

const npmClient = ({ url }, user = 'ann') =>
  Trino.create({
    server: url,
    auth: new BasicAuth(user, 'secret'),
    ssl: { ca: readFileSync(trino.pemFile) },
  });

async function rowsFromNpm(pages) {
  const rows = [];
  for await (const { data = [], error } of await pages) {
    if (error) return error.errorName;
    rows.push(...data);
  }
  return rows;
}

describe('clients', () => {
  it("serves Python's, with TLS on both sides, passwords, sessions, parameters and transactions", async () => {
    const options = { ...withTls(), upstream: trino.tlsUrl, upstreamCa: trino.pemFile };
    const proxy = await guarded(oneSlot({}, [forbidden]), options);
    const expected = ['9223372036854775807', '77m', [['GERMANY']], [['FRANCE']], [[15_000]]];
    expect(await inPython(proxy, 'everyday')).toEqual(expected);
    const [name, message] = await inPython(proxy, 'refused');
    expect([name, message]).toEqual(['QUERY_REJECTED', expect.stringContaining(forbidden.reject)]);
  });

  it("keeps Python's and npm's waiting for longer than Trino would, and lets them cancel", async () => {
    const proxy = await guarded(oneSlot(), withTls());
    await proxy.api.pauseQueue({ name: 'SMALL', reason: 'upgrade' });
    const npm = npmClient(proxy);
    const waiters = [inPython(proxy, 'wait'), rowsFromNpm(npm.query('SELECT 43'))];
    await proxy.untilWaiting(2);
    const timeout = sleep((clientTimeoutSeconds + 1) * 1000);

    expect(await inPython(proxy, 'cancel')).toEqual([
      expect.stringMatching(/SMALL.*paused: upgrade/),
    ]);
    await proxy.untilWaiting(2);
    const pages = await npm.query("SELECT 'never runs'");
    const { id } = pages.iter.queryResult;
    const canceled = rowsFromNpm(pages);
    await proxy.untilWaiting(3);
    expect((await npm.queryInfo(id)).state).toBe('QUEUED');
    await expect(npmClient(proxy, 'bob').cancel(id)).rejects.toThrow('403');
    await npm.cancel(id);
    expect(await canceled).toBe('USER_CANCELED');

    await timeout;
    await proxy.api.resumeQueue({ name: 'SMALL' });
    expect(await Promise.all(waiters)).toEqual([[[42]], [[43]]]);
    expect(await inTrino('never runs')).toEqual([]);
    // It had to be posted again, so its job must learn its new id.
    const [{ queryId }] = await inTrino('SELECT 43');
    await eventually(() => proxy.jobOf(queryId)).toMatchObject({ user: 'ann' });
  });

  it("tells Java's why it waits, and why it is refused", async () => {
    const proxy = await guarded(oneSlot({ queueTimeoutSeconds: 4 }));
    await proxy.api.pauseQueue({ name: 'SMALL' });
    const program = [
      '-cp',
      join(await trinoHome(), 'lib/*'),
      join(import.meta.dirname, 'TrinoClient.java'),
    ];
    const { stdout } = await promisify(execFile)('java', [...program, proxy.url, 'SELECT 1']);
    expect(stdout).toMatch(/^Waiting for a slot in SMALL, at place 1 .*\nEXCEEDED_TIME_LIMIT: \w/s);
  });

  it('gives the same bytes as Trino does, 64-bit numbers included', async () => {
    const sql = `SELECT 9223372036854775807 - orderkey, 1e-7 * totalprice, 'é😀"nextUri":"http://a/v1/statement/',
      DECIMAL '1.10', comment FROM tpch.tiny.orders, UNNEST(sequence(1, 3)) ORDER BY 1 DESC`;
    async function rowBytes(url) {
      const pages = [];
      for (let { nextUri } = await post(url, sql); nextUri; ) {
        const text = await (await fetch(nextUri)).text();
        ({ nextUri } = JSON.parse(text));
        expect(nextUri ?? url).toContain(url);
        pages.push(/"data":\[(.*)\],"stats"/s.exec(text)?.[1]);
      }
      const rows = pages.filter(Boolean).join(',');
      return [rows.slice(0, 21), rows.length, createHash('sha256').update(rows).digest('hex')];
    }
    const direct = await rowBytes(trino.url);
    expect(direct[0]).toBe('[9223372036854775806,');
    expect(await rowBytes((await guarded()).url)).toEqual(direct);
  });

  it('passes on a page that is asked for twice, other routes, and the address to advertise', async () => {
    const proxy = await guarded();
    const first = await post(proxy.url, 'SELECT * FROM tpch.tiny.region');
    const [once, again] = [await pageAt(first.nextUri), await pageAt(first.nextUri)];
    expect([once.id, again.id]).toEqual([first.id, first.id]);
    expect((await followUntil(again)).stats.state).toBe('FINISHED');
    expect((await pageAt(`${proxy.url}/v1/info`)).nodeVersion.version).toMatch(/^434/);

    const behind = await guarded({}, { advertise: new URL('https://localhost:1') });
    expect((await post(behind.url, 'SELECT 1')).nextUri).toMatch(/^https:\/\/localhost:1\/v1\//);
  });
});

describe('routing', () => {
  it('names each kind of statement as Trino does', async () => {
    for (const sql of [
      '(SELECT 1)',
      'WITH t AS (VALUES 1) TABLE t',
      'SHOW CATALOGS',
      'DESCRIBE tpch.tiny.region',
      'EXPLAIN SELECT 1',
      'EXPLAIN ANALYZE VERBOSE SELECT 1',
      "CREATE TABLE memory.default.a (n int) COMMENT 'AS'",
      'CREATE TABLE memory.default.b (n) AS SELECT 1',
      'CREATE VIEW memory.default.v AS SELECT 1 n',
      'INSERT INTO memory.default.a VALUES 1',
      'UPDATE memory.default.a SET n = 2',
      'DELETE FROM memory.default.a',
      'ANALYZE memory.default.a',
      'ALTER TABLE memory.default.a EXECUTE optimize',
      'ALTER TABLE memory.default.a RENAME TO memory.default.c',
      "EXECUTE IMMEDIATE 'DROP TABLE memory.default.c'",
      'RESET SESSION query_max_run_time',
    ]) {
      const { id } = await trino.query(sql).catch((error) => error);
      const { queryType } = statementOf({ body: Buffer.from(sql), headers: {} });
      expect([sql, queryType]).toEqual([sql, (await infoOf(id)).queryType]);
    }
  });

  it('finds the SQL of a prepared statement that Trino has compressed', async () => {
    const sql = `SELECT ${"'some text', ".repeat(400)} 1`;
    const header = await headerFrom(trino.url, `PREPARE p FROM ${sql}`, 'x-trino-added-prepare');
    expect(header).toContain('zstd');
    const found = statementOf({
      body: Buffer.from('EXECUTE p'),
      headers: { 'x-trino-prepared-statement': header },
    });
    expect(found.sql.replace(/\s/g, '')).toBe(sql.replace(/\s/g, ''));
  });

  it('shows rules the real user, their groups, and the source, tags, catalog and kind', async () => {
    const groups = join(await scratchFolder(), 'groups.yaml');
    await writeFile(groups, 'analysts: [cat]');
    const when = {
      user: 'cat',
      group: 'analysts',
      source: 'dbt',
      allTags: ['a', 'b'],
      engine: 'tpch',
      queryType: 'DESCRIBE',
    };
    const rules = [
      { name: 'all', when, reject: 'All match' },
      { name: 'bob', when: { user: 'bob' }, reject: 'It is bob' },
    ];
    const proxy = await guarded(
      { rules },
      { groups, upstream: trino.tlsUrl, upstreamCa: trino.pemFile },
    );
    const headers = {
      ...loginOf('ann'),
      'x-trino-user': 'cat',
      'x-trino-source': 'dbt',
      'x-trino-client-tags': 'a,b',
      'x-trino-catalog': 'tpch',
    };
    expect((await proxy.failure('SHOW SCHEMAS', headers)).message).toContain('All match');
    expect((await proxy.query('SELECT current_user', headers)).rows).toEqual([['cat']]);
    const unnamed = await followUntil(await post(proxy.url, 'SELECT 1', loginOf('bob')));
    expect(unnamed.error.message).toContain('It is bob');
  });

  it('learns which queries are slow, or asks Trino what a new one will read', async () => {
    const rules = [
      { name: 'slow', when: { minExpectedSeconds: 1.4 }, reject: 'Slow' },
      { name: 'big', when: { minCost: 1e6 }, reject: 'Big' },
    ];
    const proxy = await guarded({ rules }, { explain: true });
    await proxy.query('SELECT * FROM slow.default.seconds WHERE n < 1');
    expect(
      (await proxy.failure('select * from slow.default.seconds where n < 2')).message,
    ).toContain('Slow');
    expect((await proxy.failure('SELECT sum(tax) FROM tpch.sf1.lineitem')).message).toContain(
      'Big',
    );
    const declared = { 'x-trino-resource-estimate': 'EXECUTION_TIME=5m' };
    expect((await proxy.failure('SELECT 1', declared)).message).toContain('Slow');
    expect((await proxy.failure('SELECT * FROM nowhere.a.b')).errorName).toBe('CATALOG_NOT_FOUND');
  });

  it('gives no place in a line to a wrong password, or to a user whom Trino refuses', async () => {
    const proxy = await guarded(oneSlot(), { upstream: trino.tlsUrl, upstreamCa: trino.pemFile });
    await proxy.query('SELECT 1', { ...loginOf('bob'), 'x-trino-user': 'bob' });
    await proxy.api.pauseQueue({ name: 'SMALL' });
    const asBob = (login) => proxy.failure('SELECT 1', { ...login, 'x-trino-user': 'bob' });
    expect((await asBob(loginOf('bob', 'wrong'))).message).toContain('Trino answered 401');
    expect((await asBob({})).message).toContain('Trino answered 401');
    expect(await asBob(loginOf('ann'))).toMatchObject({
      errorName: 'PERMISSION_DENIED',
      message: 'Access Denied: User ann cannot impersonate user bob',
    });
    expect([await proxy.metric('waiting'), await proxy.metric('queries_total')]).toEqual([0, 1]);
  });

  it('gives no place to a user who may run no query, once Trino has said so', async () => {
    const proxy = await guarded(oneSlot());
    const banned = () => proxy.failure('SELECT 1', { 'x-trino-user': 'banned' });
    expect((await banned()).errorName).toBe('PERMISSION_DENIED');
    await proxy.api.pauseQueue({ name: 'SMALL' });
    expect((await banned()).errorName).toBe('PERMISSION_DENIED');
  });

  it('holds a query however its path is spelt, and whatever is done with its link', async () => {
    const proxy = await guarded(oneSlot());
    await proxy.api.pauseQueue({ name: 'SMALL' });
    for (const path of ['statement', 'statement/', 'statement?a']) {
      const options = { method: 'POST', body: "SELECT 'sneaks in'", headers: asTest };
      const { nextUri } = await pageAt(`${proxy.url}/v1/${path}`, options);
      await fetch(nextUri, { method: 'HEAD' });
      const others = [
        nextUri.replace('/queued', '/%71ueued'),
        nextUri.replace(proxy.url, trino.url),
      ];
      for (const link of others) expect((await fetch(link)).status).toBe(404);
    }
    expect(await inTrino('sneaks in')).toEqual([]);
    await proxy.query('SET SESSION query_priority = 2');
  });
});

describe('refusals', () => {
  it('are the errors that Trino has for them', async () => {
    const proxy = await guarded(oneSlot({ maxQueued: 1, queueTimeoutSeconds: 5 }));
    await proxy.api.pauseQueue({ name: 'SMALL' });
    const waiter = proxy.failure('SELECT 1');
    await eventually(async () => (await proxy.api.getQueue({ name: 'SMALL' })).queued).toBe(1);
    expect((await proxy.failure('SELECT 2')).errorName).toBe('QUERY_QUEUE_FULL');
    expect((await waiter).errorName).toBe('EXCEEDED_TIME_LIMIT');
  });

  it('abort a transaction, as a failed query does', async () => {
    const proxy = await guarded({ rules: [forbidden] });
    const none = { 'x-trino-transaction-id': 'NONE' };
    const id = await headerFrom(
      proxy.url,
      'START TRANSACTION',
      'x-trino-started-transaction-id',
      none,
    );
    const inside = { 'x-trino-transaction-id': id };
    await proxy.query('SELECT 1', inside);
    const refusal = await proxy.failure('SELECT 2', {
      ...inside,
      'x-trino-client-tags': 'forbidden',
    });
    expect(refusal.errorName).toBe('QUERY_REJECTED');
    expect((await proxy.failure('COMMIT', inside)).errorName).toBe('TRANSACTION_ALREADY_ABORTED');
  });
});

describe('slots', () => {
  it("are never exceeded by two proxies, by Trino's own clock", async () => {
    const one = await guarded(oneSlot({ limit: 2 }));
    const other = await trinoProxyFor(one.server, trino.url);
    const sql = "SELECT 'counted' FROM slow.default.moment";
    await Promise.all(Array.from({ length: 16 }, (_, n) => runQuery([one, other][n % 2].url, sql)));
    const ran = await inTrino("'counted'");
    expect([ran.length, mostAtOnce(ran)]).toEqual([16, 2]);
  });

  it('go to the next query only once a revoked one has gone from Trino', async () => {
    const one = await guarded(oneSlot());
    const other = await trinoProxyFor(one.server, trino.url);
    const revoked = one.failure(`${endless} -- revoked`);
    await eventually(() => statesOf('-- revoked')).toEqual(['RUNNING']);
    const next = runQuery(other.url, 'SELECT 1');
    const [{ queryId }] = await inTrino('-- revoked');
    await eventually(async () => (await one.jobOf(queryId))?.state).toBe('running');
    const { attempts } = await one.api.getJob({ jobId: (await one.jobOf(queryId)).jobId });
    await one.api.revoke({ leaseId: attempts[0].leaseId, reason: 'too costly' });

    expect(await revoked).toMatchObject({
      errorName: 'ADMINISTRATIVELY_KILLED',
      message: expect.stringContaining('too costly'),
    });
    const after = await infoOf((await next).id);
    // After it has shown a task as ended, Trino may show it as aborting once more.
    let before;
    await eventually(async () => {
      before = await infoOf(queryId);
      return before.finalQueryInfo;
    }).toBe(true);
    const taskEnds = before.outputStage.tasks.map(({ stats }) => Date.parse(stats.endTime));
    expect(Math.max(spanOf(before)[1], ...taskEnds)).toBeLessThanOrEqual(spanOf(after)[0]);
  });

  it('are taken from a query at maxRunSeconds', async () => {
    const proxy = await guarded(oneSlot({ maxRunSeconds: 2 }));
    const { id, message } = await proxy.failure(endless);
    expect(message).toMatch(/Query killed.*(maxRunSeconds|run)/);
    expect((await infoOf(id)).state).toBe('FAILED');
    await proxy.query('SELECT 1');
  });

  it('are freed when a client cancels, goes silent, or has its query killed in Trino', async () => {
    const proxy = await guarded({}, { clientTimeout: 3 });
    const isRunning = ({ stats }) => stats.state === 'RUNNING';
    const start = async () => followUntil(await post(proxy.url, endless), isRunning);
    const endings = {
      USER_CANCELED: [
        ({ nextUri }) => fetch(nextUri, { method: 'DELETE' }),
        ({ id }) => fetch(`${proxy.url}/v1/query/${id}`, { method: 'DELETE', headers: asTest }),
        () => {},
      ],
      ADMINISTRATIVELY_KILLED: [
        ({ id }) => fetch(`${trino.url}/v1/query/${id}/killed`, { method: 'PUT', headers: asTest }),
      ],
    };
    for (const [errorName, ways] of Object.entries(endings)) {
      for (const end of ways) {
        const page = await start();
        await end(page);
        await proxy.untilRunning(0);
        expect(await infoOf(page.id)).toMatchObject({
          finalQueryInfo: true,
          errorCode: { name: errorName },
        });
      }
    }
  });

  it('are not kept for a waiter that has hung up', async () => {
    const proxy = await guarded(oneSlot());
    await proxy.api.pauseQueue({ name: 'SMALL' });
    const { nextUri } = await post(proxy.url, "SELECT 'hung up'");
    await expect(fetch(nextUri, { signal: AbortSignal.timeout(500) })).rejects.toThrow();
    await proxy.untilWaiting(1);
    await proxy.api.resumeQueue({ name: 'SMALL' });
    await proxy.query('SELECT 1');
    expect(await inTrino('hung up')).toEqual([]);
  });
});

it("stores a slow or failed query's job with Trino's id and its profile", async () => {
  const proxy = await guarded();
  const slow = await proxy.query('SELECT count(*) FROM slow.default.seconds');
  const failed = await proxy.failure('SELECT 1 / (regionkey - 3) FROM tpch.tiny.region');
  for (const [{ id }, state] of [
    [slow, 'completed'],
    [failed, 'failed'],
  ]) {
    await eventually(() => proxy.jobOf(id)).toMatchObject({ state, user: 'test' });
    const { jobId } = await proxy.jobOf(id);
    await eventually(() => proxy.sluice.readProfile({ jobId }).catch(String)).toContain(
      'fragmentProfile',
    );
  }
});

it('goes on within its slots while Sluice is stopped for a minute, and usage catches up', async () => {
  const options = { config: oneSlot({ limit: 2 }), settings: { tableName: 'outlasts-a-restart' } };
  const server = await startSluice(options);
  const proxy = await trinoProxyFor(server, trino.url, { retryForMs: 2000 });
  let [finished, isOver] = [0, false];
  const clients = Array.from({ length: 5 }, async () => {
    for (; !isOver; finished++)
      await runQuery(proxy.url, "SELECT 'outage' FROM slow.default.moment");
  });
  await eventually(() => finished).toBeGreaterThan(10);

  await server.stop();
  await sleep(15_000);
  const from = Date.now();
  await sleep(45_000);
  const until = Date.now();
  expect(await proxy.metric('past_limit_total', 'outage')).toBeGreaterThan(0);
  const { dataDir, url } = server;
  const back = await startSluice({ ...options, dataDir, port: Number(new URL(url).port) });
  await eventually(() => proxy.metric('sluice_unreachable')).toBe(0);
  isOver = true;
  await Promise.all(clients);
  await proxy.stop();

  const isInside = (query) => spanOf(query)[0] > from && spanOf(query)[0] < until;
  const duringOutage = (await inTrino("'outage'")).filter(isInside);
  expect(duringOutage.length).toBeGreaterThan(5);
  expect(mostAtOnce(duringOutage)).toBeLessThanOrEqual(2);
  back.clock.advance(120_000);
  await back.cleanUp();
  expect((await back.admin.get('/v1/usage')).body.rows).toMatchObject([
    { key: 'test', queries: finished },
  ]);
});

it('drains on SIGTERM as a command, cancels what outlasts that, and logs no SQL', async () => {
  const { start } = await cliBesideServer();
  const words = `proxy trino --listen 0 --upstream ${trino.url} --drain-seconds 6`;
  const { child, output, ended } = start(words.split(' '));
  await eventually(() => output.stdout).toContain('Listening.');
  const url = `http://${JSON.parse(output.stdout.split('\n')[0]).listen}`;
  const outlasts = runQuery(url, `${endless} -- drained`).catch((error) => error);
  await eventually(() => statesOf('-- drained')).toEqual(['RUNNING']);
  const finishes = await post(url, 'SELECT count(*) FROM slow.default.seconds');
  child.kill('SIGTERM');
  await eventually(() => output.stdout).toContain('Draining.');

  await expect(runQuery(url, 'SELECT 1')).rejects.toThrow('503: The proxy is shutting down');
  expect((await followUntil(finishes)).stats.state).toBe('FINISHED');
  expect((await outlasts).message).toContain('The proxy is shutting down.');
  const { code, stdout, stderr } = await ended;
  expect([code, await statesOf('-- drained')]).toEqual([0, ['FAILED']]);
  expect(stdout + stderr).not.toMatch(/select|slow\.default/i);
});

it('does what the guide to Trino says', async () => {
  const guide = readFileSync('docs/guides/trino.md', 'utf8')
    .replaceAll(/\b8081\b/g, await freePort())
    .replaceAll(/\b8080\b/g, trino.port);
  expect(await followGuide(guide, { PATH: `${dirname(python)}:${process.env.PATH}` })).toBe(2);
});

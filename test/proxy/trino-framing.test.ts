import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { patiently } from '../sdk/support.ts';
import { startSluice } from '../support/sluice.ts';
import { trinoProxyFor } from './trino-support.ts';

/** A proxy before a plain HTTP server, which lists what reaches it. Trino itself is in test/engines. */
async function started(options = {}, reply = (response) => response.writeHead(404).end()) {
  const reached = [];
  const upstream = createServer({ maxHeaderSize: 2 ** 22 }, async (request, response) => {
    reached.push(`${request.method} ${request.url} ${await text(request)}`);
    reply(response, request);
  });
  upstream.on('clientError', (error, socket) => {
    if (error.code.startsWith('HPE_')) reached.push('malformed');
    socket.destroy();
  });
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => upstream.close().closeAllConnections());
  const url = `http://127.0.0.1:${upstream.address().port}`;
  const proxy = await trinoProxyFor(await startSluice(), url, options);
  function send(bytes, { thenEnd = true } = {}) {
    const socket = connect(proxy.port, '127.0.0.1');
    socket[thenEnd ? 'end' : 'write'](bytes);
    return text(socket).catch(() => '');
  }
  return { proxy, upstream, reached, send };
}

it('refuses what is not HTTP, too large or too slow, and says which', async () => {
  const { proxy, reached, send } = await started({ loginSeconds: 0.2 });
  const startupOfPostgres = Buffer.from([0, 0, 0, 8, 4, 210, 22, 47]);
  expect(await send(startupOfPostgres)).toMatch(/^HTTP\/1.1 400 .*these bytes are not HTTP/s);
  for (const start of [
    '',
    'POST /v1/statement HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nSEL',
  ]) {
    expect(await send(start, { thenEnd: false })).toContain('did not arrive within 0.2 s');
  }
  expect(await proxy.metric('refused_connections_total', 'login-timeout')).toBe(2);

  const patient = await started();
  const post = (body, headers) =>
    fetch(`${patient.proxy.url}/v1/statement`, { method: 'POST', body, headers });
  expect(await (await post(Buffer.alloc(17 * 2 ** 20))).text()).toContain('at most 16 MiB');
  const longHeader = `GET / HTTP/1.1\r\nx: ${'x'.repeat(2 ** 21)}`;
  expect(await patient.send(longHeader, { thenEnd: false })).toContain('at most 2 MiB');
  expect([...reached, ...patient.reached]).toEqual([]);
  expect((await post('x', { 'x-trino-prepared-statement': 'x'.repeat(2e6) })).status).toBe(404);
});

it('holds only so many bytes of large requests at once, and still takes small ones', async () => {
  const held = [];
  const { proxy } = await started({}, (response, { url }) =>
    url === '/held' ? held.push(response) : response.writeHead(404).end(),
  );
  const large = Buffer.alloc(16 * 2 ** 20, 'x');
  const post = async (path, body) =>
    (await fetch(proxy.url + path, { method: 'POST', body })).status;
  const posts = Array.from({ length: 8 }, () => post('/held', large));
  await expect.poll(() => held.length, patiently).toBe(8);
  const statuses = async () => [await post('/', large.subarray(0, 2 ** 20)), await post('/', 'x')];
  const whileFull = await statuses();
  for (const response of held) response.end();
  await Promise.all(posts);
  expect([whileFull, await statuses()]).toEqual([
    [503, 404],
    [404, 404],
  ]);
});

/** A query that has a slot, and whose first fetch broke before it could start anything. */
async function afterFailedFetch() {
  const link = (token) => `http://trino/v1/statement/queued/q_1/y/${token}`;
  let fetches = 0;
  const site = await started({}, (response, { method, url }) => {
    if (method === 'POST') response.end(JSON.stringify({ id: 'q_1', nextUri: link(1), stats: {} }));
    else if (url.startsWith('/v1/query/')) response.writeHead(410).end();
    else if (method === 'DELETE') response.writeHead(204).end();
    else if (url.startsWith('/v1/query?')) response.end('[]');
    else if (fetches++ === 0) response.destroy();
    else response.end(JSON.stringify({ id: 'q_1' }));
  });
  const post = { method: 'POST', body: 'SELECT 1', headers: { 'x-trino-user': 'ann' } };
  const { nextUri } = await (await fetch(`${site.proxy.url}/v1/statement`, post)).json();
  await expect.poll(async () => (await fetch(nextUri)).status, patiently).toBe(502);
  return { ...site, retry: async () => (await fetch(nextUri)).json(), fetches: () => fetches };
}

it('keeps the slot of a query whose first fetch failed, for its client to try again', async () => {
  const { proxy, reached, retry } = await afterFailedFetch();
  const looks = () => reached.filter((line) => line.startsWith('GET /v1/query/q_1')).length;
  await expect.poll(looks, patiently).toBeGreaterThan(0);
  // A round trip to the upstream, so that the proxy has had its answer.
  await fetch(`${proxy.url}/v1/query/other`);
  expect(await proxy.metric('running')).toBe(1);
  expect(await retry()).toEqual({ id: 'q_1' });
  await expect.poll(() => proxy.metric('queries_total', 'completed'), patiently).toBe(1);
});

it('never starts a query that lost its slot after its first fetch failed', async () => {
  const { proxy, retry, fetches } = await afterFailedFetch();
  const stopped = proxy.stop();
  await expect.poll(() => JSON.stringify(proxy.logs), patiently).toContain('Stopped a query.');
  expect(await retry()).toHaveProperty('error');
  expect(fetches()).toBe(1);
  await stopped;
});

it('drops a connection past the limit, and counts it', async () => {
  const { proxy, send } = await started({ maxConnections: 1 });
  const first = connect(proxy.port, '127.0.0.1');
  await once(first, 'connect');
  expect(await send('GET / HTTP/1.1\r\nHost: a\r\n\r\n')).toBe('');
  await expect.poll(() => proxy.metric('refused_connections_total', 'too-many'), patiently).toBe(1);
  first.destroy();
});

it("never lets a request's body pass for another request", async () => {
  const { reached, send } = await started();
  const hidden = 'POST /v1/statement HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\nx';
  const head = 'GET /a HTTP/1.1\r\nHost: a\r\nConnection: close\r\nTransfer-Encoding: chunked';
  await send(`${head}\r\n\r\n${hidden.length.toString(16)}\r\n${hidden}\r\n0\r\n\r\n`, {
    thenEnd: false,
  });
  expect(reached).toEqual([`GET /a ${hidden}`]);
});

it('answers 502 while its upstream is down or is no Trino, and quotes none of it', async () => {
  const { proxy, upstream } = await started({}, (response) => response.end('<p>private</p>'));
  const post = () => fetch(`${proxy.url}/v1/statement`, { method: 'POST', body: 'SELECT 1' });
  expect(await (await post()).text()).toContain('its reply is not JSON');
  upstream.close().closeAllConnections();
  expect((await post()).status).toBe(502);
  expect(JSON.stringify(proxy.logs)).not.toMatch(/private|SELECT/);
});

it('survives damaged requests, and passes on only well-formed ones', async () => {
  const { proxy, reached, send } = await started();
  const requests = [
    'POST /v1/statement HTTP/1.1\r\nHost: a\r\nX-Trino-User: ann\r\nContent-Length: 8\r\n\r\nSELECT 1',
    'POST /v1/statement HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nSET\r\n0\r\n\r\n',
    'GET /v1/statement/queued/a_1/y1/1 HTTP/1.1\r\nHost: a\r\nX-Forwarded-Host: b\r\n\r\n',
    'DELETE /v1/query/a_1 HTTP/1.1\r\nHost: a\r\nUpgrade: h2c\r\nExpect: 100-continue\r\n\r\n',
  ];
  const damage = fc.tuple(fc.nat(120), fc.nat(4), fc.uint8Array({ maxLength: 4 }));
  const damaged = fc
    .tuple(
      fc.array(fc.constantFrom(...requests), { minLength: 1, maxLength: 2 }),
      fc.array(damage, { maxLength: 3 }),
    )
    .map(([texts, changes]) =>
      changes.reduce(
        (bytes, [at, cut, added]) =>
          Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + cut)]),
        Buffer.from(texts.join('')),
      ),
    );
  const seed = Number(process.env.SLUICE_FUZZ_SEED ?? 1);
  const numRuns = Number(process.env.SLUICE_FUZZ_RUNS ?? 300);
  const isAnswered = async (bytes) =>
    void expect(await send(bytes)).toMatch(/^(HTTP\/1\.1 \d{3} |$)/);
  await fc.assert(fc.asyncProperty(damaged, isAnswered), { seed, numRuns });
  expect((await fetch(`${proxy.url}/v1/info`)).status).toBe(404);
  expect(reached.length).toBeGreaterThan(numRuns / 10);
  expect(reached).not.toContain('malformed');
});

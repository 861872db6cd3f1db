import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { build } from 'esbuild';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Connection, createApi, fetchTransport, UnavailableError } from '../../clients/sdk/core.ts';
import { Sluice } from '../../clients/sdk/index.ts';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { startSluice } from '../support/sluice.ts';

/** Stands where API Gateway does, and gives these replies in turn. `null` cuts the connection. */
async function scripted(...replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    const reply = replies.length > 1 ? replies.shift() : replies[0];
    if (reply === 'silence') return;
    if (reply) response.writeHead(reply[0], reply[2]).end(reply[1]);
    else response.destroy();
  });
  onTestFinished(() => stopListening(server));
  const url = await listenOnLoopback(server, 0);
  return { url, requests, api: createApi(new Connection({ url: `${url}/`, token: 'a-token\n' })) };
}

describe('typed calls', () => {
  it('call the real handlers with a token', async () => {
    const { url, as } = await startSluice();
    const api = createApi(new Connection({ url, token: () => as('ann', ['bi']).token }));
    expect(await api.whoami()).toEqual({ user: 'ann', groups: ['bi'], role: 'user' });
    await expect(createApi(new Connection({ url })).whoami()).rejects.toMatchObject({
      code: 'unauthenticated',
      status: 401,
    });
  });

  it('take a broken token for a mistake, not for an outage', async () => {
    const api = createApi(new Connection({ url: (await startSluice()).url, token: 'abc\ndef' }));
    await expect(api.whoami()).rejects.toMatchObject({ code: 'unauthenticated' });
  });

  it('put each field where its route expects it', async () => {
    const { api, requests } = await scripted([200, '{}']);
    await api.putConfig({ costThreshold: 5, dryRun: true, 'if-match': '"3"' });
    await api.listJobs({ user: 'a&b c', state: undefined });
    await api.pauseQueue({ name: 'a/b?$&', reason: 'why' });
    expect(requests).toMatchObject([
      {
        url: '/v1/config?dryRun=true',
        headers: { 'if-match': '"3"', authorization: 'Bearer a-token' },
        body: '{"costThreshold":5}',
      },
      { url: '/v1/jobs?user=a%26b%20c' },
      { url: '/v1/queues/a%2Fb%3F%24%26/pause', body: '{"reason":"why"}' },
    ]);
    await expect(api.getJob({ jobId: '..' })).rejects.toThrow('jobId cannot be ".."');
    await expect(api.getJob({})).rejects.toThrow('getJob needs jobId');
  });

  it('retry a lost reply, a failure and a throttle with the same job id', async () => {
    const { api, requests } = await scripted(null, [503, ''], [429, '{}'], [200, '{"a":1}']);
    expect(await api.allocate({ cost: 1 })).toEqual({ a: 1 });
    expect(requests).toHaveLength(4);
    expect(JSON.parse(requests[0].body).jobId).toBeDefined();
    expect(new Set(requests.map(({ body }) => body)).size).toBe(1);
  });

  it('count the time for retries from when a silent call was due to be answered', async () => {
    const { api } = await scripted('silence', 'silence', [200, '{"a":1}']);
    const options = { retryForMs: 200, timeoutMs: 1000 };
    await expect(api.allocate({ waitSeconds: 0 }, options)).rejects.toThrow('no reply');
    expect(await api.allocate({ waitSeconds: 1 }, options)).toEqual({ a: 1 });
  });

  it('take no credential to where a redirect leads', async () => {
    const store = await scripted([200, '{"a":1}']);
    const gateway = await scripted([
      307,
      JSON.stringify({ url: store.url }),
      { location: store.url },
    ]);
    const credentials = { accessKeyId: 'DUMMY', secretAccessKey: 'dummy', sessionToken: 'session' };
    const options = { credentials, region: 'eu-west-2', transport: fetchTransport() };
    const sluice = new Sluice({ url: gateway.url, ...options });
    expect(await sluice.readProfile({ jobId: 'j' })).toBe('{"a":1}');
    expect(Object.keys(store.requests[0].headers).join()).not.toMatch(/amz|authorization/);
  });

  it('give up once the time for retries has passed', async () => {
    const { api } = await scripted(null);
    await expect(api.health({}, { retryForMs: 100 })).rejects.toBeInstanceOf(UnavailableError);
  });

  it("explain API Gateway's own refusals, and do not retry them", async () => {
    const { api, requests } = await scripted([403, '{"message":"Forbidden"}']);
    await expect(api.whoami()).rejects.toThrow(/403 \(Forbidden\).*execute-api:Invoke/);
    expect(requests).toHaveLength(1);
  });

  it('read a profile with a bare NaN, and refuse a page that is no JSON', async () => {
    const { api } = await scripted([200, '{"a":NaN,"b":"\\"NaN","c":-Infinity}'], [200, '<html>']);
    expect(await api.getProfile({ jobId: 'j', attempt: 0 })).toEqual({
      a: null,
      b: '"NaN',
      c: -Infinity,
    });
    await expect(api.health()).rejects.toThrow('sent no JSON');
  });

  it('bundle for a browser', async () => {
    const entryPoints = ['clients/sdk/core.ts'];
    const bundled = await build({ entryPoints, bundle: true, platform: 'browser', write: false });
    expect(bundled.errors).toEqual([]);
  });
});

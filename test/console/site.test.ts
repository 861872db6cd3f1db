import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { consoleSite } from '../../clients/console/server/site.ts';
import { Sluice } from '../../clients/sdk/index.ts';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { granted, oneQueue, totals } from '../admission/lease-calls.ts';
import { startStockS3 } from '../jobs/stock-s3.ts';
import { attemptPath, upload } from '../profiles/fixtures.ts';
import { takeDown } from '../sdk/support.ts';
import { httpCaller } from '../support/http-caller.ts';
import { startSluice } from '../support/sluice.ts';
import { callsAt } from './page-calls.ts';
import { skewedProfile } from './skewed-profile.ts';

const config = oneQueue({ limit: 1 });

/** The console as `sluice console` serves it. Returns its link. */
async function serveFor(client) {
  const site = consoleSite({ client });
  const server = createServer(site.serve);
  onTestFinished(() => stopListening(server));
  return (await listenOnLoopback(server, 0)) + site.signInPath;
}

describe('the page', () => {
  it('is served by a local server with no build step, and may load only its own files', async () => {
    const stranger = httpCaller((await startSluice()).url, undefined);
    const { text, headers } = await stranger.get('/');
    expect(headers['content-security-policy']).toMatch(/^default-src 'none';/);
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http|data:/);

    const paths = [...text.matchAll(/(?:src|href)="([^"]+)"/g)].map(([, path]) => path);
    const files = await Promise.all(paths.map((path) => stranger.get(path)));
    expect(files.map((file) => [file.status, file.headers['content-type']])).toEqual([
      [200, 'image/svg+xml'],
      [200, 'text/css; charset=utf-8'],
      [200, 'text/javascript; charset=utf-8'],
    ]);
    for (const path of ['/console/', '/console/../package.json', '/console/constructor']) {
      expect((await stranger.get(path)).status).toBe(404);
    }
  });
});

describe('signing in', () => {
  it("makes the link's holder an admin, with no token in the link and no key in the log", async () => {
    const server = await startSluice();
    const key = new URL(server.consoleLink).hash.replace('#key=', '');
    expect((await callsAt(server.consoleLink)('whoami')).body).toMatchObject({ role: 'admin' });
    expect(server.consoleLink).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#key=[\w-]{32}$/);
    expect(JSON.stringify(server.logs)).not.toContain(key);
    const direct = httpCaller(server.url, undefined);
    expect((await direct.get('/v1/whoami', { authorization: `Bearer ${key}` })).status).toBe(401);
  });

  it("refuses no key, a forged token and another run's key", async () => {
    const server = await startSluice();
    const other = await serveFor(new Sluice({ url: server.url, token: server.adminToken }));
    for (const bearer of ['', 'a.b.c', 'é'.repeat(32), other.split('=')[1]]) {
      const headers = { authorization: `Bearer ${bearer}` };
      const { status, body } = await callsAt(server.consoleLink)('listQueues', {}, headers);
      expect([status, body.code]).toEqual([401, 'unauthenticated']);
    }
  });

  it("gives a pasted token its own user's rights on a local server, and none elsewhere", async () => {
    const server = await startSluice({ config });
    const asAnn = { authorization: `Bearer ${await server.as('ann').token}` };
    const call = callsAt(server.consoleLink);
    expect((await call('whoami', {}, asAnn)).body).toMatchObject({ user: 'ann', role: 'user' });
    expect((await call('pauseQueue', { name: 'q' }, asAnn)).status).toBe(403);

    const link = await serveFor(new Sluice({ url: server.url, token: server.adminToken }));
    expect((await callsAt(link)('whoami', {}, asAnn)).status).toBe(401);
  });
});

describe('calls', () => {
  it('refuses another host name or origin, even with the key', async () => {
    const server = await startSluice({ config });
    const pause = (headers) => callsAt(server.consoleLink)('pauseQueue', { name: 'q' }, headers);
    for (const headers of [
      { host: 'rebound.example', origin: 'http://rebound.example' },
      { host: 'localhost.example' },
      { origin: 'https://other.example' },
      { origin: 'http://127.0.0.1:1' },
      { origin: 'null' },
    ]) {
      const { status, headers: replied } = await pause(headers);
      expect([status, replied['access-control-allow-origin']]).toEqual([403, undefined]);
    }
    expect((await totals(server.admin)).paused).toBe(false);

    const tunnel = { host: 'localhost:8080', origin: 'http://localhost:8080' };
    expect((await pause(tunnel)).body.paused).toBe(true);
  });

  it('makes only the calls that the page needs, and names the fault in a bad one', async () => {
    const call = callsAt((await startSluice()).consoleLink);
    const refusal = async (...args) => {
      const { status, body } = await call(...args);
      return `${status} ${body.detail}`;
    };
    for (const name of ['putConfig', 'allocate', 'constructor']) {
      expect(await refusal(name)).toMatch(/^404 .*no call of this name/);
    }
    expect(await refusal('getJob', {})).toMatch(/^400 .*needs jobId/);
    expect(await refusal('getJob', { jobId: '..' })).toMatch(/^400 jobId/);
    expect(await refusal('getJob', '{"jobId"')).toMatch(/^400 .*JSON object/);
    expect(await refusal('listJobs', { state: 'odd' })).toMatch(/^400 .*state/);
    expect(await refusal('listJobs', { user: 'x'.repeat(70_000) })).toMatch(/^413/);
  });

  it('signs with its own AWS credentials, and passes the key to nobody', async () => {
    const sent = [];
    const client = new Sluice({
      url: 'https://abc123.execute-api.eu-west-2.amazonaws.com',
      credentials: { accessKeyId: 'DUMMY', secretAccessKey: 'dummy' },
      // It goes nowhere.
      transport: async (request) => {
        sent.push(request);
        return { status: 200, headers: {}, text: '{"queues": []}' };
      },
    });
    const link = await serveFor(client);
    expect((await callsAt(link)('listQueues')).body).toEqual({ queues: [] });
    expect(sent[0].headers.authorization).toMatch(
      /^AWS4-HMAC-SHA256 Credential=DUMMY\/\d+\/eu-west-2/,
    );
    expect(JSON.stringify(sent)).not.toContain(link.split('=')[1]);
  });

  it('says which server is down', async () => {
    const server = await startSluice();
    const link = await serveFor(new Sluice({ url: server.url, token: server.adminToken }));
    await takeDown(server);
    const { status, body } = await callsAt(link)('listQueues');
    expect([status, body.code]).toEqual([502, 'unavailable']);
    expect(body.detail).toContain(server.url);
  });

  it('outlines a profile that is too large for one reply, for its owner alone', async () => {
    const server = await startSluice({ config, s3Endpoint: await startStockS3() });
    const ann = server.as('ann');
    const { jobId } = await granted(ann);
    const text = skewedProfile({ joinThreads: 5000 });
    await upload(ann, attemptPath(jobId), 'full', text);
    expect((await ann.get(`${attemptPath(jobId)}/profile`)).status).toBe(307);

    const outlineAs = async ({ token }) =>
      callsAt(server.consoleLink)(
        'getOutline',
        { jobId, attempt: 0 },
        { authorization: `Bearer ${await token}` },
      );
    expect((await outlineAs(ann)).body.phases[2].threads).toHaveLength(5000);
    expect((await outlineAs(server.as('bob'))).status).toBe(404);
  });
});

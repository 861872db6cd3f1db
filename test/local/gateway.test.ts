import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { SignJWT } from 'jose';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { maxPartBytes } from '../../shared/profiles/limits.ts';
import { attemptPath, objects, profile } from '../profiles/fixtures.ts';
import { httpCaller } from '../support/http-caller.ts';
import { startSluice } from '../support/sluice.ts';

describe('the local gateway', () => {
  it('answers health without a token, and nothing else', async () => {
    const stranger = httpCaller((await startSluice()).url);
    expect((await stranger.get('/v1/health')).body).toEqual({ status: 'ok' });
    const refused = await stranger.get('/v1/whoami');
    expect(refused).toMatchObject({ status: 401, body: { code: 'unauthenticated' } });
    expect(refused.headers['content-type']).toBe('application/problem+json');
  });

  it('refuses a token that another secret signed', async () => {
    const { url } = await startSluice();
    const forger = httpCaller(url, { secret: 'guess', user: 'eve', groups: ['sluice-admins'] });
    expect((await forger.get('/v1/whoami')).status).toBe(401);
  });

  it('refuses a token once it has expired, though it took it before', async () => {
    const { url, secret } = await startSluice();
    const jwt = new SignJWT({ sub: 'ann' })
      .setProtectedHeader({ alg: 'HS256' })
      .setExpirationTime('1h');
    const authorization = `Bearer ${await jwt.sign(Buffer.from(secret))}`;
    const status = async () => (await httpCaller(url).get('/v1/whoami', { authorization })).status;
    expect(await status()).toBe(200);
    vi.setSystemTime(Date.now() + 3_601_000);
    onTestFinished(vi.useRealTimers);
    expect(await status()).toBe(401);
  });

  it.each([
    [[], 'user'],
    [['sluice-services'], 'service'],
    [['etl', 'sluice-admins'], 'admin'],
    [['not sluice-admins'], 'user'],
  ])('gives the groups %j the role %s', async (groups, role) => {
    const sluice = await startSluice();
    const { body } = await sluice.as('DOMAIN\\汤姆', groups).get('/v1/whoami');
    expect(body).toEqual({ user: 'DOMAIN\\汤姆', groups, role });
  });

  it('counts a body as Lambda does, with the escapes that it has in the event', async () => {
    const { service } = await startSluice();
    const send = (query) =>
      service.put(`${attemptPath('job')}/profile/full`, profile([], { query }));
    const quotes = await send('"'.repeat(2_000_000));
    expect(quotes).toMatchObject({ status: 413, body: { code: 'too-large' } });
    expect((await send('x '.repeat(2_000_000))).status).toBe(200);
  });

  it.each([
    ['gzip', gzipSync('{}')],
    ['UTF-16', Buffer.from('\ufeff{}', 'utf16le')],
  ])('spoils %s that is labelled as JSON, as API Gateway does', async (_name, bytes) => {
    const { service } = await startSluice();
    const send = (type) =>
      service.put(`${attemptPath('job')}/profile/full`, bytes, { 'content-type': type });
    expect(await send('application/json')).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining('Content-Type: application/octet-stream') },
    });
    expect((await send('application/octet-stream')).status).toBe(200);
  });

  it.each([
    [{ 'content-length': maxPartBytes + 1 }, 413],
    [{ 'transfer-encoding': 'chunked' }, 411],
  ])('refuses a presigned upload with %j before it stores a byte', async (headers, status) => {
    const sluice = await startSluice();
    const { url } = (await sluice.service.post(`${attemptPath('job')}/uploads`)).body;
    const sending = request(url, { method: 'PUT', headers, signal: AbortSignal.timeout(20_000) });
    sending.write('{');
    const [response] = await once(sending, 'response');
    expect(response.statusCode).toBe(status);
    expect(await text(response)).toContain('200 MiB');
    sending.destroy();
    expect(await objects(sluice)).toEqual([]);
  });

  it("passes nothing to the embedded S3 unsigned, or signed with s3rver's public key", async () => {
    const { url } = await startSluice();
    const client = new S3Client({
      endpoint: url,
      region: 'us-east-1',
      forcePathStyle: true,
      credentials: { accessKeyId: 'S3RVER', secretAccessKey: 'S3RVER' },
    });
    const signed = await getSignedUrl(client, new GetObjectCommand({ Bucket: 'sluice', Key: 'a' }));
    for (const target of [`${url}/sluice/`, `${url}/sluice/a`, signed]) {
      expect(await (await fetch(target)).json()).toMatchObject({ code: 'not-found' });
    }
  });
});

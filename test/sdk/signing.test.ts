import { createHash, createHmac } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Sluice } from '../../clients/sdk/index.ts';
import { scratchFolder } from '../support/sluice.ts';

const url = 'https://abc123.execute-api.eu-west-2.amazonaws.com';

/** A client whose requests go nowhere. */
function recording(options) {
  const requests = [];
  const transport = async (request) => {
    requests.push(request);
    return { status: 200, headers: {}, text: '{}' };
  };
  return { api: new Sluice({ url, transport, ...options }).api, requests };
}

/** Signature Version 4, worked out apart from the library that the SDK uses. */
function expectedSignature({ method, url: target, headers, body = '' }, secret, region) {
  const sha = (data) => createHash('sha256').update(data).digest('hex');
  const hmac = (key, data) => createHmac('sha256', key).update(data).digest();
  const { host, pathname, search } = new URL(target);
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1];
  const signed = names.split(';').map((name) => `${name}:${{ host, ...headers }[name]}\n`);
  const query = search.slice(1).split('&').sort().join('&');
  const canonical = [method, pathname, query, signed.join(''), names, sha(body)].join('\n');
  const time = headers['x-amz-date'];
  const scope = [time.slice(0, 8), region, 'execute-api', 'aws4_request'];
  const toSign = ['AWS4-HMAC-SHA256', time, scope.join('/'), sha(canonical)].join('\n');
  return hmac(scope.reduce(hmac, `AWS4${secret}`), toSign).toString('hex');
}

beforeEach(() => {
  const inherited = Object.keys(process.env).filter((name) => /^(AWS|SLUICE)_/.test(name));
  for (const name of inherited) vi.stubEnv(name, undefined);
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
});
afterEach(() => vi.unstubAllEnvs());

it("signs for the URL's region, with credentials from the standard chain", async () => {
  const file = join(await scratchFolder(), 'credentials');
  const keys = 'aws_access_key_id=DUMMY\naws_secret_access_key=dummy\naws_session_token=session';
  await writeFile(file, `[default]\n${keys}\n`);
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', file);
  vi.stubEnv('AWS_CONFIG_FILE', file);
  const { api, requests } = recording();
  await api.allocate({ sql: "SELECT 'é'" });
  await api.listJobs({ user: 'arn:aws:iam::1:role/a b', limit: 5 });
  await api.putFullProfile({ jobId: 'j', attempt: 0, body: new Uint8Array([0x1f, 0x8b, 0xff]) });

  expect(requests).toHaveLength(3);
  for (const request of requests) {
    expect(request.headers['x-amz-security-token']).toBe('session');
    expect(request.headers.authorization).toContain(
      expectedSignature(request, 'dummy', 'eu-west-2'),
    );
  }
});

it.each([-20, 20])(
  "signs by the server's clock when its own is %d minutes out",
  async (minutes) => {
    const serverTime = new Date(Date.now() + minutes * 60_000);
    const statuses = [];
    const transport = async (request) => {
      const signedAt = request.headers['x-amz-date'].replace(
        /(....)(..)(.....)(..)/,
        '$1-$2-$3:$4:',
      );
      const isValid =
        Math.abs(Date.parse(signedAt) - serverTime.getTime()) < 300_000 &&
        request.headers.authorization.includes(expectedSignature(request, 'dummy', 'eu-west-2'));
      statuses.push(isValid ? 200 : 403);
      return { status: statuses.at(-1), headers: { date: serverTime.toUTCString() }, text: '{}' };
    };
    const credentials = { accessKeyId: 'DUMMY', secretAccessKey: 'dummy' };
    const { api } = new Sluice({ url, transport, credentials, retryForMs: 0 });
    await api.whoami();
    await api.whoami();
    expect(statuses).toEqual([403, 200, 200]);
  },
);

it('sends SLUICE_TOKEN in place of a signature', async () => {
  vi.stubEnv('SLUICE_TOKEN', 'jwt');
  const { api, requests } = recording();
  await api.whoami();
  expect(requests[0].headers).toEqual({ authorization: 'Bearer jwt' });
});

it('says what is missing: a URL, a region or credentials', async () => {
  expect(() => new Sluice()).toThrow('SLUICE_URL');
  await expect(recording({ url: 'https://sluice.test' }).api.whoami()).rejects.toThrow(
    'AWS_REGION',
  );
  const credentials = () => Promise.reject(new Error('The session has expired'));
  await expect(recording({ credentials }).api.whoami()).rejects.toMatchObject({
    code: 'no-credentials',
  });
});

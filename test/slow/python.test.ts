import { execFile } from 'node:child_process';
import { cp, readdir } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { AwsV4Signer } from 'aws4fetch';
import { expect, it, onTestFinished } from 'vitest';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';

/** Debian's own, which has its flake8, mypy, wheel and botocore. */
const python = (args, options = {}) => promisify(execFile)('/usr/bin/python3', args, options);

/** Builds the wheel from a copy, installs it, and returns the environment that finds it. */
async function installWheel() {
  const folder = await scratchFolder();
  const [source, wheels, site] = ['source', 'wheels', 'site'].map((name) => join(folder, name));
  await cp('clients/python', source, { recursive: true });
  const offline = ['--no-index', '--no-deps'];
  await python(['-m', 'pip', 'wheel', ...offline, '--no-build-isolation', '-w', wheels, source]);
  const [wheel] = await readdir(wheels);
  await python(['-m', 'pip', 'install', ...offline, '--target', site, join(wheels, wheel)]);
  expect(await readdir(join(site, 'sluice_wlm'))).toContain('py.typed');
  return { PYTHONPATH: site, HOME: folder, AWS_EC2_METADATA_DISABLED: 'true' };
}

it('passes flake8 and a strict mypy', async () => {
  const flake8 = await python([
    '-m',
    'flake8',
    '--max-line-length=100',
    'clients/python',
    'test/python',
  ]);
  const mypy = await python(['-m', 'mypy', '--cache-dir=/dev/null', 'sluice_wlm'], {
    cwd: 'clients/python',
  });
  expect([flake8.stdout, mypy.stdout]).toEqual(['', expect.stringMatching(/^Success/)]);
});

it('holds leases on the real server, from the installed wheel', async () => {
  const names = ['order', 'outcome', 'revoke', 'outage', 'interrupt', 'stall', 'refuse'];
  const queues = Object.fromEntries(names.map((name) => [name, { limit: 1, direct: true }]));
  queues.brief = { limit: 1, direct: true, maxRunSeconds: 2 };
  const { url, as, admin } = await startSluice({ config: { queues } });
  const tokens = { SLUICE_TOKEN: await as('ann').token, ADMIN_TOKEN: await admin.token };
  const env = { ...(await installWheel()), SLUICE_URL: url, ...tokens };
  const { stderr } = await python(['-B', resolve('test/python/test_leases.py')], { env });
  expect(stderr).toMatch(/Ran 9 tests.*\n\nOK/);
});

it('signs for AWS as the SDK does', async () => {
  let seen;
  const server = createServer(async (request, response) => {
    seen = { url: request.url, headers: request.headers, body: await text(request) };
    response.writeHead(403).end('{"message":"Forbidden"}');
  });
  const url = await listenOnLoopback(server, 0);
  onTestFinished(() => stopListening(server));
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy', sessionToken: 'dummy' };
  const program = `
import botocore.session, sluice_wlm
session = botocore.session.get_session()
session.set_credentials('dummy', 'dummy', 'dummy')
with sluice_wlm.Sluice('${url}/prod', aws_session=session).lease(label='é'): pass`;
  const env = { ...(await installWheel()), AWS_REGION: 'eu-west-1' };
  await expect(python(['-c', program], { env })).rejects.toThrow(
    'The server answered 403 (Forbidden). Check the credentials',
  );

  const signer = new AwsV4Signer({
    ...credentials,
    url: url + seen.url,
    body: seen.body,
    headers: { 'content-type': seen.headers['content-type'] },
    allHeaders: true,
    datetime: seen.headers['x-amz-date'],
    region: 'eu-west-1',
    service: 'execute-api',
  });
  expect(seen.headers.authorization).toBe(await signer.authHeader());
});

// moto, on loopback. It needs `micromamba` for the first install.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../shared/launchers/local/free-port.ts';
import { account, region } from '../cdk/synthesize.ts';
import { condaEnvironment, condaPackage } from './conda.ts';

/** All that its server needs for these APIs. Some of its other dependencies have no build for Arm. */
const needs = [
  'python',
  'boto3',
  'cryptography',
  'flask',
  'flask-cors',
  'jinja2',
  'requests',
  'responses',
  'xmltodict',
];

const targets = { ecs: 'AmazonEC2ContainerServiceV20141113', logs: 'Logs_20140328' };

export async function startMoto() {
  const python = join(await condaEnvironment('moto-needs', needs), 'bin/python');
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env = {
    PYTHONPATH: await condaPackage('moto', '5.1.22'),
    MOTO_ACCOUNT_ID: account,
    MOTO_EC2_LOAD_DEFAULT_AMIS: 'false',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const server = spawn(python, ['-m', 'moto.server', '-H', '127.0.0.1', '-p', String(port)], {
    env,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  server.stderr.on('data', (text) => {
    log += text;
  });
  while (!(await fetch(`${url}/moto-api/`).catch(() => false))) {
    if (server.exitCode !== null) throw new Error(`moto did not start:\n${log}`);
    await sleep(200);
  }

  /** moto tells services apart by the scope of a signature, and checks no signature. */
  async function send(service, path, init = {}) {
    const authorization = `AWS4-HMAC-SHA256 Credential=test/20270101/${region}/${service}/aws4_request`;
    const reply = await fetch(url + path, { ...init, headers: { ...init.headers, authorization } });
    if (!reply.ok)
      throw new Error(`moto answered ${reply.status}: ${await reply.text()}\n${log.slice(-2000)}`);
    return reply;
  }
  const post = (service, path, body, headers = {}) =>
    send(service, path, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { 'content-type': 'application/json', ...headers },
    });
  const call = async (service, action, body) => {
    const headers = {
      'content-type': 'application/x-amz-json-1.1',
      'x-amz-target': `${targets[service]}.${action}`,
    };
    return JSON.parse((await (await post(service, '/', body, headers)).text()) || '{}');
  };
  // Left alone, a task moves towards STOPPED each time that it is described.
  await post('ecs', '/moto-api/state-manager/set-transition', {
    model_name: 'ecs::task',
    transition: { progression: 'manual', times: 1e9 },
  });
  return { url, send, post, call, stop: () => server.kill('SIGKILL') };
}

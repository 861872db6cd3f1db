import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { listenOnLoopback, stopListening } from '../../infra/local/listen.ts';
import { freePort } from '../bench/processes.ts';
import { patiently } from '../sdk/support.ts';
import { cliBesideServer } from './support.ts';

const engines = [
  ['postgres', (port) => `127.0.0.1:${port}`],
  ['trino', (port) => `http://127.0.0.1:${port}`],
];

it.each(engines)('proxy %s says at its start that its upstream is down', async (engine, at) => {
  const { start } = await cliBesideServer();
  const port = await freePort();
  const { output } = start(['proxy', engine, '--listen', '0', '--upstream', at(port)]);
  await expect.poll(() => output.stdout, patiently).toContain(`"upstream":"127.0.0.1:${port}"`);
  await expect
    .poll(() => output.stderr, patiently)
    .toMatch(/The upstream cannot be reached.*ECONNREFUSED/);
});

it('a proxy does not start before itself, or on a port that is in use', async () => {
  const { sluice } = await cliBesideServer();
  const other = createServer();
  const { port } = new URL(await listenOnLoopback(other, 0));
  onTestFinished(() => stopListening(other));
  const refusals = await Promise.all([
    sluice('proxy', 'postgres', '--listen', port, '--upstream', `localhost:${port}`),
    sluice('proxy', 'trino', '--listen', port, '--upstream', `http://127.0.0.1:${port}`),
    sluice('proxy', 'postgres', '--listen', port, '--upstream', String(await freePort())),
  ]);
  expect(refusals).toMatchObject([
    { code: 1, stderr: expect.stringContaining('would call itself') },
    { code: 1, stderr: expect.stringContaining('would call itself') },
    { code: 1, stderr: expect.stringContaining(`127.0.0.1:${port} is in use. Stop what uses it`) },
  ]);
});

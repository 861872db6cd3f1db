import { expect, it } from 'vitest';
import { cliBesideServer } from '../cli/support.ts';
import { patiently } from '../sdk/support.ts';
import { callsAt } from './page-calls.ts';

it("prints a link to loopback that acts with the caller's credentials, and hides them", async () => {
  const { server, start } = await cliBesideServer();
  const token = await server.as('ann').token;
  const { output } = start(['console', '--port', '0'], { SLUICE_TOKEN: token });
  await expect.poll(() => output.stdout, patiently).toContain('acts as ann (user)');

  const [link] = /http:\/\/127\.0\.0\.1:\d+\/#key=\S+/.exec(output.stdout);
  expect((await callsAt(link)('whoami')).body).toMatchObject({ user: 'ann', role: 'user' });
  expect(output.stdout + output.stderr).not.toContain(token);
});

it('says why it cannot start: a bad token, or a port that is taken or impossible', async () => {
  const { server, sluice } = await cliBesideServer();
  const faults = await Promise.all([
    sluice('console', '--port', '0', '--token', 'a.b.c'),
    sluice('console', '--port', new URL(server.url).port),
    sluice('console', '--port', '70000'),
  ]);
  expect(faults).toMatchObject([
    { code: 1, stderr: expect.stringContaining('did not sign the token') },
    { code: 1, stderr: expect.stringContaining('pick another with --port') },
    { code: 1, stderr: expect.stringMatching(/port.*6553/) },
  ]);
});

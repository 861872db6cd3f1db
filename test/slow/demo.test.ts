import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir } from 'node:fs/promises';
import { expect, it, onTestFinished } from 'vitest';
import { patiently } from '../sdk/support.ts';
import { scratchFolder } from '../support/sluice.ts';
import { runIn } from './installed-package.ts';

/** Starts the demo as a shell's job. Its files go to a folder that its engines' commands name. */
async function startDemo(...flags) {
  const folder = await scratchFolder();
  const env = { ...process.env, TMPDIR: folder };
  const child = spawn('npm', ['run', '--silent', 'demo', '--', ...flags], { env, detached: true });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (text) => (output.stdout += text));
  child.stderr.on('data', (text) => (output.stderr += text));
  let hasEnded = false;
  const ended = once(child, 'close').finally(() => (hasEnded = true));
  const pressCtrlC = () => hasEnded || process.kill(-child.pid, 'SIGINT');
  onTestFinished(pressCtrlC);
  async function expectNothingLeft() {
    await ended;
    expect(output.stderr).toBe('');
    expect(await runIn('.', 'ps', '-Awwo', 'args')).not.toContain(folder);
    expect(await readdir(folder)).not.toContainEqual(expect.stringMatching(/^sluice-/));
  }
  return { output, ended, pressCtrlC, expectNothingLeft };
}

it('times a dashboard without Sluice and with it, diagnoses a join, and leaves nothing', async () => {
  const { output, ended, expectNothingLeft } = await startDemo();
  await expectNothingLeft();
  expect(await ended).toEqual([0, null]);
  expect(output.stdout).toMatch(/Sluice has started DuckDB, as process \d+/);
  expect(output.stdout).toMatch(/^Without Sluice( +\d+ ms){2}( +[\d.]+ s){2}$/m);
  expect(output.stdout).toMatch(/^With Sluice( +\d+ ms){2}( +[\d.]+ s){2}$/m);
  expect(output.stdout).toMatch(/diagnosis:\n1\. .+\n +Try: /);
});

it('keeps traffic going for the console until Ctrl-C', async () => {
  const { output, pressCtrlC, expectNothingLeft } = await startDemo('--live');
  await expect.poll(() => output.stdout, patiently).toContain('has started DuckDB');
  const [, url, key] = /Console: (\S+)\/#key=(\S+)/.exec(output.stdout);
  expect(await (await fetch(url)).text()).toMatch(/<title>/i);
  async function users() {
    const request = { method: 'POST', headers: { authorization: `Bearer ${key}` }, body: '{}' };
    const { jobs } = await (await fetch(`${url}/console/calls/listJobs`, request)).json();
    return new Set(jobs.map(({ user }) => user)).size;
  }
  await expect.poll(users, patiently).toBeGreaterThan(3);
  pressCtrlC();
  await expectNothingLeft();
});

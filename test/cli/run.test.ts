import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { patiently, takeDown } from '../sdk/support.ts';
import { cliBesideServer, cliIn } from './support.ts';

async function besideQueue(limit) {
  const cli = await cliBesideServer({ queues: { etl: { limit, direct: true } } });
  const run = (script, ...flags) =>
    cli.start(['run', '--queue', 'etl', ...flags, '--', 'sh', '-c', script]);
  async function running(script, ...flags) {
    const started = run(script, ...flags);
    await expect.poll(() => started.output.stdout, patiently).toContain('up');
    return started;
  }
  const totals = async () => (await cli.server.admin.get('/v1/queues/etl')).body;
  return { ...cli, run, running, totals };
}

/** A grandchild keeps the output open, so a run's `ended` also shows that its whole group has. */
const family = 'sleep 600 & echo up; wait';

describe('sluice run', () => {
  it('passes on the standard streams, the arguments and the exit code', async () => {
    const { start, server } = await besideQueue(1);
    const script = 'cat; echo "$1 $SLUICE_QUEUE" >&2; exit 7';
    const { child, ended } = start([
      ...['run', '--cost', '1', '--job-id', 'j'],
      ...['sh', '-c', script, 'sh', '--password=a b'],
    ]);
    child.stdin.end('from stdin');
    expect(await ended).toEqual({
      code: 7,
      stdout: 'from stdin',
      stderr: '--password=a b SMALL\n',
    });
    const job = await server.admin.get('/v1/jobs/j');
    expect(job.body.attempts).toMatchObject([{ state: 'failed', error: 'Exit code 7.' }]);
    expect(job.text).not.toContain('password');
  });

  it('never runs more than 2 of 10 on a queue of 2', async () => {
    const { run, cwd, totals } = await besideQueue(2);
    const script = 'echo 1 >> log; until [ -e go ]; do sleep 0.05; done; sleep 0.1; echo -1 >> log';
    const log = () => readFile(join(cwd, 'log'), 'utf8');
    const runs = Array.from({ length: 10 }, () => run(script));
    const isWaiting = ({ output }) => /Waiting in etl, place \d/.test(output.stderr);
    await expect.poll(() => runs.filter(isWaiting), patiently).toHaveLength(8);
    await expect.poll(log, patiently).toBe('1\n1\n');
    expect(await totals()).toMatchObject({ running: 2, queued: 8 });
    await writeFile(join(cwd, 'go'), '');
    const results = await Promise.all(runs.map(({ ended }) => ended));
    expect(results.map(({ code }) => code)).toEqual(Array(10).fill(0));

    let overlap = 0;
    const steps = (await log()).trim().split('\n').map(Number);
    const overlaps = steps.map((step) => {
      overlap += step;
      return overlap;
    });
    expect([steps.length, Math.max(...overlaps)]).toEqual([20, 2]);
  });

  it('frees its slot or its place at Ctrl-C, and leaves no process behind', async () => {
    const { run, running, totals } = await besideQueue(1);
    const holder = await running(family, '--ttl', '600');
    const waiter = run('echo ran');
    await expect.poll(() => waiter.output.stderr, patiently).toContain('Waiting');

    waiter.child.kill('SIGINT');
    expect(await waiter.ended).toMatchObject({ code: 'SIGINT', stdout: '' });
    holder.child.kill('SIGINT');
    expect(await holder.ended).toMatchObject({ code: 'SIGINT' });
    await expect.poll(totals, patiently).toMatchObject({ running: 0, queued: 0 });
  });

  it('lets a command handle a signal itself', async () => {
    const { running } = await besideQueue(1);
    const { child, ended } = await running(`trap 'echo bye; exit 3' TERM; ${family}`);
    child.kill('SIGTERM');
    expect(await ended).toMatchObject({ code: 3, stdout: 'up\nbye\n' });
  });

  it('ends its command after kill -9, and its slot is free at its expiry', async () => {
    const { run, running, server } = await besideQueue(1);
    const script = `trap 'echo heard' WINCH; echo up; while :; do sleep 0.1; done`;
    const { child, ended, output } = await running(script, '--ttl', '600');
    // The command can be up before its watchdog has been told of it. A signal passed on comes later.
    await expect.poll(() => child.kill('SIGWINCH') && output.stdout, patiently).toContain('heard');
    child.kill('SIGKILL');
    await ended;
    expect(await run('true', '--timeout', '0').ended).toMatchObject({ code: 75 });
    server.clock.advance(602_000);
    expect(await run('true', '--timeout', '20').ended).toMatchObject({ code: 0 });
  });

  it('kills a group that ignores signals when the lease is lost', async () => {
    const { running, server } = await besideQueue(1);
    const { ended } = await running(`trap '' INT TERM; ${family}`, '--ttl', '5');
    await takeDown(server);
    expect(await ended).toMatchObject({
      code: 76,
      stderr: expect.stringContaining('The lease is lost'),
    });
  });

  it('tells a missing command and a wrong request from a refusal', async () => {
    const { sluice, totals } = await besideQueue(1);
    const [missing, wrong, misspelt] = await Promise.all([
      sluice('run', '--queue', 'etl', '--', 'no-such-command'),
      sluice('run', '--queue', 'nope', '--', 'true'),
      sluice('run', '--cost', 'high', '--', 'true'),
    ]);
    expect(missing).toMatchObject({ code: 127, stderr: expect.stringContaining('not found') });
    expect(wrong).toMatchObject({ code: 125, stderr: expect.stringContaining('nope') });
    expect(misspelt).toMatchObject({ code: 125, stderr: expect.stringContaining('--cost') });
    expect(await totals()).toMatchObject({ running: 0 });
  });

  it('exits 75 when Sluice is down, unless told to run anyway', async () => {
    const { run, server } = await besideQueue(1);
    await takeDown(server);
    const [refused, anyway, nowhere] = await Promise.all([
      run('echo ran', '--retry-for', '0').ended,
      run('echo ran', '--retry-for', '0', '--run-if-unavailable').ended,
      (await cliIn()).sluice('run', '--', 'true'),
    ]);
    expect(refused).toMatchObject({ code: 75, stdout: '' });
    expect(anyway).toMatchObject({ code: 0, stdout: 'ran\n' });
    expect(nowhere).toMatchObject({ code: 75, stderr: expect.stringContaining('sluice serve') });
  });
});

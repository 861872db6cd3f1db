import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cliBesideServer } from '../cli/support.ts';
import { patiently } from '../sdk/support.ts';

const besideQueue = (limit = 1) => cliBesideServer({ queues: { etl: { limit, direct: true } } });
const shows = ({ output }, text) => expect.poll(() => output.stdout, patiently).toContain(text);

/** Like psql, it cancels its query at SIGINT and exits with a code, and dies at SIGTERM. */
const client = `process.on('SIGINT', () => { console.log('canceled'); process.exit(1); });
  console.log('query', process.ppid); setInterval(() => {}, 1000);`;

describe('a command under sluice run', () => {
  it('survives a hangup under nohup', async () => {
    const { shell, cwd } = await besideQueue();
    const script = 'echo up; until [ -e go ]; do sleep 0.05; done';
    const run = shell(`exec nohup $sluice run --queue etl -- sh -c '${script}'`);
    await shows(run, 'up');
    run.child.kill('SIGHUP');
    await writeFile(join(cwd, 'go'), '');
    expect(await run.ended).toMatchObject({ code: 0 });
  });

  it('gets the descriptors beyond the standard three', async () => {
    const { shell, cwd } = await besideQueue();
    const script = 'echo three >&3; cat <&9 >&4';
    const run = shell(`echo nine | $sluice run --queue etl -- sh -c '${script}' 3>out 4>&1 9<&0`);
    expect(await run.ended).toMatchObject({ code: 0, stdout: 'nine\n' });
    expect(await readFile(join(cwd, 'out'), 'utf8')).toBe('three\n');
  });

  it('is stopped before its lease ends if sluice is suspended', async () => {
    const { start } = await besideQueue();
    const run = start(['run', '--queue', 'etl', '--ttl', '4', process.execPath, '-e', client]);
    await shows(run, 'query');
    run.child.kill('SIGSTOP');
    await shows(run, 'canceled');
    run.child.kill('SIGCONT');
    expect(await run.ended).toMatchObject({ code: 76 });
  });

  it('cancels its query at a revocation, and its script starts no other', async () => {
    const { start, server } = await besideQueue();
    const script = ['bash', '-c', '"$0" -e "$1"; echo next', process.execPath, client];
    const run = start(['run', '--queue', 'etl', '--ttl', '5', ...script]);
    await shows(run, 'query');
    const [{ leaseId }] = (await server.admin.get('/v1/queues/etl/leases')).body.leases;
    await server.admin.post(`/v1/leases/${leaseId}/revoke`, {});
    expect(await run.ended).toMatchObject({
      code: 76,
      stdout: expect.stringMatching(/canceled\n$/),
    });
  });

  it('is told why a run inside it can never get a slot', async () => {
    const { shell } = await besideQueue();
    const run = shell('$sluice run --queue etl -- $sluice run --queue etl --timeout 20 -- true');
    expect(await run.ended).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('inside another'),
    });
  });
});

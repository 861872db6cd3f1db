import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { ZipFile } from 'yazl';
import { operator, profile, thread } from '../profiles/fixtures.ts';
import { stillClock } from '../support/clocks.ts';
import { cliBesideServer, cliIn } from './support.ts';

const etl = { queues: { etl: { limit: 1, direct: true } } };
const waitsOnSource = profile([[thread(0, [operator(7, 'JDBC_SUB_SCAN', { waitMs: 8000 })])]]);
const json = async (result) => JSON.parse((await result).stdout);

async function busyQueue(user = 'ann') {
  const cli = await cliBesideServer(etl, { clock: stillClock() });
  const ask = (name, fields) =>
    cli.server.as(name).post('/v1/leases', { queue: 'etl', waitSeconds: 0, ...fields });
  await ask(user, { jobId: 'first', label: 'nightly', sql: 'SELECT \x1b[2J1' });
  await ask('bob', { jobId: 'second' });
  return cli;
}

describe('looking', () => {
  it('names the limit that holds a job, and who holds it', async () => {
    const { sluice, server } = await busyQueue();
    const [job, queue, asBob, unknown] = await Promise.all([
      sluice('why', 'second'),
      json(sluice('why', 'etl', '--json')),
      sluice('why', 'second', '--token', await server.as('bob').token),
      sluice('why', 'third'),
    ]);
    expect(job.stdout).toMatch(/in etl, at place 1.*queues\.etl\.limit.*running +first +ann/s);
    expect(queue).toMatchObject({ holders: [{ jobId: 'first', user: 'ann' }] });
    expect(asBob.stdout).toContain('Slots held by other users: 1.');
    expect(asBob.stdout).not.toContain('ann');
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('neither') });
  });

  it('lists queues and jobs, and lets no control character reach the terminal', async () => {
    const user = 'eve\x1b]0;x\x07\x9b\nforged';
    const { sluice } = await busyQueue(user);
    const commands = [['queues', 'etl'], ['jobs'], ['jobs', 'first'], ['jobs', 'first', '--json']];
    const outputs = await Promise.all(commands.map(async (c) => (await sluice(...c)).stdout));
    for (const output of outputs) {
      expect(output).toContain('eve\\u001b');
      expect(output).not.toMatch(/[^\P{Cc}\n]|^forged/mu);
    }
    expect(outputs[0]).toMatch(/^etl +1 +1 +1 /m);
    expect(JSON.parse(outputs[3]).user).toBe(user);
  });
});

describe('steering', () => {
  it('pauses, revokes by job id, and resumes', async () => {
    const { sluice, server } = await busyQueue();
    const totals = async () => (await server.admin.get('/v1/queues/etl')).body;
    expect((await sluice('pause', 'etl', '--reason', 'upgrade')).stdout).toContain('is paused');
    expect((await sluice('queues')).stdout).toMatch(/paused by \S+ .+ ago: upgrade/);
    expect(await sluice('revoke', 'first', '--force')).toMatchObject({ code: 0 });
    expect(await totals()).toMatchObject({ paused: true, pauseReason: 'upgrade', running: 0 });
    expect(await json(sluice('resume', 'etl', '--json'))).toMatchObject({ paused: false });
  });

  it("cancels a user's own running query, and leaves its slot taken", async () => {
    const { sluice, server } = await busyQueue();
    const cancel = async (user, ...flags) =>
      sluice('cancel', 'first', '--token', await server.as(user).token, ...flags);
    expect(await Promise.all([cancel('bob'), cancel('ann', '--if-waiting')])).toMatchObject([
      { code: 1 },
      { code: 1, stderr: expect.stringContaining('left to run') },
    ]);
    expect(await cancel('ann')).toMatchObject({ code: 0 });
    expect((await server.admin.get('/v1/queues/etl/leases')).body.leases).toMatchObject([
      { jobId: 'first', state: 'granted', revoked: true },
      { jobId: 'second', state: 'queued' },
    ]);
  });

  it('frees by force the slot of a job that was revoked and has not let go', async () => {
    const { sluice, server } = await busyQueue();
    const waiting = async () => (await server.admin.get('/v1/queues/etl')).body.queued;
    expect(await sluice('revoke', 'first')).toMatchObject({ code: 0 });
    expect(await waiting()).toBe(1);
    expect(await sluice('revoke', 'first', '--force')).toMatchObject({ code: 0 });
    expect(await waiting()).toBe(0);
  });

  it('gets, compares and applies the configuration', async () => {
    const { sluice, cwd } = await cliBesideServer(etl);
    const path = join(cwd, 'sluice.yaml');
    await writeFile(path, (await sluice('config', 'get')).stdout);
    const diff = () => sluice('config', 'diff', 'sluice.yaml', '--exit-code');
    expect(await diff()).toMatchObject({ code: 0, stdout: 'No changes.\n' });

    await writeFile(path, (await readFile(path, 'utf8')).replace('limit: 100', 'limit: 7'));
    expect(await diff()).toMatchObject({ code: 2, stdout: '~ queues.SMALL.limit: 100 -> 7\n' });
    expect((await sluice('config', 'apply', 'sluice.yaml')).stdout).toContain('is in force');
    expect(await json(sluice('queues', 'SMALL', '--json'))).toMatchObject({ limit: 7 });
  });
});

describe('identity', () => {
  it('signs tokens that the local server takes', async () => {
    const { sluice, start } = await cliBesideServer();
    const { stdout } = await sluice('token', 'ann', '--group', 'bi');
    const me = await json(start(['whoami', '--json'], { SLUICE_TOKEN: stdout }).ended);
    expect(me).toEqual({ user: 'ann', groups: ['bi'], role: 'user' });
  });

  it('makes no secret of its own where no server keeps one', async () => {
    const { sluice, cwd } = await cliIn();
    const refusal = { code: 1, stdout: '', stderr: expect.stringContaining('--data-dir') };
    expect(await sluice('token', 'ann')).toMatchObject(refusal);
    expect(await readdir(cwd)).toEqual([]);

    const beside = await cliBesideServer();
    await rm(join(beside.server.dataDir, 'secret'));
    expect(await beside.sluice('whoami')).toMatchObject(refusal);
    expect(await readdir(beside.server.dataDir)).not.toContain('secret');
  });

  it("sends the local admin's token to no other server", async () => {
    // Both servers have the same secret, so the other would accept the token if it came.
    const [{ sluice }, other] = await Promise.all([cliBesideServer(), cliBesideServer()]);
    expect(await sluice('whoami', '--url', other.server.url)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('No token came'),
    });
  });
});

describe('profiles', () => {
  it('uploads a profile, gives it back, and diagnoses its job', async () => {
    const { sluice, cwd } = await cliBesideServer();
    const text = JSON.stringify(waitsOnSource).replace('{', '{"id":{"part1":9007199254740993},');
    await writeFile(join(cwd, 'p.json'), `\ufeff${text}\r\n`);
    expect(await sluice('profile', 'upload', 'j', 'p.json')).toMatchObject({ code: 0 });
    expect((await sluice('profile', 'get', 'j')).stdout).toContain('9007199254740993');
    expect((await sluice('diagnose', '--job', 'j')).stdout).toMatch(/^1\. source-wait/);
  });

  it('says so when a job has no profile to diagnose', async () => {
    const { sluice, server } = await busyQueue();
    const records = [{ timestamp: 1, level: 'INFO', message: 'started' }];
    const logged = await server.admin.post('/v1/jobs/first/attempts/0/logs', { records });
    expect(logged.status).toBe(200);
    expect((await sluice('diagnose', '--job', 'first')).stdout).toMatch(
      /^Its engine has sent no profile.*\n$/,
    );
  });

  it('finds in a bundle the wait that the server finds in its job', async () => {
    const { sluice, server } = await busyQueue();
    server.clock.advance(10_000);
    await sluice('bundle', 'second', '-o', 'b.zip');
    const { findings } = await json(sluice('diagnose', '--job', 'second', '--json'));
    expect(findings).toMatchObject([{ kind: 'queue-wait' }]);
    expect(await json(sluice('diagnose', 'b.zip', '--json'))).toMatchObject({ findings });
  });

  it("diagnoses a profile, or a bundle's last attempt, with no server", async () => {
    const { sluice, cwd } = await cliIn();
    const zip = new ZipFile();
    zip.addBuffer(Buffer.from(JSON.stringify(waitsOnSource)), 'case/profile_attempt_10.json');
    zip.addBuffer(Buffer.from(JSON.stringify(profile())), 'case/profile_attempt_2.json');
    zip.end();
    await writeFile(join(cwd, 'b.zip'), await buffer(zip.outputStream));
    await writeFile(join(cwd, 'p.json'), JSON.stringify(waitsOnSource));
    const [ofProfile, ofBundle, earlier, absent] = await Promise.all([
      json(sluice('diagnose', 'p.json', '--json')),
      json(sluice('diagnose', 'b.zip', '--json')),
      sluice('diagnose', 'b.zip', '--attempt', '2'),
      sluice('diagnose', 'b.zip', '--attempt', '3'),
    ]);
    expect(ofProfile).toMatchObject({ findings: [{ kind: 'source-wait' }] });
    expect(ofBundle).toEqual(ofProfile);
    expect(earlier.stdout).toContain('no operator times');
    expect(absent).toMatchObject({ code: 1, stderr: expect.stringContaining('attempt_3.json') });
  });
});

import { spawn } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { readLaunchersFile } from '../../infra/local/launchers-file.ts';
import { CommandLauncher } from '../../shared/launchers/local/command-launcher.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { clientOf, patiently } from '../sdk/support.ts';
import { stillClock } from '../support/clocks.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';
import { leftOf } from './running.ts';
import { standInLauncher } from './stand-in.ts';

async function startWith(definition = {}, options = {}) {
  const launchers = { spark_sql: { ...standInLauncher(await scratchFolder()), ...definition } };
  const sluice = await startSluice({ launchers, clock: stillClock(), ...options });
  const as = (user, groups = []) => poolCalls(sluice.as(user, groups));
  const listing = async (query = '') => (await sluice.admin.get(`/v1/engines${query}`)).body;
  const pass = (seconds) => sluice.clock.advance(seconds * 1000);
  return { ...sluice, as, ann: as('ann'), listing, pass };
}

const ask = async ({ endpoint }) => (await fetch(endpoint)).json();

describe('a local launcher', () => {
  it('starts one engine for a burst, tells it its tenant, and stops it when it is idle', async () => {
    const config = { pools: { idleTimeoutSeconds: 600 } };
    vi.stubEnv('SLUICE_LOCAL_SECRET', 'not for engines');
    const { as, pass, cleanUp, listing } = await startWith({}, { config });
    const group = '$(touch x) {port}';
    const [bob, launches] = [as('bob', [group]), []];
    const wish = { shareLevel: 'GROUP', subdomain: '--evil' };
    const sessions = await Promise.all([1, 2, 3].map(() => bob.connect(wish, launches)));
    const { starting, pid, env } = await ask(sessions[0]);
    vi.unstubAllEnvs();

    expect(launches).toEqual([]);
    expect(starting).toBe(false);
    expect(sessions.map(({ attributes }) => attributes.pid)).toEqual(Array(3).fill(String(pid)));
    expect(
      Object.entries(env)
        .filter(([name]) => name.startsWith('SLUICE_'))
        .sort(),
    ).toEqual([
      ['SLUICE_ENGINE_ID', sessions[0].engineId],
      ['SLUICE_ENGINE_TYPE', 'SPARK_SQL'],
      ['SLUICE_SHARE_LEVEL', 'GROUP'],
      ['SLUICE_TENANT', group],
    ]);
    expect((await bob.stopped({ ...sessions[0], engineToken: 'guess' })).status).toBe(403);

    for (const session of sessions) await bob.end(session);
    for (let minutes = 4; minutes < 10; minutes += 4) {
      pass(240);
      await cleanUp();
    }
    expect((await listing()).engines).toMatchObject([{ state: 'ready' }]);
    pass(240);
    await cleanUp();
    await expect.poll(() => leftOf(pid), patiently).toEqual([]);
    expect(await listing()).toMatchObject({ engines: [], gone: [{ cause: 'unused' }] });
    pass(600);
    expect(await listing()).toEqual({ engines: [] });
  });

  it('lets a drained engine finish beside its successor, and then stops it', async () => {
    const { ann, admin } = await startWith({ ready: ['test', '-e', 'ready-{port}'] });
    const first = await ann.connect();
    await poolCalls(admin).drain(first);
    const second = await ann.connect();
    expect(await ask(second)).toMatchObject({ starting: false });
    expect((await ask(first)).pid).not.toBe(Number(second.attributes.pid));
    await ann.end(first);
    await expect.poll(() => leftOf(first.attributes.pid), patiently).toEqual([]);
  });

  it('lists an engine that has crashed, with the end of its output, to its tenant alone', async () => {
    const { ann, as, listing } = await startWith();
    const { endpoint } = await ann.connect();
    await fetch(`${endpoint}/crash`).catch(() => {});
    await expect
      .poll(async () => (await listing()).gone, patiently)
      .toMatchObject([
        {
          cause: 'crashed',
          error: 'It exited with code 137. Its output ends: OOM killed',
          output: 'connecting with password=****\nOOM killed',
        },
      ]);
    expect((await as('eve').http.get('/v1/engines')).body).toEqual({ engines: [] });
    expect(await listing('?state=ready')).toEqual({ engines: [] });
  });

  it('fails the session of a command that cannot run, and says when the next try is', async () => {
    const sluice = await startWith({ command: ['no-such-engine'] });
    const client = clientOf(sluice, sluice.ann.http).sluice;
    await expect(client.withEngine({}, () => {})).rejects.toThrow(/code 127.*no-such-engine/);
    expect((await sluice.listing()).gone).toMatchObject([
      { cause: 'launch-failed', nextTryInMs: 1000 },
    ]);
    await expect(client.withEngine({ engineType: 'FLINK' }, () => {})).rejects.toThrow(
      'no launcher for FLINK',
    );
  });

  it('kills an engine that is never ready, though it ignores SIGTERM, and says what it waited for', async () => {
    const command = ['sh', '-c', 'trap "" TERM; echo $$; touch up; sleep 600 & wait'];
    const ready = ['sh', '-c', 'test -e up && exit 3'];
    const { ann, listing, pass } = await startWith({ command, ready, graceSeconds: 0 });
    await ann.acquire();
    const waitingFor = 'The readiness command exits with code 3.';
    await expect.poll(ann.list, patiently).toMatchObject([{ waitingFor }]);
    pass(600);
    await expect.poll(async () => (await listing()).gone?.[0].output, patiently).toBeDefined();
    const [{ error, output }] = (await listing()).gone;
    expect(error).toMatch(/was not ready within \d+ s. The readiness command exits with code 3/);
    await expect.poll(() => leftOf(output), patiently).toEqual([]);
  });

  it('keeps warm engines from the start, lets the others idle out, and stops all with the server', async () => {
    const config = { pools: { size: 3, policy: 'ADAPTIVE', idleTimeoutSeconds: 5 } };
    const { ann, pass, cleanUp, stop } = await startWith(
      { warm: [{ user: 'ann', engines: 2 }] },
      { config },
    );
    const warm = [0, 1].map((n) => ({ subdomain: `engine-pool-${n}`, state: 'ready', warm: true }));
    await expect.poll(ann.list, patiently).toMatchObject(warm);
    const first = await ann.acquire();
    expect(first.action).toBe('connect');
    await ann.end(first);
    await ann.end(await ann.connect({ subdomain: 'engine-pool-2' }));
    const pids = (await ann.list()).map(({ attributes }) => attributes.pid);
    pass(10);
    await cleanUp();
    expect(await ann.list()).toMatchObject(warm);
    await stop();
    await expect.poll(() => leftOf(...pids), patiently).toEqual([]);
  });

  it("counts its engines against their user's cap", async () => {
    const config = { pools: { maxEnginesPerUser: 1 } };
    const { ann } = await startWith({ command: ['sleep', '600'] }, { config });
    expect(await ann.acquire()).toMatchObject({ action: 'wait', reason: 'launching' });
    expect((await ann.tryAcquire({ subdomain: 'more' })).body.code).toBe('engine-limit');
  });
});

describe('a file of launchers', () => {
  async function read(text) {
    const path = join(await scratchFolder(), 'launchers.yaml');
    await writeFile(path, text);
    return readLaunchersFile(path);
  }

  it('takes numbers as words, and warns of an engine with no check', async () => {
    const { launchers, warnings } = await read('duckdb: { command: [sleep, 600] }');
    expect(launchers.DUCKDB.command).toEqual(['sleep', '600']);
    expect(warnings).toEqual([expect.stringContaining('DUCKDB has no `ready`')]);
  });

  it.each([
    ['', 'It is empty'],
    ['A: { command: node engine.js }', 'A.command: must be a list of words'],
    ['A: { command: [x, {port}] }', "'{port}'"],
    ['A: { command: [x], redy: y }', 'A.redy: unknown field'],
    ['A: { command: [x], ready: /health }', 'A.ready: must be'],
    ['A: { command: [x], endpoint: here }', 'A.ready: is needed'],
    ['A: { command: [x], warm: [{ user: a, group: b }] }', 'not both'],
    ['{ a: { command: [x] }, A: { command: [y] } }', 'differ only in case'],
  ])('refuses %j', (text, cause) => expect(read(text)).rejects.toThrow(cause));
});

it("takes an earlier server's engine for ended, though its process ids are in use again", async () => {
  const launcher = new CommandLauncher({}, () => {});
  const bystander = spawn('sleep', ['60']);
  onTestFinished(() => bystander.kill());
  const handle = `${process.ppid} ${bystander.pid} engine`;
  expect(await launcher.inspect(handle)).toMatchObject({ state: 'ended' });
});

it('says so if the folder that a command is to run in does not exist', async () => {
  const { ann, listing } = await startWith({ cwd: join(await scratchFolder(), 'nowhere') });
  await ann.acquire();
  await expect
    .poll(listing, patiently)
    .toMatchObject({ gone: [{ error: expect.stringContaining('`cwd` does not exist') }] });
});

import { describe, expect, it } from 'vitest';
import { standIn } from '../launchers/stand-in.ts';
import { clientOf } from '../sdk/support.ts';
import { stillClock } from '../support/clocks.ts';
import { cliBesideServer } from './support.ts';

const httpEngine = `setTimeout(() => require('node:http')
  .createServer((_, response) => response.end(process.env.SLUICE_ENGINE_TOKEN ?? 'no token'))
  .listen(process.argv[1], '127.0.0.1'), 300)`;

/** Heartbeats come often, and the clock stands still, so that no engine expires if one is late. */
async function poolOf(...command) {
  const cli = await cliBesideServer(
    { pools: { heartbeatTimeoutSeconds: 1 } },
    { clock: stillClock() },
  );
  const launched = [];
  const launch = ({ env }) => void launched.push(cli.start(['engine', 'run', ...command], env));
  const use = (work) => clientOf(cli.server).sluice.withEngine({ launch }, work);
  const list = async () => JSON.parse((await cli.sluice('engines', '--json')).stdout).engines;
  return { ...cli, launched, use, list };
}

describe('sluice engine run', () => {
  it('registers a process once it listens, and stops it when it is drained', async () => {
    const command = ['--attribute', 'v=1=2', '--', process.execPath, '-e', httpEngine, '{port}'];
    const { use, sluice, launched } = await poolOf(...command);
    const { engineId } = await use(async (session) => {
      expect(await (await fetch(`http://${session.endpoint}`)).text()).toBe('no token');
      expect(session.attributes).toEqual({ v: '1=2' });
      return session;
    });
    expect((await sluice('engines')).stdout).toMatch(/^ann +SPARK_SQL +\S+ +ready +0 /m);
    const spared = await sluice('engine', 'drain', '--if-launching', engineId);
    expect([spared.code, spared.stderr]).toEqual([1, expect.stringContaining('has registered')]);
    await sluice('engine', 'drain', engineId);
    const { code, stderr } = await launched[0].ended;
    expect(code).toBe(0);
    expect(stderr).toMatch(/Started .*Ready after .*Stopping /s);
  });

  it.each([
    ['--ready', 'http://127.0.0.1:{port}/info', '--ready-contains', '"starting":false'],
    ['--ready-command', 'test -e ready-$PORT'],
  ])('takes no open port for readiness, with %s', async (...check) => {
    const { use } = await poolOf(...check, '--', ...standIn);
    const answer = await use(async ({ endpoint }) => (await fetch(`http://${endpoint}`)).json());
    expect(answer.starting).toBe(false);
  });

  it('reports a process that dies before it is ready', async () => {
    const { use, launched, sluice } = await poolOf('--', 'sh', '-c', 'echo OOM killed; exit 9');
    await expect(use(() => {})).rejects.toThrow('sh exited with code 9 before');
    expect(await launched[0].ended).toMatchObject({ code: 9, stdout: 'OOM killed\n' });
    expect((await sluice('engines')).stdout).toMatch(/^ann .* gone .*next try in .*OOM killed/m);
  });

  it('frees its slot when it is stopped from outside', async () => {
    const { use, launched, list } = await poolOf('--endpoint', 'q', '--no-wait', 'sleep', '600');
    expect(await use(({ endpoint }) => endpoint)).toBe('q');
    launched[0].child.kill('SIGTERM');
    expect(await launched[0].ended).toMatchObject({ code: 0 });
    expect(await list()).toEqual([]);
  });
});

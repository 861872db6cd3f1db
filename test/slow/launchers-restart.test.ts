import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { listProcesses } from '../../clients/cli/process/process-list.ts';
import { leftOf } from '../launchers/running.ts';
import { standInLauncher } from '../launchers/stand-in.ts';
import { startProcess } from '../local/start-process.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { patiently } from '../sdk/support.ts';
import { scratchFolder } from '../support/sluice.ts';

it('leaves no engine process after kill -9, and sends no session to one after a restart', async () => {
  const folder = await scratchFolder();
  const file = join(folder, 'launchers.json');
  const command = ['sh', '-c', 'trap "" TERM; sleep 600 & touch up; wait'];
  const STUBBORN = {
    command,
    cwd: folder,
    ready: ['sh', '-c', 'test -e up && exit 3'],
    graceSeconds: 1,
  };
  await writeFile(file, JSON.stringify({ SPARK_SQL: standInLauncher(folder), STUBBORN }));
  const flags = ['--data-dir', join(folder, 'data'), '--launchers', file];

  const first = await startProcess(flags);
  const before = poolCalls(first.ann);
  const ready = await before.connect();
  await before.acquire({ engineType: 'STUBBORN' });
  await expect
    .poll(() => before.list('?state=launching'), patiently)
    .toMatchObject([{ waitingFor: expect.stringContaining('code 3') }]);
  const leaders = listProcesses().filter(
    ({ pid, parent, group }) => parent === first.child.pid && group === pid,
  );
  expect(leaders).toHaveLength(2);
  first.child.kill('SIGKILL');
  await once(first.child, 'exit');
  await expect.poll(() => leftOf(...leaders.map(({ pid }) => pid)), patiently).toEqual([]);

  const second = await startProcess(flags);
  const error = 'It stopped with the server that had started it.';
  expect((await second.ann.get('/v1/engines')).body).toMatchObject({
    engines: [],
    gone: [{ error }, { error }],
  });
  const next = await poolCalls(second.ann).connect();
  expect(next.engineId).not.toBe(ready.engineId);
  expect((await fetch(next.endpoint)).ok).toBe(true);
  second.child.kill('SIGTERM');
  await once(second.child, 'exit');
  await expect.poll(() => leftOf(next.attributes.pid), patiently).toEqual([]);
});

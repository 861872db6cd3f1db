import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Sluice } from '../../clients/sdk/index.ts';
import { signToken } from '../../infra/local/tokens.ts';
import { leftOf } from '../launchers/running.ts';
import { startProcess } from '../local/start-process.ts';
import { scratchFolder, secret } from '../support/sluice.ts';
import { runQuery, trinoLauncher } from './trino.ts';

it('gives each of two groups a Trino that is ready, and stops both once they are idle', {
  timeout: 900_000,
}, async () => {
  const folder = await scratchFolder();
  const [launchers, config] = ['launchers.json', 'config.json'].map((name) => join(folder, name));
  await writeFile(launchers, JSON.stringify({ TRINO: await trinoLauncher(folder) }));
  await writeFile(
    config,
    JSON.stringify({ pools: { idleTimeoutSeconds: 2, launchTimeoutSeconds: 300 } }),
  );
  const { url } = await startProcess([
    '--data-dir',
    join(folder, 'data'),
    '--launchers',
    launchers,
    '--config',
    config,
  ]);
  const token = await signToken(secret, { user: 'gateway', groups: ['sluice-services'] });
  const sluice = new Sluice({ url, token });

  // Each session sends its query once, the moment that it has the endpoint.
  const session = (user, group) =>
    sluice.withEngine(
      { user, groups: [group], shareLevel: 'GROUP', engineType: 'TRINO' },
      async ({ endpoint, attributes }) => {
        const { rows } = await runQuery(endpoint, 'SELECT count(*) FROM tpch.tiny.nation');
        expect(rows).toEqual([[25]]);
        return attributes.pid;
      },
    );
  const [ann, bob, cy, di] = await Promise.all([
    session('ann', 'bi'),
    session('bob', 'bi'),
    session('cy', 'ml'),
    session('di', 'ml'),
  ]);
  expect([bob, di]).toEqual([ann, cy]);
  expect(ann).not.toBe(cy);

  await expect.poll(() => leftOf(ann, cy), { timeout: 90_000, interval: 1000 }).toEqual([]);
  const { engines, gone } = await sluice.api.listEngines();
  expect(engines).toEqual([]);
  expect(gone.map(({ tenant, cause }) => `${tenant} ${cause}`).sort()).toEqual([
    'bi unused',
    'ml unused',
  ]);
});

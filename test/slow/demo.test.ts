import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { openPromise } from 'yauzl';
import { scratchFolder } from '../support/sluice.ts';
import { runIn } from './installed-package.ts';

it('runs real queries on one engine for each tenant, saves a bundle, and leaves no process', async () => {
  const folder = await scratchFolder();
  const printed = await runIn('.', 'npm', 'run', '--silent', 'demo', '--', folder);

  expect(printed).toMatch(/acme-buyers +is admitted to SMALL/);
  expect(printed).toMatch(/acme-buyers +gives \{"buyers":"40000"\}/);
  expect(printed).toMatch(/-pairs +waits: queues\.LARGE\.limit/);
  expect(printed.match(/has its profile uploaded/g)).toHaveLength(6);
  expect(printed).toMatch(/acme-broken +fails: Conversion Error/);

  const pids = new Set(printed.match(/(?<=runs in process )\d+/g));
  expect(pids.size).toBe(2);
  for (const pid of pids) expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH');

  const [name] = await readdir(folder);
  const zip = await openPromise(join(folder, name));
  const files = {};
  for await (const entry of zip.eachEntry()) {
    files[entry.fileName] = await text(await zip.openReadStreamPromise(entry));
  }
  expect(files['log_attempt_0.json']).toContain('ERROR');
  expect(JSON.stringify(files)).not.toContain('a secret region');
});

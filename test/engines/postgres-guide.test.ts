import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { freePort } from '../bench/processes.ts';
import { cliIn } from '../cli/support.ts';
import { startPostgres } from './postgres.ts';
import { eventually, run } from './postgres-site.ts';

it('does what the guide to Postgres says', async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.stop);
  const { cwd, start } = await cliIn();
  const guide = (await readFile('docs/guides/postgres.md', 'utf8'))
    .replaceAll(/\b6432\b/g, await freePort())
    .replaceAll(/\b5432\b/g, postgres.port)
    .replace('sluice serve', '$& --port 0');
  let [printed, checks] = ['', 0];
  for (const [, title, text] of guide.matchAll(/^```\w+(?: title="(.+)")?\n([\s\S]*?)^```$/gm)) {
    if (title === 'prints') {
      for (const line of text.trim().split('\n')) expect(printed).toContain(line);
      checks++;
    } else if (title) await writeFile(join(cwd, title), text);
    else if (text.startsWith('npx sluice')) {
      const { output } = start(text.trim().split(' ').slice(2));
      await eventually(() => output.stdout).toMatch(/listening/i);
    } else printed = (await run('sh', ['-ec', text], { env: postgres.env() })).stdout;
  }
  expect(checks).toBe(2);
});

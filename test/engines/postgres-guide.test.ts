import { readFile } from 'node:fs/promises';
import { expect, it, onTestFinished } from 'vitest';
import { freePort } from '../bench/processes.ts';
import { followGuide } from './follow-guide.ts';
import { startPostgres } from './postgres.ts';

it('does what the guide to Postgres says', async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.stop);
  const guide = (await readFile('docs/guides/postgres.md', 'utf8'))
    .replaceAll(/\b6432\b/g, await freePort())
    .replaceAll(/\b5432\b/g, postgres.port);
  expect(await followGuide(guide, postgres.env())).toBe(3);
});

import { readdirSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { generatedDocs } from '../../build/generated-docs.ts';
import { patiently } from '../sdk/support.ts';
import { compile, install, pack, runIn, serveIn } from './installed-package.ts';

let installed;

beforeAll(async () => {
  installed = await mkdtemp(join(tmpdir(), 'sluice-guides-'));
  await install(installed, await pack(installed));
});
afterAll(() => rm(installed, { recursive: true, force: true }));

async function blocksOf(page) {
  const fenced = /^```(?<language>\w+)(?: title="(?<title>.+)")?\n(?<text>[\s\S]*?)^```$/gm;
  return [...(await readFile(page, 'utf8')).matchAll(fenced)].map(({ groups }) => groups);
}

/** The guides to the proxies need an engine, so they are followed in test/engines. Python has its own test. */
const guides = readdirSync('docs/guides').filter((name) => !/postgres|trino|python/.test(name));

/** A block with a file's name is saved, `sh` is run, and "prints" is found in the output before it. */
it.each(guides)('does what %s says', async (guide) => {
  const folder = join(installed, guide);
  await mkdir(folder);
  let [url, printed, checks] = ['', '', 0];
  for (const { language, title, text } of await blocksOf(join('docs/guides', guide))) {
    if (title === 'prints') {
      for (const line of text.trim().split('\n')) expect(printed).toContain(line);
      checks++;
    } else if (title) {
      await writeFile(join(folder, title), text);
    } else if (text.startsWith('npx sluice serve')) {
      url = await serveIn(folder, text.trim());
    } else {
      expect(language).toBe('sh');
      printed = await runIn(folder, 'sh', '-ec', text.replaceAll('http://127.0.0.1:4780', url));
    }
  }
  expect(checks).toBeGreaterThan(0);
  // An engine hears of its drain at its next heartbeat, and for that it needs the server.
  const processes = () => runIn('.', 'ps', '-Awwo', 'args');
  await expect
    .poll(processes, patiently)
    .not.toContain(`${installed}/node_modules/.bin/sluice engine`);
});

it("compiles the examples in the SDK's reference", async () => {
  const yourOwn = `
    declare const sql: string, jobId: string, token: string, profile: object;
    declare function runQuery(sql: string, signal: AbortSignal): Promise<unknown[]>;
    declare function runOn(endpoint: string, signal: AbortSignal): Promise<string>;
    declare function startPod(env: Record<string, string>): Promise<void>;
    declare function startServer(): Promise<{ url: string; serveUntil(s: AbortSignal): unknown }>;`;
  const examples = (await blocksOf('docs/sdk.md')).map(({ text }) => text);
  await writeFile(join(installed, 'examples.ts'), [yourOwn, ...examples].join('\n'));
  expect(await compile(installed, '--noEmit', 'examples.ts')).toBe('');
});

it.each(Object.entries(generatedDocs()))('has docs/%s up to date', async (name, text) => {
  const isCurrent = (await readFile(join('docs', name), 'utf8')) === text;
  expect(isCurrent, 'Run `npm run docs`.').toBe(true);
});

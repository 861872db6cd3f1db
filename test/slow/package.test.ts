import { readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { startPostgres } from '../engines/postgres.ts';
import { scratchFolder } from '../support/sluice.ts';
import { compile, install, pack, proxyIn, runIn, serveIn } from './installed-package.ts';

const program = `
import { NotAdmittedError, Sluice } from 'sluice-wlm';

const sluice = new Sluice();
const queue: string | undefined = await sluice.withLease({ cost: 1 }, (lease) => lease.queue);
const { queues } = await sluice.api.listQueues();
console.log(queue, queues.length, NotAdmittedError.name);

export function misuse() {
  // @ts-expect-error A cost is a number.
  sluice.withLease({ cost: 'high' }, () => {});
  // @ts-expect-error A queue must be named.
  sluice.api.pauseQueue({ reason: 'upgrade' });
}`;

const engine = `
import { createServer } from 'node:http';

createServer((request, response) => response.end('engine at ' + request.url))
  .listen(Number(process.env.PORT), '127.0.0.1');`;

const launchers = "HELLO: { command: [node, engine.js], ready: 'http://127.0.0.1:{port}/' }";

const session = `
import { Sluice } from 'sluice-wlm';

console.log(await new Sluice().withEngine({ engineType: 'HELLO' }, ({ endpoint }) => endpoint));`;

const stack = `
import { App, Stack } from 'aws-cdk-lib';
import { Sluice } from 'sluice-wlm/cdk';

const app = new App({ outdir: 'cdk.out' });
new Sluice(new Stack(app, 'Stack'), 'Sluice');
app.synth();`;

const recordImports = `
import { appendFileSync } from 'node:fs';
import { register } from 'node:module';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) register(import.meta.url);
export function load(url, context, next) {
  appendFileSync('imports.txt', url + '\\n');
  return next(url, context);
}`;

/** The names of the packages that a run of Node imports. */
async function importedBy(folder, ...args) {
  await writeFile(join(folder, 'record.js'), recordImports);
  await writeFile(join(folder, 'imports.txt'), '');
  await runIn(folder, 'node', '--import', './record.js', ...args);
  const urls = await readFile(join(folder, 'imports.txt'), 'utf8');
  return [...new Set(urls.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/g))].sort();
}

/** The last commit, since that is all that a git URL can give. */
async function gitUrl() {
  const repository = join(await scratchFolder(), 'sluice.git');
  await runIn('.', 'git', 'clone', '--quiet', '--bare', '.', repository);
  return `git+${pathToFileURL(repository)}#${(await runIn('.', 'git', 'rev-parse', 'HEAD')).trim()}`;
}

it.each([
  ['npm pack', async () => pack(await scratchFolder())],
  ['a git URL', gitUrl],
])('works in an empty folder, installed from %s', async (_name, source) => {
  const folder = await scratchFolder();
  await install(folder, await source());
  const shell = (script) => runIn(folder, 'sh', '-c', script);

  const files = { 'engine.js': engine, 'launchers.yaml': launchers, 'session.js': session };
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  const url = await serveIn(folder, 'npx sluice serve --launchers launchers.yaml');
  const node = (file) => shell(`SLUICE_URL=${url} SLUICE_TOKEN=$(npx sluice token) node ${file}`);
  expect(await shell('npx sluice run --cost 1 -- echo hi')).toBe('hi\n');

  await writeFile(join(folder, 'program.ts'), program);
  await compile(folder, 'program.ts');
  expect(await node('program.js')).toBe('SMALL 4 NotAdmittedError\n');
  expect(await shell(`node -p "typeof require('sluice-wlm').Sluice"`)).toBe('function\n');

  await writeFile(join(folder, 'profile.json'), '{"query": "SELECT 1"}');
  await shell('npx sluice profile upload job profile.json');
  expect(await shell('npx sluice bundle job')).toMatch(/^Saved /);

  // The launched engine stands in for Trino, which takes too long to start. test/engines has the real one.
  const endpoint = (await node('session.js')).trim();
  const trinoPort = await proxyIn(folder, `npx sluice proxy trino --upstream http://${endpoint}`);
  const info = await fetch(`http://127.0.0.1:${trinoPort}/v1/info`);
  expect(await info.text()).toBe('engine at /v1/info');

  const postgres = await startPostgres();
  onTestFinished(postgres.stop);
  const port = await proxyIn(folder, `npx sluice proxy postgres --upstream ${postgres.port}`);
  const client = await postgres.connect({ port });
  const { rows } = await client.query('SELECT 42 AS answer').finally(() => client.end());
  expect(rows).toEqual([{ answer: 42 }]);
  expect(await shell('npx sluice jobs --user postgres')).toContain('SELECT 42 AS answer');

  const sdkImports = await importedBy(folder, '--input-type=module', '-e', "import 'sluice-wlm'");
  expect(sdkImports).toEqual(['sluice-wlm']);
  const helpImports = await importedBy(folder, 'node_modules/.bin/sluice', '--help');
  expect(helpImports).toEqual(['commander', 'sluice-wlm']);

  // The peers were not installed, or these links would fail.
  for (const peer of ['aws-cdk-lib', 'constructs']) {
    await symlink(resolve('node_modules', peer), join(folder, 'node_modules', peer));
  }
  await writeFile(join(folder, 'stack.js'), stack);
  await shell('node stack.js');
  const synthesized = await readdir(join(folder, 'cdk.out'), { recursive: true });
  const bundles = synthesized.filter((path) => path.endsWith('index.cjs'));
  expect(bundles.length).toBeGreaterThan(5);
});

// A real Trino for tests, on loopback. It needs `micromamba` for the first install, and Java 17.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, open, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../bench/processes.ts';
import { condaPackage } from './conda.ts';

const version = '434';
const startSeconds = 400;

/** A test's Trino lives for a minute or two, so it is tuned to start quickly. */
const quickStart = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-XX:-UsePerfData',
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:-BytecodeVerificationRemote',
];

/**
 * Starts a Trino with the catalog `tpch`, and resolves once it answers a query.
 *
 * - `config` adds to config.properties.
 * - `files` are written into the folder that Trino runs in, such as `etc/catalog/memory.properties`.
 * - `plugins` are loaded beside `tpch`, such as `resource-group-managers`.
 * - `headers` are what a query needs to be let in, if `config` turns authentication on.
 * - `workers` are nodes beside the coordinator, which also does work.
 */
export async function startTrino({
  config = {},
  files = {},
  plugins = [],
  headers = {},
  workers = 0,
  jvm = quickStart,
} = {}) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const start = (own) =>
    startNode({ ...oneNode(port), ...config, ...own }, { files, plugins, jvm });
  const nodes = [await start({})];
  while (nodes.length <= workers) {
    nodes.push(await start({ coordinator: false, 'http-server.http.port': await freePort() }));
  }
  const { java, folder } = nodes[0];
  const stop = async () => void (await Promise.all(nodes.map((node) => node.stop())));
  const query = (sql, more = {}) => runQuery(url, sql, { ...headers, ...more });
  const deadline = Date.now() + startSeconds * 1000;
  // The port opens long before the node can run a query.
  const countNodes = 'SELECT count(DISTINCT node_id) FROM system.runtime.nodes, tpch.tiny.nation';
  while ((await query(countNodes).catch(() => {}))?.rows[0][0] !== nodes.length) {
    if (java.exitCode !== null || java.signalCode !== null || Date.now() > deadline) {
      const log = await readFile(join(folder, 'server.log'), 'utf8');
      await stop();
      throw new Error(`Trino did not start. Its log ends:\n${log.slice(-4000)}`);
    }
    await sleep(500);
  }
  return { url, port, folder, query, stop };
}

/** Runs a query to its end, and returns its `id` and `rows`. Numbers are rounded as JSON.parse does. */
export async function runQuery(url, sql, headers = {}) {
  const sent = { 'x-trino-user': 'test', ...headers };
  const rows = [];
  let reply = await fetch(`${url}/v1/statement`, { method: 'POST', headers: sent, body: sql });
  for (;;) {
    if (!reply.ok) throw new Error(`Trino answered ${reply.status}: ${await reply.text()}`);
    const { id, nextUri, data = [], error } = await reply.json();
    if (error) throw Object.assign(new Error(error.message), error, { id });
    for (const row of data) rows.push(row);
    if (!nextUri) return { id, rows };
    reply = await fetch(nextUri, { headers: sent });
  }
}

/** A launcher's definition for such a Trino. Each engine runs in a new folder under `cwd`. */
export async function trinoLauncher(cwd) {
  const home = await trinoHome();
  const script = `cd "$(mktemp -d -p .)" && mkdir -p etc/catalog plugin && ln -s "$HOME_OF_TRINO/plugin/tpch" plugin/
    echo "$CONFIG" > etc/config.properties && echo connector.name=tpch > etc/catalog/tpch.properties
    exec java "$@"`;
  return {
    command: ['sh', '-c', script, 'trino', ...javaArguments(home, quickStart)],
    env: { HOME_OF_TRINO: home, CONFIG: properties(oneNode('{port}')) },
    cwd,
    endpoint: 'http://127.0.0.1:{port}',
    ready: [
      process.execPath,
      ...['--import', resolve('node_modules/tsx/dist/loader.mjs')],
      resolve('test/engines/trino-ready.ts'),
      'http://127.0.0.1:{port}',
    ],
  };
}

const javaArguments = (home, jvm) => [
  ...jvm,
  ...['-Xmx2G', '-Djdk.attach.allowAttachSelf=true', '-Dconfig=etc/config.properties'],
  ...['-cp', join(home, 'lib/*'), 'io.trino.server.TrinoServer'],
];

/** Where Trino is installed. */
export const trinoHome = async () =>
  join(await condaPackage('trino-server', version), 'opt/trino-server');

const oneNode = (port) => ({
  'node.environment': 'test',
  'node.bind-ip': '127.0.0.1',
  'node.internal-address': '127.0.0.1',
  'http-server.http.port': port,
  'http-server.log.enabled': false,
  'discovery.uri': `http://127.0.0.1:${port}`,
  'task.concurrency': 2,
  'query.max-hash-partition-count': 2,
  'query.min-hash-partition-count': 1,
});

async function startNode(config, { files, plugins, jvm }) {
  const home = await trinoHome();
  const folder = await mkdtemp(join(tmpdir(), 'sluice-trino-'));
  await writeFiles(folder, {
    'etc/config.properties': properties(config),
    'etc/catalog/tpch.properties': 'connector.name=tpch\ntpch.splits-per-node=2',
    ...files,
  });
  await mkdir(join(folder, 'plugin'));
  for (const name of ['tpch', ...plugins]) {
    await symlink(join(home, 'plugin', name), join(folder, 'plugin', name));
  }
  return { folder, ...(await startJava(home, folder, jvm)) };
}

async function startJava(home, folder, jvm) {
  const log = await open(join(folder, 'server.log'), 'w');
  const java = spawn('java', javaArguments(home, jvm), {
    cwd: folder,
    stdio: ['ignore', log.fd, log.fd],
  });
  await once(java, 'spawn');
  const exited = once(java, 'exit');
  const kill = () => java.kill('SIGKILL');
  process.once('exit', kill);
  await log.close();
  async function stop() {
    process.off('exit', kill);
    kill();
    await exited;
    await rm(folder, { recursive: true, force: true });
  }
  return { java, stop };
}

const properties = (settings) =>
  Object.entries(settings)
    .map(([name, value]) => `${name}=${value}`)
    .join('\n');

async function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
}

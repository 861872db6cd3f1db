import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';

/** As in a user's own shell: nothing from this checkout's npm script, and no server set. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(SLUICE_|npm_(?!config_))/.test(name)),
);

export async function runIn(cwd, command, ...args) {
  try {
    return (await promisify(execFile)(command, args, { cwd, env })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/** Builds the checkout's package into a folder, and gives the file's path. */
export async function pack(folder) {
  const printed = await runIn('.', 'npm', 'pack', '--silent', '--pack-destination', folder);
  return join(folder, printed.trim().split('\n').at(-1));
}

export async function install(folder, ...specs) {
  await writeFile(join(folder, 'package.json'), '{"type": "module", "private": true}');
  await runIn(folder, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...specs);
}

export function compile(folder, ...args) {
  const options = ['--ignoreConfig', '--strict', '--module', 'nodenext', '--target', 'es2022'];
  return runIn(folder, resolve('node_modules/.bin/tsc'), ...options, ...args);
}

/** Runs a `sluice serve` command on a free port until the test ends, and gives its URL. */
export const serveIn = (cwd, command) =>
  startIn(cwd, `${command} --port 0`, /listening on (http:[^\s,]+)/);

/** Runs a `sluice proxy` command on a free port until the test ends, and gives that port. */
export const proxyIn = async (cwd, command) =>
  Number(await startIn(cwd, `${command} --listen 0`, /"listen":"127\.0\.0\.1:(\d+)"/));

/** Resolves with what the pattern captures, in the first line of output that it matches. */
function startIn(cwd, command, pattern) {
  const stdio = ['ignore', 'pipe', 'inherit'];
  const child = spawn('sh', ['-c', command], { cwd, env, stdio, detached: true });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    process.kill(-child.pid, 'SIGTERM');
    await closed;
  });
  return new Promise((resolve, reject) => {
    closed.then(() => reject(new Error(`${command} has ended`)));
    createInterface(child.stdout).on('line', (line) => {
      const found = pattern.exec(line)?.[1];
      if (found) resolve(found);
    });
  });
}

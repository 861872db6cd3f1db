import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { httpCaller } from '../support/http-caller.ts';
import { secret } from '../support/sluice.ts';

const run = promisify(execFile);
const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;

export const today = { cwd: '.', main: ['clients/cli/main.ts', 'serve'] };

/**
 * Takes the first release out of git's history, with the packages of its own lock file. It lies
 * outside the repository, so it cannot find today's.
 */
export async function installFirstRelease() {
  const cwd = await mkdtemp(join(tmpdir(), 'sluice-6e02d86-'));
  await run('git', ['archive', '--output', join(cwd, 'source.tar'), '6e02d86']);
  await run('tar', ['-xf', 'source.tar'], { cwd });
  const quietly = ['--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'];
  await run('npm', ['ci', '--omit=dev', ...quietly], { cwd });
  return { cwd, main: ['infra/local/main.ts'], remove: () => rm(cwd, { recursive: true }) };
}

/** Runs a release's local server as a process of its own, until it is stopped or the test ends. */
export async function startRelease({ cwd, main }, ...flags) {
  const child = spawn(process.execPath, ['--import', tsx, ...main, '--port', '0', ...flags], {
    cwd,
    env: { ...process.env, SLUICE_LOCAL_SECRET: secret },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const stop = () => {
    child.kill();
    return exited;
  };
  onTestFinished(stop);
  let banner = '';
  for await (const text of child.stdout.iterator({ destroyOnReturn: false })) {
    banner += text;
    if (banner.includes('curl')) break;
  }
  child.stdout.resume();
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(banner);
  const as = (user, groups = []) => httpCaller(url, { secret, user, groups });
  return { stop, as, admin: as('admin', ['sluice-admins']) };
}

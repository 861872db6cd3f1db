import { spawn } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { httpCaller } from '../support/http-caller.ts';
import { secret } from '../support/sluice.ts';

export const main = ['--import', 'tsx', 'clients/cli/main.ts', 'serve'];

/** Runs what `npm start` runs, until it has printed its banner. `setUp` is a shell command. */
export async function startProcess(flags, setUp = 'true') {
  const command = [process.execPath, ...main, '--port', '0', ...flags];
  const child = spawn('sh', ['-c', `${setUp} && exec "$@"`, 'sh', ...command], {
    env: { ...process.env, SLUICE_LOCAL_SECRET: secret },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let [banner, log] = ['', ''];
  child.stderr.on('data', (text) => {
    log += text;
  });
  for await (const text of child.stdout.iterator({ destroyOnReturn: false })) {
    banner += text;
    if (banner.includes('curl')) break;
  }
  const url = /http:\/\/127\.0\.0\.1:\d+/.exec(banner)?.[0];
  if (!url) throw new Error(log);
  return { child, banner, url, ann: httpCaller(url, { secret, user: 'ann', groups: [] }) };
}

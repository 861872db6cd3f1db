import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { scratchFolder, secret, startSluice } from '../support/sluice.ts';

const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('SLUICE_'));

/** The `sluice` command in a folder of its own. `start` gives the process; `sluice` waits for it. */
export async function cliIn(folder) {
  const cwd = folder ?? (await scratchFolder());
  const command = [process.execPath, inject('sluiceCommand')];
  const start = (args, env = {}) => launch([...command, ...args], env);
  /** Runs a shell script, in which `$sluice` is the command. */
  const shell = (script) => launch(['sh', '-c', script], { sluice: command.join(' ') });
  function launch([program, ...args], env) {
    const child = spawn(program, args, {
      cwd,
      env: { ...Object.fromEntries(inherited), ...env },
    });
    onTestFinished(() => child.kill('SIGKILL'));
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        output[stream] += text;
      });
    }
    const ended = once(child, 'close').then(([code, signal]) => ({
      code: code ?? signal,
      ...output,
    }));
    return { child, output, ended };
  }
  return { cwd, start, shell, sluice: (...args) => start(args).ended };
}

/** A server, and the command in a folder that is set up as `sluice serve` leaves it. */
export async function cliBesideServer(config = {}, options = {}) {
  const cwd = await scratchFolder();
  const server = await startSluice({ config, dataDir: join(cwd, '.sluice'), ...options });
  await writeFile(join(server.dataDir, 'server.json'), JSON.stringify({ url: server.url }));
  await writeFile(join(server.dataDir, 'secret'), secret);
  return { server, ...(await cliIn(cwd)) };
}

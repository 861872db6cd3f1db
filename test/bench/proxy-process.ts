import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setup as buildCommand } from '../support/global-setup.ts';
import { startProgram } from './processes.ts';

/** `sluice proxy`, compiled and in a process of its own. It needs Linux, to tell its memory. */
export async function startProxyProcess(words) {
  const built = {};
  const remove = await buildCommand({ provide: (name, value) => (built[name] = value) });
  const args = [built.sluiceCommand, 'proxy', ...words, '--listen', '0', '--status', '0'];
  const program = startProgram(process.execPath, args, ['ignore', 'pipe', 'inherit']);
  const lines = createInterface(program.child.stdout);
  let entry = {};
  while (!entry.listen)
    entry = JSON.parse(await Promise.race([once(lines, 'line'), program.ended]));
  const status = () => readFileSync(`/proc/${program.pid}/status`, 'utf8');
  const megabytes = (field) => new RegExp(`${field}:\\s+(\\d+)`).exec(status())[1] / 1024;
  return {
    pid: program.pid,
    port: Number(entry.listen.split(':')[1]),
    metrics: async () => (await fetch(`http://${entry.status}/metrics`)).text(),
    /** Gives the memory in use now, and a function for the most that is used from now on. */
    watchMemory() {
      writeFileSync(`/proc/${program.pid}/clear_refs`, '5');
      return { beforeMb: megabytes('VmRSS'), peakMb: () => megabytes('VmHWM') };
    },
    stop: () => Promise.all([program.stop(), remove()]),
  };
}

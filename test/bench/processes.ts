import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

/** Starts a program that ends with this process at the latest. `ended` fails when it ends. */
export function startProgram(command, args, stdio = ['ignore', 'ignore', 'inherit']) {
  const child = spawn(command, args, { stdio });
  const stop = alsoAtExit(() => child.kill('SIGKILL'));
  const ended = once(child, 'exit').then(() => {
    throw new Error(`${command} ${args.at(-1)} ended`);
  });
  ended.catch(() => {});
  return { child, pid: child.pid, ended, stop };
}

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Starts a server that must be told its port, and waits until it listens there. */
export async function startListener(command, argsForPort) {
  const port = await freePort();
  const program = startProgram(command, argsForPort(port));
  while (!(await accepts(port))) await Promise.race([delay(50), program.ended]);
  return { ...program, url: `tcp://127.0.0.1:${port}` };
}

async function accepts(port) {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(Boolean, () => false)
    .finally(() => socket.destroy());
}

export function scratchFolder() {
  const path = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  return { path, stop: alsoAtExit(() => rmSync(path, { recursive: true, force: true })) };
}

function alsoAtExit(undo) {
  process.setMaxListeners(0).on('exit', undo);
  return () => {
    process.off('exit', undo);
    undo();
  };
}

/** Stops parts in the reverse of the order in which they were started. */
export function stopAll(...parts) {
  for (const part of parts.toReversed()) part.stop();
}

export const isInstalled = (command) =>
  process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, command)));

/**
 * Takes lists of process ids by role. The function that it returns gives each role's CPU use since
 * this call, in percent of one core. It needs Linux, and gives no figures elsewhere.
 */
export function watchCpu(pidsByRole) {
  if (process.platform !== 'linux') return () => ({});
  const startedAt = performance.now();
  const roles = Object.entries(pidsByRole).map(([role, pids]) => [role, pids, cpuMs(pids)]);
  return () =>
    Object.fromEntries(
      roles.map(([role, pids, before]) => [
        `${role}CpuPercent`,
        Math.round((100 * (cpuMs(pids) - before)) / (performance.now() - startedAt)),
      ]),
    );
}

const msPerTick = 10;

function cpuMs(pids) {
  return pids.reduce((total, pid) => {
    const afterName = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
    const [userTicks, systemTicks] = afterName.slice(11, 13).map(Number);
    return total + (userTicks + systemTicks) * msPerTick;
  }, 0);
}

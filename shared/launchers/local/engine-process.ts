import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { outputTail } from './output-tail.ts';

/**
 * Runs a command with a guard in its process group. When the guard's input closes, as it does however
 * this process ends, it stops the group. So there is no moment at which the command has no owner.
 * The command's words are passed as arguments, and the shell never reads them as script.
 */
const guarded = `
  exec 3<&0
  grace=$1; shift
  ( trap '' TERM; read -r _ <&3; kill -TERM 0; sleep "$grace"; kill -KILL 0 ) >/dev/null 2>&1 &
  exec "$@" </dev/null 3<&-`;

/** For what a process wrote just before it exited to be read. */
const lastOutputMs = 200;

export interface ProcessOptions {
  env: NodeJS.ProcessEnv;
  cwd?: string;
  /** The time between SIGTERM and SIGKILL. */
  graceSeconds: number;
}

export type EngineProcess = Awaited<ReturnType<typeof startProcess>>;

export async function startProcess(
  command: string[],
  { graceSeconds, ...options }: ProcessOptions,
) {
  const args = ['-c', guarded, 'sluice-engine', String(graceSeconds), ...command];
  const child = spawn('/bin/sh', args, { ...options, detached: true });
  await once(child, 'spawn');
  const pid = Number(child.pid);
  const output = outputTail(child.stdout, child.stderr);
  // The pipes close once the command, and all that it started, have exited.
  const closed = once(child, 'close');
  const exited = once(child, 'exit');
  /** Says how the command ended. Node then closes the guard's input, which stops what it has left. */
  const ended = exited.then(async ([code, signal]) => {
    await Promise.race([closed, delay(lastOutputMs)]);
    return signal ? `It was killed by ${signal}.` : `It exited with code ${code}.`;
  });
  const gone = ended
    .then(() => Promise.race([closed, delay(graceSeconds * 1000, undefined, { ref: false })]))
    .then(() => killGroup(pid));
  const stop = () => {
    child.stdin.destroy();
    return gone;
  };
  return { pid, output, ended, stop };
}

function killGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // The guard has done it.
  }
}

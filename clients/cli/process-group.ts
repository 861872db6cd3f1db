import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Writable } from 'node:stream';
import { delay, now } from '../sdk/timing.ts';
import { Failure } from './failure.ts';

/** Windows has no process groups. There, only the command itself is signalled. */
const hasGroups = process.platform !== 'win32';

/** Reads a group's id. If its input then closes with no other line, this process has been killed. */
const watchdogScript = `read -r id || exit
read -r _ || { kill -s TERM -- "-$id"; sleep "$1"; kill -s KILL -- "-$id"; }`;

/** A command and all that it starts, on this process's standard streams. It cannot outlive this process. */
export class ProcessGroup {
  /** As a shell gives it: 128 more than the number of a signal that ended the command. */
  readonly exitCode: Promise<number>;
  readonly #child: ChildProcess;
  readonly #watchdog: Writable | undefined;

  /** `orphanSeconds` is the time between SIGTERM and SIGKILL, if this process is killed. */
  constructor([command = '', ...args]: string[], env: NodeJS.ProcessEnv, orphanSeconds: number) {
    this.#watchdog = hasGroups ? startWatchdog(orphanSeconds) : undefined;
    this.#child = spawn(command, args, { env, stdio: 'inherit', detached: hasGroups });
    if (this.#child.pid) this.#watchdog?.write(`${this.#child.pid}\n`);
    this.exitCode = once(this.#child, 'exit').then(
      ([code, signal]) => code ?? signalExitCode(signal),
      (error: NodeJS.ErrnoException) => {
        if (error.code === 'ENOENT')
          throw new Failure(`${commandName(command)}: command not found`, 127);
        throw new Failure(`${commandName(command)}: cannot be run (${error.code})`, 126);
      },
    );
  }

  /** Whether any process was there to get the signal. Signal 0 only asks. */
  signal(signal: NodeJS.Signals | 0): boolean {
    const { pid } = this.#child;
    try {
      return pid !== undefined && process.kill(hasGroups ? -pid : pid, signal);
    } catch {
      return false;
    }
  }

  /** Asks every process to end, and kills those that have not within `graceMs`. */
  async end(graceMs: number): Promise<void> {
    const killAt = now() + graceMs;
    this.signal('SIGTERM');
    while (this.signal(0) && now() < killAt) await delay(Math.min(20, killAt - now()));
    this.signal('SIGKILL');
  }

  /** Leaves alone whatever the command has left running. */
  disown(): void {
    this.#watchdog?.end(this.#child.pid ? '\n' : '');
  }
}

/** What may be recorded of a command. A whole line in quotes has its arguments, and their passwords. */
export function commandName(command: string): string {
  return command.trim().replace(/\s.*/s, ' …');
}

function startWatchdog(orphanSeconds: number): Writable {
  const args = ['-c', watchdogScript, 'sluice-watchdog', String(orphanSeconds)];
  const watchdog = spawn('/bin/sh', args, { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
  // An image with no shell gets no watchdog. The command runs all the same.
  watchdog.on('error', () => {}).stdin.on('error', () => {});
  // It ends when this process does, at the latest, so this process need not wait for it.
  watchdog.unref();
  return watchdog.stdin;
}

export function signalExitCode(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** The signals that ask a program to end. */
export const endingSignals: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'];

/** The others that a command would get if it ran by itself. */
export const otherSignals: NodeJS.Signals[] = hasGroups ? ['SIGUSR1', 'SIGUSR2', 'SIGWINCH'] : [];

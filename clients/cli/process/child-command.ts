import { type StdioOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { Failure } from '../failure.ts';
import { hasGroups, ProcessFamily } from './process-family.ts';
import { listProcesses } from './process-list.ts';
import { otherSignals, signalExitCode } from './signals.ts';
import { type Order, startWatchdog } from './watchdog.ts';

interface CommandOptions extends Pick<Order, 'stop' | 'graceMs' | 'stopAt' | 'goneAt'> {
  env: NodeJS.ProcessEnv;
  stdio: StdioOptions;
  /**
   * Keeps the command in this process's group, so that the shell's job control applies to it.
   * Otherwise it gets a session of its own, since Node cannot make a group without one.
   */
  sharesTerminal?: boolean;
}

/** A terminal sends these to its whole foreground group. */
const terminalSignals = ['SIGINT', 'SIGQUIT', 'SIGWINCH'];

/** A command that this process runs. It cannot outlive this process, unless it is disowned. */
export class ChildCommand {
  /** As in a shell, `code` is 128 more than the number of a signal that ended the command. */
  readonly exit: Promise<{ code: number; signal: NodeJS.Signals | null }>;
  /** Its output and its errors, where `stdio` asks for pipes. */
  readonly pipes: [Readable | null, Readable | null];
  readonly #watchdog = startWatchdog();
  /** These two are absent if the command could not be started. */
  readonly #family: ProcessFamily | undefined;
  readonly #order: Order | undefined;

  constructor([command = '', ...args]: string[], options: CommandOptions) {
    const { env, stdio, sharesTerminal, ...order } = options;
    const hasOwnGroup = hasGroups && !sharesTerminal;
    const child = spawn(command, args, { env, stdio, detached: hasOwnGroup });
    this.pipes = [child.stdout, child.stderr];
    if (child.pid) {
      this.#order = { ...order, pid: child.pid, hasOwnGroup };
      this.#watchdog.give(this.#order);
      this.#family = new ProcessFamily(child.pid, hasOwnGroup);
    }
    for (const signal of otherSignals) process.on(signal, () => this.forward(signal));
    this.exit = once(child, 'exit').then(
      ([code, signal]) => ({ code: code ?? signalExitCode(signal), signal }),
      (error: NodeJS.ErrnoException) => {
        if (error.code === 'ENOENT')
          throw new Failure(`${commandName(command)}: command not found`, 127);
        throw new Failure(`${commandName(command)}: cannot be run (${error.code})`, 126);
      },
    );
  }

  /** Passes a signal on, unless the terminal has. Many programs take a second Ctrl-C as "quit at once". */
  forward(signal: NodeJS.Signals): void {
    const isFromTerminal =
      !this.#order?.hasOwnGroup &&
      terminalSignals.includes(signal) &&
      (!hasGroups ||
        listProcesses().some(({ pid, isInForeground }) => pid === process.pid && isInForeground));
    if (!isFromTerminal) this.#family?.signal(signal);
  }

  /** Tells the watchdog by when the command must stop, unless it hears again. */
  setDeadline(times: Pick<Order, 'stopAt' | 'goneAt'>): void {
    if (this.#order) this.#watchdog.give({ ...this.#order, ...times });
  }

  /** Stops the command and all that it has started. */
  async stop(graceMs: number): Promise<void> {
    if (this.#order) await this.#family?.[this.#order.stop](graceMs);
  }

  /** Leaves alone whatever the command has left running. */
  disown(): void {
    this.#watchdog.dismiss();
  }
}

/** What may be recorded of a command. A whole line in quotes has its arguments, and their passwords. */
export function commandName(command: string): string {
  return command.trim().replace(/\s.*/s, ' …');
}

import { delay, now } from '../../sdk/timing.ts';
import { type ListedProcess, listProcesses } from './process-list.ts';

/** Windows has no process groups. There, only the command itself is signalled. */
export const hasGroups = process.platform !== 'win32';

const shells = /(^|\/)(a|ba|da|k|z)?sh$/;

/** A command's process and those that it has started: its process group if it has one, or else its descendants. */
export class ProcessFamily {
  readonly #pid: number;
  readonly #hasOwnGroup: boolean;
  /** Remembered, since a process no longer shows as a descendant once its parent has exited. */
  #descendants: Set<number>;

  constructor(pid: number, hasOwnGroup: boolean) {
    this.#pid = pid;
    this.#hasOwnGroup = hasOwnGroup;
    this.#descendants = new Set([pid]);
  }

  signal(signal: NodeJS.Signals): void {
    if (this.#hasOwnGroup) send(-this.#pid, signal);
    else if (!hasGroups) send(this.#pid, signal);
    else for (const { pid } of this.#members()) send(pid, signal);
  }

  /**
   * Stops the processes so that their queries stop too. Clients such as psql cancel their query on
   * SIGINT, but die on SIGTERM and leave it running. A shell is the other way round: after SIGINT
   * it may go on to its script's next query.
   */
  async interrupt(graceMs: number): Promise<void> {
    const members = this.#members();
    for (const { pid, program } of members) send(pid, shells.test(program) ? 'SIGTERM' : 'SIGINT');
    this.signal('SIGCONT');
    await this.#untilGone(graceMs / 2);
    await this.terminate(graceMs / 2);
  }

  /** Sends SIGTERM, and kills the processes that are left after `graceMs`. */
  async terminate(graceMs: number): Promise<void> {
    this.signal('SIGTERM');
    await this.#untilGone(graceMs);
    this.signal('SIGKILL');
  }

  async #untilGone(withinMs: number): Promise<void> {
    const until = now() + withinMs;
    while (this.#members().length > 0 && now() < until) await delay(Math.min(50, until - now()));
  }

  #members(): ListedProcess[] {
    if (!hasGroups) return [];
    const all = listProcesses();
    if (this.#hasOwnGroup) return all.filter(({ group }) => group === this.#pid);
    const members = new Set(all.filter(({ pid }) => this.#descendants.has(pid)));
    for (const { pid, group } of members) {
      for (const other of all)
        if (other.parent === pid && other.group === group) members.add(other);
    }
    this.#descendants = new Set([...members].map(({ pid }) => pid));
    return [...members];
  }
}

function send(target: number, signal: NodeJS.Signals): void {
  try {
    process.kill(target, signal);
  } catch {
    // It has exited already.
  }
}

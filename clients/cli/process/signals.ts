import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { hasGroups } from './process-family.ts';

/** Calls back at each signal that asks this program to end. */
export function onEndingSignal(callback: (signal: NodeJS.Signals) => void): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGQUIT']) process.on(signal, callback);
  // Node forgets at its start that `nohup` had it ignore SIGHUP. What still shows of `nohup` is
  // that it leaves no standard stream on a terminal.
  process.on('SIGHUP', [0, 1, 2].some(isatty) ? callback : () => {});
}

/** The other signals that a command would get if it ran by itself. */
export const otherSignals: NodeJS.Signals[] = hasGroups ? ['SIGUSR1', 'SIGUSR2', 'SIGWINCH'] : [];

export function signalExitCode(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/**
 * Makes this process end by a signal, once it has nothing left to do. A shell breaks out of a loop
 * at Ctrl-C only if its job died by the signal. A signal that would dump core is left as an exit code.
 */
export function exitBy(signal: NodeJS.Signals): void {
  if (!hasGroups || !['SIGINT', 'SIGTERM', 'SIGHUP'].includes(signal)) return;
  process.once('exit', () => process.removeAllListeners(signal).kill(process.pid, signal));
}

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { ProcessFamily } from './process-family.ts';

/** What the watchdog is to do if `sluice` cannot. Each order replaces the one before. */
export interface Order {
  pid: number;
  hasOwnGroup: boolean;
  stop: 'interrupt' | 'terminate';
  graceMs: number;
  /** When to begin even though `sluice` lives, since it must be suspended. By `machineTime`. */
  stopAt?: number;
  /** When nothing of the command may be left. By `machineTime`. */
  goneAt?: number;
}

/** Milliseconds on a clock that all processes share, and that is never set back. */
export const machineTime = () => Number(process.hrtime.bigint() / 1_000_000n);

/** Starts a second process, which stops a command if this one is killed or suspended. */
export function startWatchdog() {
  const args = [...process.execArgv, String(process.argv[1]), 'watchdog'];
  const watchdog = spawn(process.execPath, args, {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // The command runs all the same if its watchdog has been killed, or could not start.
  watchdog.on('error', () => {}).stdin.on('error', () => {});
  watchdog.unref();
  return {
    give: (order: Order) => watchdog.stdin.write(`${JSON.stringify(order)}\n`),
    dismiss: () => watchdog.kill('SIGKILL'),
  };
}

/** The watchdog's own side. Its input closes when `sluice` dies. */
export async function watch(): Promise<void> {
  const orders = createInterface(process.stdin);
  let order: Order | undefined;
  let timer: NodeJS.Timeout | undefined;
  for await (const line of orders) {
    order = JSON.parse(line) as Order;
    clearTimeout(timer);
    if (order.stopAt) timer = setTimeout(() => orders.close(), order.stopAt - machineTime());
  }
  clearTimeout(timer);
  if (!order) return;
  const { pid, hasOwnGroup, stop, graceMs, goneAt = Infinity } = order;
  await new ProcessFamily(pid, hasOwnGroup)[stop](Math.min(graceMs, goneAt - machineTime()));
}

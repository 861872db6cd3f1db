import { sumOf } from '../json/fields.ts';
import type { Operator, Run, Thread } from './query.ts';

/** A thread whose work ran in pieces side by side, with their times summed. */
export interface TimedThread {
  thread: Thread;
  elapsedMs: number;
  steps: Step[];
}

/** What one operator did on that thread. */
export interface Step extends Omit<Run, 'thread' | 'busyMs' | 'waitMs'> {
  operator: Operator;
  wallMs: number;
  cpuMs: number;
  /** What it may be waiting for while it is off the processor, if not only for a core. */
  waitsFor?: 'source' | 'other';
  /** The engine's own measure of its reading from the source, which bounds that wait. */
  readMs?: number;
  /** Time apart from `wallMs` in which it was set aside until its source had more. */
  blockedMs?: number;
}

/** On less work than this, one pause would pass for a busy processor. */
const minCpuMs = 20;

/**
 * Turns summed wall and CPU times into the operators' runs, in elapsed time.
 *
 * Time off the processor is either a wait for a source or a wait for a core, and a scan cannot tell
 * which. But steps that only compute can wait for nothing but a core. So their wall time over their
 * CPU time is the node's slowdown, and a scan waited for its source only beyond that.
 *
 * An engine may itself run more threads than it has cores. `ownSlowdown` is what that can account for.
 */
export function shareTime(timed: TimedThread[], ownSlowdown: number): void {
  const slowdowns = slowdownsByNode(timed);
  for (const { thread, elapsedMs, steps } of timed) {
    const slowdown = slowdowns.get(thread.node) ?? 1;
    const summedMs = sumOf(steps, ({ wallMs, blockedMs = 0 }) => wallMs + blockedMs);
    const scale = Math.min(1, (elapsedMs || summedMs) / (summedMs || 1));
    let starvedMs = 0;
    for (const { operator, wallMs, cpuMs, waitsFor, readMs, blockedMs = 0, ...run } of steps) {
      const computingMs = waitsFor ? Math.min(wallMs, cpuMs * slowdown) : wallMs;
      const sourceMs = waitsFor === 'source' ? Math.min(wallMs - computingMs, readMs || wallMs) : 0;
      starvedMs += Math.max(0, computingMs - cpuMs);
      const [busyMs, waitMs] = [(wallMs - sourceMs) * scale, (sourceMs + blockedMs) * scale];
      operator.runs.push({ ...run, thread, busyMs, waitMs });
    }
    if (slowdown >= ownSlowdown + 1) thread.starvedMs = starvedMs * scale;
  }
}

function slowdownsByNode(timed: TimedThread[]): Map<string | undefined, number> {
  const sums = new Map<string | undefined, { wallMs: number; cpuMs: number }>();
  for (const { thread, steps } of timed) {
    const sum = sums.get(thread.node) ?? { wallMs: 0, cpuMs: 0 };
    sums.set(thread.node, sum);
    for (const { waitsFor, wallMs, cpuMs } of steps) {
      if (waitsFor) continue;
      sum.wallMs += wallMs;
      sum.cpuMs += cpuMs;
    }
  }
  return new Map(
    [...sums].map(([node, { wallMs, cpuMs }]) => [
      node,
      cpuMs >= minCpuMs ? Math.max(1, wallMs / cpuMs) : 1,
    ]),
  );
}

import type { Outline, PhaseOutline, ThreadOutline } from '../../api/outline.ts';
import { maxOf, sumOf } from '../json/fields.ts';
import { busyTime, type Query, type Run, type Thread } from '../model/query.ts';
import { firstThatFit, trimmed } from './fit.ts';

/** About 7,000 threads. */
const maxBytes = 1_300_000;

const timeOf = ({ busyMs, waitMs }: ThreadOutline) => busyMs + waitMs;

/** The threads of each phase. If they are too many, each phase keeps as many of its first. */
export function timeline(
  query: Query,
  skewed: Set<Thread>,
): Pick<Outline, 'spanMs' | 'threadCount' | 'phases'> {
  const phases = phasesOf(query, skewed);
  const ranked = phases
    .flatMap(({ threads }) => threads.map((thread, rank) => ({ thread, rank })))
    .sort((a, b) => a.rank - b.rank)
    .map(({ thread }) => thread);
  const kept = new Set(firstThatFit(ranked, maxBytes, (thread) => thread));
  return {
    spanMs: maxOf(ranked, ({ endMs }) => endMs),
    threadCount: ranked.length,
    phases: phases
      .map((phase) => ({ ...phase, threads: phase.threads.filter((thread) => kept.has(thread)) }))
      .filter(({ threads }) => threads.length > 0),
  };
}

function phasesOf({ threads, operators }: Query, skewed: Set<Thread>): PhaseOutline[] {
  const runsOf = new Map<Thread, Run[]>(threads.map((thread) => [thread, []]));
  for (const { runs } of operators) for (const run of runs) runsOf.get(run.thread)?.push(run);
  const starts = threads.flatMap(({ startedAt }) => startedAt ?? []);
  // DuckDB and Postgres keep no clock times, so their threads start at 0.
  const origin = starts.reduce((first, start) => Math.min(first, start), starts[0] ?? 0);

  const byPhase = new Map<number, ThreadOutline[]>(threads.map(({ phase }) => [phase, []]));
  for (const [thread, runs] of runsOf) {
    const outline = threadOutline(thread, runs, origin);
    byPhase.get(thread.phase)?.push(skewed.has(thread) ? { ...outline, skewed: true } : outline);
  }
  return [...byPhase]
    .sort(([a], [b]) => a - b)
    .map(([phase, members]) => {
      members.sort((a, b) => timeOf(b) - timeOf(a));
      const medianMs = members.map(timeOf)[Math.floor(members.length / 2)] ?? 0;
      members.sort((a, b) => Number(!a.skewed) - Number(!b.skewed));
      return { phase, threadCount: members.length, medianMs, threads: members };
    });
}

function threadOutline(thread: Thread, runs: Run[], origin: number): ThreadOutline {
  const { id, node, state, startedAt = origin, endedAt } = thread;
  const startMs = startedAt - origin;
  const busyMs = trimmed(sumOf(runs, busyTime));
  const waitMs = trimmed(sumOf(runs, (run) => run.waitMs));
  return {
    ...{ id, node, state, startMs, busyMs, waitMs },
    endMs: endedAt === undefined ? startMs + busyMs + waitMs : Math.max(startMs, endedAt - origin),
    rows: maxOf(runs, ({ inputRows }) => inputRows),
    memoryBytes: thread.memoryBytes || undefined,
  };
}

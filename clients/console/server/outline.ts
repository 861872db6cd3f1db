import { type Profile, stages } from '../../../shared/profiles/dremio/profile.ts';
import { readDremio } from '../../../shared/profiles/formats/dremio.ts';
import { maxOf, objectsOf, sumOf, textOf, timeOf } from '../../../shared/profiles/json/fields.ts';
import type { Operator, Query, Run, Thread } from '../../../shared/profiles/model/query.ts';
import type { OperatorOutline, Outline, PhaseOutline, ThreadOutline } from '../contract/outline.ts';

const maxPlanLength = 200_000;

export function outlineOf(profile: Profile): Outline {
  const query = readDremio(profile);
  const threads = threadOutlines(query);
  return {
    stages: stagesOf(profile),
    spanMs: maxOf(threads, ({ outline }) => outline.endMs),
    phases: phasesOf(threads),
    operators: query.operators
      .map(operatorOutline)
      .sort((a, b) => b.busyMs + b.waitMs - (a.busyMs + a.waitMs)),
    plan: textOf(profile.plan)?.slice(0, maxPlanLength),
  };
}

/** The last stage that is listed has no end: it is how the attempt ended, or where it still is. */
function stagesOf({ stateList }: Profile): Outline['stages'] {
  const entries = objectsOf(stateList);
  return entries.flatMap(({ state, startTime }, index) => {
    const name = nameOf(stages, state);
    const [start, end] = [timeOf(startTime), timeOf(entries[index + 1]?.startTime)];
    return name && start && end && end > start ? [{ name, durationMs: end - start }] : [];
  });
}

function threadOutlines({ threads, operators }: Query) {
  const runsOf = new Map<Thread, Run[]>(threads.map((thread) => [thread, []]));
  for (const { runs } of operators) for (const run of runs) runsOf.get(run.thread)?.push(run);
  const starts = threads.flatMap(({ startedAt }) => startedAt ?? []);
  // DuckDB and Postgres keep no clock times, so their threads start at 0.
  const origin = starts.reduce((first, start) => Math.min(first, start), starts[0] ?? 0);

  return [...runsOf].map(
    ([{ id, phase, node, state, startedAt, endedAt, memoryBytes = 0 }, runs]) => {
      const startMs = (startedAt ?? origin) - origin;
      const [busyMs, waitMs] = [sumOf(runs, busyTime), sumOf(runs, (run) => run.waitMs)];
      const outline: ThreadOutline = {
        ...{ id, node, state, startMs, busyMs, waitMs, memoryBytes },
        endMs:
          endedAt === undefined ? startMs + busyMs + waitMs : Math.max(startMs, endedAt - origin),
        rows: maxOf(runs, ({ inputRows }) => inputRows),
      };
      return { phase, outline };
    },
  );
}

function phasesOf(threads: { phase: number; outline: ThreadOutline }[]): PhaseOutline[] {
  const byPhase = new Map<number, ThreadOutline[]>(threads.map(({ phase }) => [phase, []]));
  for (const { phase, outline } of threads) byPhase.get(phase)?.push(outline);
  return [...byPhase]
    .sort(([a], [b]) => a - b)
    .map(([phase, members]) => {
      members.sort((a, b) => b.busyMs - a.busyMs);
      const medianBusyMs = members[Math.floor(members.length / 2)]?.busyMs ?? 0;
      return { phase, threads: members, medianBusyMs };
    });
}

function operatorOutline(operator: Operator): OperatorOutline {
  const { id, name: typeName, detail, runs, inputRows, outputRows } = operator;
  return {
    ...{ id, typeName, detail, inputRows, outputRows },
    threads: runs.length,
    busyMs: sumOf(runs, busyTime),
    waitMs: sumOf(runs, ({ waitMs }) => waitMs),
    slowestMs: maxOf(runs, (run) => busyTime(run) + run.waitMs),
    memoryBytes: maxOf(runs, ({ memoryBytes = 0 }) => memoryBytes),
  };
}

const busyTime = ({ busyMs, setupMs = 0 }: Run) => busyMs + setupMs;

function nameOf<Name extends string>(codes: Record<Name, number>, code: unknown) {
  return (Object.keys(codes) as Name[]).find((name) => codes[name] === code);
}

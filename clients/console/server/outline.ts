import {
  executionOf,
  type Operator,
  type Run,
  type Thread,
  totalInput,
} from '../../../shared/profiles/diagnosis/execution.ts';
import { type Profile, stages, threadStates } from '../../../shared/profiles/dremio/profile.ts';
import {
  amountOf,
  maxOf,
  objectsOf,
  sumOf,
  textOf,
  timeOf,
} from '../../../shared/profiles/json/fields.ts';
import type { OperatorOutline, Outline, PhaseOutline, ThreadOutline } from '../contract/outline.ts';

const maxPlanLength = 200_000;
const maxDetailLength = 300;

export function outlineOf(profile: Profile): Outline {
  const execution = executionOf(profile);
  const threads = threadOutlines(execution.threads, execution.operators);
  const plan = textOf(profile.plan);
  const details = planDetails(plan ?? '');
  return {
    stages: stagesOf(profile),
    spanMs: maxOf(threads, ({ outline }) => outline.endMs),
    phases: phasesOf(threads),
    operators: execution.operators
      .map((operator) => operatorOutline(operator, details.get(operator.id)))
      .sort((a, b) => b.busyMs + b.waitMs - (a.busyMs + a.waitMs)),
    plan: plan?.slice(0, maxPlanLength),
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

function threadOutlines(threads: Thread[], operators: Operator[]) {
  const runsOf = new Map<Thread, Run[]>(threads.map((thread) => [thread, []]));
  for (const { runs } of operators) for (const run of runs) runsOf.get(run.thread)?.push(run);
  const starts = threads.flatMap(({ fields }) => timeOf(fields.startTime) ?? []);
  // DuckDB keeps no clock times, so its one thread starts at 0.
  const origin = starts.reduce((first, start) => Math.min(first, start), starts[0] ?? 0);

  return [...runsOf].map(([{ id, phase, node, fields }, runs]) => {
    const startMs = (timeOf(fields.startTime) ?? origin) - origin;
    const [busyMs, waitMs] = [sumOf(runs, busyTime), sumOf(runs, (run) => run.waitMs)];
    const end = timeOf(fields.endTime) ?? timeOf(fields.lastUpdate);
    const outline: ThreadOutline = {
      ...{ id, node, startMs, busyMs, waitMs },
      state: nameOf(threadStates, fields.state),
      endMs: end === undefined ? startMs + busyMs + waitMs : Math.max(startMs, end - origin),
      rows: maxOf(runs, totalInput),
      memoryBytes: amountOf(fields.maxMemoryUsed),
    };
    return { phase, outline };
  });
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

function operatorOutline(operator: Operator, detail: string | undefined): OperatorOutline {
  const { id, typeName, runs, outputRows } = operator;
  return {
    ...{ id, typeName, detail, outputRows },
    threads: runs.length,
    busyMs: sumOf(runs, busyTime),
    waitMs: sumOf(runs, ({ waitMs }) => waitMs),
    slowestMs: maxOf(runs, (run) => busyTime(run) + run.waitMs),
    inputRows: sumOf(runs, totalInput),
    memoryBytes: maxOf(runs, ({ fields }) => amountOf(fields.peakLocalMemoryAllocated)),
  };
}

/** What each line of a plan says before its row type and its costs. */
function planDetails(plan: string): Map<string, string | undefined> {
  const lines = [...plan.matchAll(/^(\d+-\d+) +(.*)/gm)];
  return new Map(
    lines.map(([, id = '', text = '']) => [id, text.slice(0, maxDetailLength).split(' : row')[0]]),
  );
}

const busyTime = ({ processMs, fields }: Run) => processMs + amountOf(fields.setupNanos) / 1e6;

function nameOf<Name extends string>(codes: Record<Name, number>, code: unknown) {
  return (Object.keys(codes) as Name[]).find((name) => codes[name] === code);
}

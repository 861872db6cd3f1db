import type { JsonObject } from '../../json/exact-json.ts';
import {
  amountOf,
  maxOf,
  numberOf,
  objectOf,
  objectsOf,
  sumOf,
  textOf,
  timeOf,
  worst,
} from '../../json/fields.ts';
import {
  addOperator,
  addThread,
  isJoin,
  type Operator,
  pairId,
  type Query,
  spillOf,
} from '../../model/query.ts';
import { type Step, shareTime, type TimedThread } from '../../model/share-time.ts';
import type { Plans } from './plans.ts';

/** What one `SparkListenerTaskEnd` says. */
export interface Task {
  stage: number;
  node: string;
  startedAt: number;
  endedAt: number;
  info: JsonObject;
  metrics: JsonObject;
  reason: JsonObject;
}

export function taskOf(event: JsonObject): Task {
  const info = objectOf(event['Task Info']);
  const startedAt = timeOf(info['Launch Time']) ?? 0;
  return {
    stage: Math.min(Math.round(amountOf(event['Stage ID'])), 999_999),
    node: `${textOf(info.Host) ?? 'executor'}/${textOf(info['Executor ID']) ?? ''}`,
    startedAt,
    endedAt: Math.max(startedAt, timeOf(info['Finish Time']) ?? 0),
    info,
    metrics: objectOf(event['Task Metrics']),
    reason: objectOf(event['Task End Reason']),
  };
}

/**
 * Adds each stage as a phase, with a thread for each executor, and returns each stage's operator.
 * Spark times tasks and not operators, so all of a task's time goes to the weightiest operator in it.
 */
export function addStages(
  query: Query,
  plans: Plans,
  tasks: Task[],
  submissions: JsonObject[],
): Map<number, Operator> {
  const submitted = new Map(
    submissions.map((each) => [numberOf(objectOf(each['Stage Info'])['Stage ID']), each]),
  );
  const timed: TimedThread[] = [];
  const mainOperators = new Map<number, Operator>();
  for (const [phase, ofStage] of groupBy(tasks, ({ stage }) => stage)) {
    const counted = countMembers(plans, ofStage);
    // A task that fails reports none of its operators' metrics.
    const members = counted.length > 0 ? counted : plans.compiledIn(submitted.get(phase) ?? {});
    const operator =
      worst(members, weightOf) ?? addOperator(query, { phase, name: `Stage ${phase}` });
    for (const member of members) if (member.runs.length === 0) moveTo(member, phase);
    mainOperators.set(phase, operator);
    const waitsFor = waitOf(members, plans);
    for (const [number, [node, own]] of [...groupBy(ofStage, (task) => task.node)].entries()) {
      const startedAt = own.reduce((first, task) => Math.min(first, task.startedAt), Infinity);
      const endedAt = maxOf(own, (task) => task.endedAt);
      const state = own.some(({ info }) => info.Failed === true) ? 'failed' : 'completed';
      const thread = addThread(query, number, { phase, node, state, startedAt, endedAt });
      timed.push({
        thread,
        elapsedMs: endedAt - startedAt,
        steps: [{ ...stepOf(own), operator, waitsFor }],
      });
      operator.pieces ??= [];
      for (const task of own)
        operator.pieces.push({ thread, busyMs: runMs(task), inputRows: rowsIn(task) });
    }
  }
  // An executor runs a task on each core, beside the threads of its compiler and its collector.
  shareTime(timed, 2);
  return mainOperators;
}

/** The operators that these tasks ran. It adds the rows that they gave to each one's output. */
function countMembers({ byMetric }: Plans, tasks: Task[]): Operator[] {
  const members = new Set<Operator>();
  const rows = new Map<Operator, number>();
  for (const { info } of tasks) {
    for (const { ID, Update } of objectsOf(info.Accumulables)) {
      const { operator, countsRows } = byMetric.get(numberOf(ID) ?? -1) ?? {};
      if (!operator) continue;
      members.add(operator);
      if (countsRows) rows.set(operator, (rows.get(operator) ?? 0) + amountOf(Update));
    }
  }
  // A sort reads its input twice, in two stages, the first time for a sample.
  for (const [operator, count] of rows)
    operator.outputRows = Math.max(operator.outputRows ?? 0, count);
  return [...members];
}

function moveTo(operator: Operator, phase: number): void {
  operator.id = pairId(phase, Number(operator.id.split('-')[1]));
  operator.phase = phase;
}

const byRisingWeight = [/Exchange/, /Scan|Range/, /Aggregate/, /^Sort$/, /Window/, /Python|Pandas/];

/** A join outweighs the rest, and of two joins the one that made more rows. */
function weightOf(operator: Operator): number {
  if (isJoin(operator)) return byRisingWeight.length + (operator.outputRows ?? 0);
  return byRisingWeight.findLastIndex((pattern) => pattern.test(operator.name));
}

function waitOf(members: Operator[], { localScans }: Plans): Step['waitsFor'] {
  // The JVM's clock does not count the work of Python, and a stage with no plan may do anything.
  if (
    members.length === 0 ||
    members.some(({ name }) => /Python|Pandas|Arrow|Write|Insert/.test(name))
  )
    return 'other';
  return members.some((each) => each.role === 'scan' && !localScans.has(each))
    ? 'source'
    : undefined;
}

function stepOf(tasks: Task[]): Omit<Step, 'operator'> {
  const total = (...path: string[]) => sumOf(tasks, (task) => metric(task, ...path));
  const wallMs = sumOf(tasks, runMs);
  // These are waits too, but neither for a core nor for a source.
  const pausedMs = total('JVM GC Time') + total('Shuffle Read Metrics', 'Fetch Wait Time');
  // A task that fails reports no CPU time.
  const untimedMs = sumOf(tasks, (task) =>
    metric(task, 'Executor CPU Time') > 0 ? 0 : runMs(task),
  );
  return {
    wallMs,
    cpuMs: Math.min(wallMs, total('Executor CPU Time') / 1e6 + pausedMs + untimedMs),
    inputRows: sumOf(tasks, rowsIn),
    inputBytes: total('Input Metrics', 'Bytes Read'),
    outputRows:
      total('Shuffle Write Metrics', 'Shuffle Records Written') +
      total('Output Metrics', 'Records Written'),
    memoryBytes: maxOf(tasks, (task) => metric(task, 'Peak Execution Memory')),
    spill: spillOf(total('Disk Bytes Spilled')),
  };
}

const runMs = (task: Task) => metric(task, 'Executor Run Time');
const rowsIn = (task: Task) =>
  metric(task, 'Input Metrics', 'Records Read') +
  metric(task, 'Shuffle Read Metrics', 'Total Records Read');

function metric({ metrics }: Task, ...path: string[]): number {
  return amountOf(path.reduce<unknown>((holder, key) => objectOf(holder)[key], metrics));
}

function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

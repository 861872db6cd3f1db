import type { JsonObject } from '../../json/exact-json.ts';
import {
  amountOf,
  instantOf,
  numberOf,
  objectOf,
  objectsOf,
  sumOf,
  textOf,
} from '../../json/fields.ts';
import { addThread, type Operator, type Query, spillOf, type Thread } from '../../model/query.ts';
import { type Step, shareTime, type TimedThread } from '../../model/share-time.ts';
import { StagePlan } from './stage-plan.ts';
import { bytes, millis } from './units.ts';

/** The stages in either layout: nested below the output stage, or since mid-2025 in one list. */
export function stagesIn(holder: unknown): JsonObject[] {
  const { stages, subStages } = objectOf(holder);
  if (Array.isArray(stages)) return objectsOf(stages);
  return objectsOf([holder]).concat(objectsOf(subStages).flatMap(stagesIn));
}

/** A stage's id is its query's, a dot and its number. */
export function phaseOf({ stageId }: JsonObject): number | undefined {
  const digits = /(?:^|\.)(\d{1,4})$/.exec(`${numberOf(stageId) ?? textOf(stageId)}`)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** Adds each stage as a phase, and each of its tasks as a thread. `totals` are the query's own summaries. */
export function addStages(query: Query, stages: JsonObject[], totals: JsonObject[]): void {
  const totalsByPhase = new Map(totals.map((summary) => [phaseOf(summary), [] as JsonObject[]]));
  for (const summary of totals) totalsByPhase.get(phaseOf(summary))?.push(summary);
  const listed =
    stages.length > 0 ? stages : [...totalsByPhase.keys()].map((stageId) => ({ stageId }));
  const readers = new Map<string, Operator>();
  const runningMs = Math.max(0, query.elapsedMs - (query.queuedMs ?? 0) - (query.planningMs ?? 0));
  const timed = listed
    .map((stage, position) => ({ stage, phase: phaseOf(stage) ?? position }))
    // A stage's number is higher than that of the stage that reads it.
    .sort((a, b) => a.phase - b.phase)
    .flatMap(({ stage, phase }) => {
      const plan = new StagePlan(query, stage, phase, readers);
      return tasksOf(stage, totalsByPhase.get(phase) ?? []).map((task, number): TimedThread => {
        const thread = addThread(query, number, threadOf(task, phase));
        const { elapsedTime, elapsedTimeInNanos } = objectOf(task.stats);
        const elapsedMs = millis(elapsedTime) || amountOf(elapsedTimeInNanos) / 1e6 || runningMs;
        return { thread, elapsedMs, steps: stepsOf(task, plan, thread) };
      });
    });
  shareTime(timed, threadsPerCore * nodesPerHost(query));
  for (const operator of query.operators) mergeRuns(operator);
}

/** What each node runs by default, on all its host's cores. */
const threadsPerCore = 2;

function nodesPerHost({ threads }: Query): number {
  const nodes = new Set(threads.map(({ node }) => node));
  return nodes.size / new Set([...nodes].map((node) => node?.replace(/:\d+$/, ''))).size;
}

/** The tasks of an old query are pruned. The stage's totals then stand for one. */
function tasksOf(stage: JsonObject, queryTotals: JsonObject[]): JsonObject[] {
  const execution = objectOf(stage.latestAttemptExecutionInfo ?? stage);
  const tasks = objectsOf(execution.tasks);
  if (tasks.some((task) => pipelinesOf(task).flat().length > 0)) return tasks;
  const own = objectsOf(objectOf(execution.stats ?? stage.stageStats).operatorSummaries);
  const operatorSummaries = own.length > 0 ? own : queryTotals;
  if (operatorSummaries.length === 0) return tasks;
  return [
    { taskStatus: { state: execution.state }, stats: { pipelines: [{ operatorSummaries }] } },
  ];
}

function pipelinesOf(task: JsonObject): JsonObject[][] {
  return objectsOf(objectOf(task.stats).pipelines).map((each) => objectsOf(each.operatorSummaries));
}

const threadStates = new Map<unknown, Thread['state']>([
  ['FINISHED', 'completed'],
  ['FAILED', 'failed'],
  ['CANCELED', 'canceled'],
  ['ABORTED', 'canceled'],
]);

function threadOf(task: JsonObject, phase: number): Omit<Thread, 'id'> {
  const [stats, status] = [objectOf(task.stats), objectOf(task.taskStatus)];
  return {
    phase,
    // With its port, since a host may have several nodes.
    node: /^\w+:\/\/([^/]+)/.exec(textOf(status.self) ?? '')?.[1],
    state: threadStates.get(status.state) ?? 'running',
    startedAt: instantOf(stats.createTime),
    endedAt: instantOf(stats.endTime),
    memoryBytes: bytes(stats.peakUserMemoryReservation ?? stats.peakTotalMemoryInBytes),
  };
}

/** These share a plan node with the operator that does its work, and only pass its rows along. */
const onlyForwards = /Sink|Output|DynamicFilter/;
const buildsJoinSide = /Build/;
const waitsOnStorage = /Writer|TableFinish|Spool|Delete|Execute/;

function stepsOf(task: JsonObject, plan: StagePlan, thread: Thread): Step[] {
  return pipelinesOf(task).flatMap((summaries) => {
    let next: Operator | undefined;
    return summaries.toReversed().map((summary) => {
      next = plan.operatorOf(summary, next);
      const step = stepOf(summary, next, plan);
      addDrivers(step, summary, thread);
      return step;
    });
  });
}

function stepOf(summary: JsonObject, operator: Operator, plan: StagePlan): Step {
  const type = textOf(summary.operatorType) ?? '';
  const spill = spillOf(bytes(summary.spilledDataSize));
  const isScan = /Scan/.test(type);
  const readsSource = isScan && !plan.scansInMemory.has(operator);
  const isForwarder = onlyForwards.test(type);
  return {
    operator,
    wallMs: timeOn(summary, 'Wall'),
    cpuMs: timeOn(summary, 'Cpu'),
    waitsFor: readsSource ? 'source' : spill || waitsOnStorage.test(type) ? 'other' : undefined,
    readMs: millis(summary.physicalInputReadTime),
    blockedMs:
      isScan && !plan.scansWithDynamicFilters.has(operator) ? millis(summary.blockedWall) : 0,
    inputRows: isForwarder ? 0 : amountOf(summary.inputPositions),
    inputBytes: isForwarder ? 0 : bytes(summary.inputDataSize),
    outputRows: isForwarder || buildsJoinSide.test(type) ? 0 : amountOf(summary.outputPositions),
    memoryBytes: bytes(summary.peakTotalMemoryReservation ?? summary.peakUserMemoryReservation),
    spill,
  };
}

function timeOn(summary: JsonObject, clock: 'Wall' | 'Cpu'): number {
  return sumOf(['addInput', 'getOutput', 'finish'], (call) => millis(summary[call + clock]));
}

/** More than this many would change neither a median nor a mean by much. */
const maxDrivers = 32;

/**
 * Trino gives only the extremes of an operator's drivers, so the others share the rest evenly. Their
 * CPU times are compared, which a busy node does not change. A scan's drivers are its splits, which
 * differ by nature.
 */
function addDrivers(
  { operator, cpuMs, inputRows }: Step,
  summary: JsonObject,
  thread: Thread,
): void {
  const most = (metric: string) => amountOf(objectOf(objectOf(summary.metrics)[metric]).max);
  const [busyMs, rows] = [
    most('CPU time distribution (s)') * 1000,
    most('Input rows distribution'),
  ];
  const isProbeOrOther = inputRows > 0 && !buildsJoinSide.test(String(summary.operatorType));
  if (operator.role === 'scan' || !isProbeOrOther || busyMs === 0) return;
  const others = amountOf(summary.totalDrivers) - 1;
  const other = {
    thread,
    busyMs: Math.max(0, cpuMs - busyMs) / others,
    inputRows: (inputRows - rows) / others,
  };
  operator.pieces ??= [];
  operator.pieces.push({ thread, busyMs, inputRows: rows });
  for (let count = 0; count < Math.min(others, maxDrivers); count++) operator.pieces.push(other);
}

const summed = [
  'busyMs',
  'waitMs',
  'inputRows',
  'inputBytes',
  'outputRows',
  'memoryBytes',
] as const;

/** Several of Trino's operators do the work of one plan node, as a join's two sides do. */
function mergeRuns(operator: Operator): void {
  operator.runs = operator.runs.reduce<Operator['runs']>((merged, run) => {
    const last = merged.at(-1);
    if (last?.thread !== run.thread) merged.push(run);
    else {
      for (const figure of summed) last[figure] = (last[figure] ?? 0) + (run[figure] ?? 0);
      last.spill = spillOf((last.spill?.bytes ?? 0) + (run.spill?.bytes ?? 0));
    }
    return merged;
  }, []);
  operator.inputRows = sumOf(operator.runs, ({ inputRows }) => inputRows);
  if (operator.inputRows > 0)
    operator.outputRows = sumOf(operator.runs, ({ outputRows = 0 }) => outputRows);
}

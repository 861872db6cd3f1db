import { threadStates } from '../dremio/profile.ts';
import type { JsonObject } from '../json/exact-json.ts';
import { amountOf, numberOf, objectOf, objectsOf, sumOf, textOf } from '../json/fields.ts';
import { type Measured, operatorProfile, type PlanLine, typeByName } from './converted.ts';
import { bytes, instant, nanos } from './presto-units.ts';

/** A stage of Presto's as a phase, each of its tasks as a thread, and its lines of the plan. */
export function convertStage(stage: JsonObject, phase: number) {
  const execution = objectOf(stage.latestAttemptExecutionInfo ?? stage);
  const totals = objectsOf(objectOf(execution.stats ?? stage.stageStats).operatorSummaries);
  const listed = objectsOf(execution.tasks);
  // Presto prunes the tasks of an old query. The stage's totals then stand for one.
  const tasks = listed.some((task) => summariesOf(task).length > 0)
    ? listed
    : [{ taskStatus: execution, stats: { pipelines: [{ operatorSummaries: totals }] } }];

  const operators = new Map([...tasks.flatMap(summariesOf), ...totals].map((s) => [placeOf(s), s]));
  // Dremio numbers operators from the output to the input, and Presto the other way.
  const places = [...operators.keys()].sort((a, b) => a - b);
  const ids = new Map(places.map((place, id) => [place, id]));
  const estimates = objectOf(objectOf(objectOf(stage.plan).statsAndCosts).stats);
  const plan = places.map((place, id): PlanLine => {
    const { operatorType, planNodeId, info } = operators.get(place) ?? {};
    const name = textOf(operatorType) ?? 'Operator';
    const estimate = numberOf(objectOf(estimates[textOf(planNodeId) ?? '']).outputRowCount);
    const joinType = textOf(objectOf(info).joinType);
    return {
      phase,
      id,
      depth: 0,
      name,
      details: joinType && `joinType=[${joinType}]`,
      estimate: passesNoRowsOn.test(name) ? undefined : estimate,
    };
  });
  const threads = tasks.map((task, id) => thread(task, id, ids));
  return { plan, threads };
}

/** These share a plan node with the operator that its estimate is for. */
const passesNoRowsOn = /Build|Sink|Output|LookupOuter|DynamicFilter/;

const types = [
  [/NestedLoopJoinOperator/, 'NESTED_LOOP_JOIN'],
  [/MergeJoin/, 'MERGE_JOIN'],
  [/LookupJoin|LookupOuter|HashBuilder|SemiJoin|SetBuilder/, 'HASH_JOIN'],
  [/HashAggregation|MarkDistinct/, 'HASH_AGGREGATE'],
  [/Aggregation/, 'STREAMING_AGGREGATE'],
  [/Scan/, 'HIVE_SUB_SCAN'],
  [/Window|RowNumber/, 'WINDOW'],
  [/TopN/, 'TOP_N_SORT'],
  [/OrderBy/, 'EXTERNAL_SORT'],
  [/Limit/, 'LIMIT'],
  [/Project/, 'PROJECT'],
  [/Unnest/, 'FLATTEN'],
  [/Values/, 'VALUES_READER'],
  [/PartitionedOutput/, 'HASH_PARTITION_SENDER'],
  [/Output|Sink/, 'SINGLE_SENDER'],
  [/TableWriter/, 'PARQUET_WRITER'],
  [/TableFinish/, 'WRITER_COMMITTER'],
  [/Merge/, 'MERGING_RECEIVER'],
  [/Exchange/, 'UNORDERED_RECEIVER'],
] as const;

function summariesOf(task: JsonObject): JsonObject[] {
  const pipelines = objectsOf(objectOf(task.stats).pipelines);
  return pipelines.flatMap((pipeline) => objectsOf(pipeline.operatorSummaries));
}

function placeOf({ pipelineId, operatorId }: JsonObject): number {
  return amountOf(pipelineId) * 1e6 - amountOf(operatorId);
}

function thread(task: JsonObject, id: number, operatorIds: Map<number, number>): JsonObject {
  const [stats, status] = [objectOf(task.stats), objectOf(task.taskStatus)];
  const address = /^\w+:\/\/(\[[^\]]*\]|[^:/]+)/.exec(textOf(status.self) ?? '')?.[1];
  const summaries = summariesOf(task);
  const wallNanos = sumOf(summaries, (summary) => timeOn(summary, 'Wall'));
  const elapsedNanos = amountOf(stats.elapsedTimeInNanos) || wallNanos;
  // A task's drivers run side by side, so their summed times are scaled to the task's own.
  const scale = Math.min(1, elapsedNanos / (wallNanos || 1));
  return {
    state: stateOf(status.state),
    minorFragmentId: id,
    operatorProfile: summaries
      .map((summary) => measure(summary, operatorIds.get(placeOf(summary)) ?? 0, scale))
      .sort((a, b) => a.id - b.id)
      .map(operatorProfile),
    startTime: instant(stats.createTime),
    endTime: instant(stats.endTime),
    maxMemoryUsed: amountOf(stats.peakTotalMemoryInBytes),
    endpoint: address && { address },
    runDuration: Math.round((wallNanos * scale) / 1e6),
    sleepingDuration: Math.round(amountOf(stats.queuedTimeInNanos) / 1e6),
  };
}

function measure(summary: JsonObject, id: number, scale: number): Measured {
  const type = typeByName(textOf(summary.operatorType) ?? '', types);
  const wall = timeOn(summary, 'Wall');
  // A scan that is off the processor is waiting for its source.
  const wait = type === 'HIVE_SUB_SCAN' ? Math.max(0, wall - timeOn(summary, 'Cpu')) : 0;
  return {
    id,
    type,
    processNanos: (wall - wait) * scale,
    waitNanos: wait * scale,
    inputRecords: [amountOf(summary.inputPositions)],
    outputRecords: amountOf(summary.outputPositions),
    outputBytes: bytes(summary.outputDataSize),
    peakMemory: bytes(summary.peakTotalMemoryReservation),
    spilledBytes: bytes(summary.spilledDataSize),
  };
}

function timeOn(summary: JsonObject, clock: 'Wall' | 'Cpu'): number {
  return sumOf(['addInput', 'getOutput', 'finish'], (step) => nanos(summary[step + clock]));
}

function stateOf(state: unknown): number {
  if (state === 'FINISHED') return threadStates.completed;
  if (state === 'FAILED') return threadStates.failed;
  return state === 'CANCELED' || state === 'ABORTED' ? threadStates.canceled : threadStates.running;
}

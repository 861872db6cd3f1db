import { operatorTypeName } from '../dremio/operator-types.ts';
import { type PlanNode, planNodes } from '../dremio/plan-nodes.ts';
import { type Profile, pairId } from '../dremio/profile.ts';
import type { JsonObject } from '../json/exact-json.ts';
import { amountOf, numberOf, objectOf, objectsOf, sumOf, textOf } from '../json/fields.ts';

/** A profile's threads, and its operators each with the threads that ran it. */
export interface Execution {
  threads: Thread[];
  operators: Operator[];
}

export interface Thread {
  id: string;
  phase: number;
  node: string | undefined;
  fields: JsonObject;
}

export interface Operator {
  id: string;
  typeName: string;
  /** The ids of its metrics, by name. */
  metricIds: Map<string, number>;
  runs: Run[];
  estimatedRows?: number;
  /** Absent if the profile does not tell. */
  outputRows?: number;
  /** The operator that reads its output, if the plan tells. */
  consumer?: Operator;
}

/** One operator on one thread. */
export interface Run {
  thread: Thread;
  processMs: number;
  waitMs: number;
  inputRows: number[];
  fields: JsonObject;
}

export function executionOf(profile: Profile): Execution {
  const threads = objectsOf(profile.fragmentProfile).flatMap(threadsOfPhase);
  const metricIds = metricIdsByType(profile);
  const operators = new Map<string, Operator>();
  for (const thread of threads) {
    for (const [index, fields] of objectsOf(thread.fields.operatorProfile).entries()) {
      const id = pairId(thread.phase, numberOf(fields.operatorId) ?? index);
      const type = numberOf(fields.operatorType);
      const operator: Operator = operators.get(id) ?? {
        id,
        typeName: operatorTypeName(type),
        metricIds: metricIds.get(type ?? -1) ?? new Map(),
        runs: [],
      };
      operator.runs.push(runOf(thread, fields));
      operators.set(id, operator);
    }
  }
  const plan = planNodes(textOf(profile.plan) ?? '', new Set(operators.keys()));
  for (const operator of operators.values()) {
    const node = plan.get(operator.id);
    operator.estimatedRows = node?.estimatedRows;
    operator.consumer = operators.get(node?.parent?.id ?? '');
    operator.outputRows = outputRowsOf(operator, node);
  }
  return { threads, operators: [...operators.values()] };
}

export const totalInput = (run: Run): number => sumOf(run.inputRows, (rows) => rows);

export function isScan({ typeName }: Operator): boolean {
  return /SCAN|TABLE_FUNCTION/.test(typeName);
}

/** A metric of one run, by the first of these names that its operator has. */
export function metricOf({ metricIds }: Operator, { fields }: Run, ...names: string[]): number {
  const id = names.map((name) => metricIds.get(name)).find((found) => found !== undefined);
  if (id === undefined || !Array.isArray(fields.metric)) return 0;
  const metric = objectOf(fields.metric.find((each) => each?.metricId === id));
  return amountOf(metric.longValue ?? metric.doubleValue);
}

function threadsOfPhase(entry: JsonObject, position: number): Thread[] {
  const phase = numberOf(entry.majorFragmentId) ?? position;
  return objectsOf(entry.minorFragmentProfile).map((fields, index) => ({
    id: pairId(phase, numberOf(fields.minorFragmentId) ?? index),
    phase,
    node: textOf(objectOf(fields.endpoint).address)?.slice(0, 256),
    fields,
  }));
}

function runOf(thread: Thread, fields: JsonObject): Run {
  return {
    thread,
    processMs: amountOf(fields.processNanos) / 1e6,
    waitMs: amountOf(fields.waitNanos) / 1e6,
    inputRows: objectsOf(fields.inputProfile).map(({ records }) => amountOf(records)),
    fields,
  };
}

/** Older versions of Dremio count only what goes in, so the consumer's input stands for it. */
function outputRowsOf(operator: Operator, node: PlanNode | undefined): number | undefined {
  const { runs, consumer } = operator;
  if (runs.some(({ fields }) => fields.outputRecords !== undefined)) {
    return sumOf(runs, ({ fields }) => amountOf(fields.outputRecords));
  }
  if (consumer && node?.parent?.inputs === 1) return sumOf(consumer.runs, totalInput);
  if (/SCAN/.test(operator.typeName)) return sumOf(runs, totalInput);
  return sumOf(runs, (run) => metricOf(operator, run, 'OUTPUT_RECORDS')) || undefined;
}

/** Dremio's own ids for hash joins (4), hash aggregates (3) and sorts (17), if none are given. */
const usualMetrics: [number, Record<string, number>][] = [
  [3, { SPILL_COUNT: 17, SPILL_TIME: 21, TOTAL_SPILLED_DATA_SIZE: 28 }],
  [4, { OUTPUT_RECORDS: 20 }],
  [17, { SPILL_COUNT: 0, SPILL_TIME_NANOS: 5, TOTAL_SPILLED_DATA_SIZE: 7 }],
];

function metricIdsByType(profile: Profile): Map<number, Map<string, number>> {
  const byType = new Map(usualMetrics.map(([type, ids]) => [type, new Map(Object.entries(ids))]));
  const { metricsDef } = objectOf(profile.operatorTypeMetricsMap);
  for (const [type, entry] of (Array.isArray(metricsDef) ? metricsDef : []).entries()) {
    const metrics = objectsOf(objectOf(entry).metricDef);
    if (metrics.length === 0) continue;
    byType.set(type, new Map(metrics.map(({ id, name }) => [textOf(name) ?? '', amountOf(id)])));
  }
  return byType;
}

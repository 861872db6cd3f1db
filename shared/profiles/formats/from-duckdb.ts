import { type Profile, queryStates, threadStates } from '../dremio/profile.ts';
import type { JsonObject } from '../json/exact-json.ts';
import { amountOf, numberOf, objectOf, objectsOf, sumOf, textOf } from '../json/fields.ts';
import {
  type Measured,
  metricNames,
  operatorProfile,
  type PlanLine,
  planText,
  typeByName,
} from './converted.ts';

export function isDuckDbProfile(document: JsonObject): boolean {
  return Array.isArray(document.children);
}

/**
 * Converts what `PRAGMA enable_profiling = 'json'` writes. DuckDB sums each operator's time over
 * its threads and keeps no clock times, so the result has one thread and starts at time 0.
 */
export function fromDuckDb(root: JsonObject): Profile {
  const nodes = flatten(objectsOf(root.children));
  const cpuSeconds = sumOf(nodes, ({ node }) => amountOf(node.operator_timing));
  const latencySeconds = amountOf(root.latency) || cpuSeconds;
  // Scaled to elapsed time, since diagnosis takes a thread's time for time that the user waited.
  const nanosPerSecond = 1e9 * Math.min(1, latencySeconds / (cpuSeconds || 1));
  const operators = nodes.map(({ node }, id) => measure(node, id, nanosPerSecond));
  const spiller = likeliestToSpill(operators);
  if (spiller) spiller.spilledBytes = amountOf(root.system_peak_temp_dir_size);
  const end = Math.round(latencySeconds * 1000);
  const thread = {
    state: threadStates.completed,
    minorFragmentId: 0,
    operatorProfile: operators.map(operatorProfile),
    startTime: 0,
    endTime: end,
    maxMemoryUsed: amountOf(root.system_peak_buffer_memory),
    runDuration: end,
  };
  return {
    start: 0,
    end,
    query: textOf(root.query_name),
    plan: planText(nodes.map(planLine)),
    state: queryStates.completed,
    totalFragments: 1,
    finishedFragments: 1,
    fragmentProfile: [{ majorFragmentId: 0, minorFragmentProfile: [thread], nodePhaseProfile: [] }],
    planningStart: 0,
    planningEnd: Math.round(1000 * sumOf(planningSteps, (step) => amountOf(root[step]))),
    clientInfo: { name: 'DuckDB' },
    operatorTypeMetricsMap: metricNames(),
  };
}

/** Present with `PRAGMA profiling_mode = 'detailed'`. */
const planningSteps = ['planner', 'all_optimizers', 'physical_planner'];

const types = [
  [/NESTED_LOOP_JOIN|BLOCKWISE_NL_JOIN|CROSS_PRODUCT/, 'NESTED_LOOP_JOIN'],
  [/MERGE_JOIN|IE_JOIN|ASOF_JOIN/, 'MERGE_JOIN'],
  [/HASH_JOIN/, 'HASH_JOIN'],
  [/GROUP_BY/, 'HASH_AGGREGATE'],
  [/AGGREGATE/, 'STREAMING_AGGREGATE'],
  [/ORDER_BY/, 'EXTERNAL_SORT'],
  [/TOP_N/, 'TOP_N_SORT'],
  [/WINDOW/, 'WINDOW'],
  [/PROJECTION/, 'PROJECT'],
  [/FILTER/, 'FILTER'],
  [/LIMIT/, 'LIMIT'],
  [/UNION/, 'UNION'],
  [/UNNEST/, 'FLATTEN'],
  [/TABLE_SCAN/, 'TABLE_FUNCTION'],
  [/_SCAN/, 'VALUES_READER'],
] as const;

interface Placed {
  node: JsonObject;
  depth: number;
}

function flatten(nodes: JsonObject[], depth = 0, placed: Placed[] = []): Placed[] {
  for (const node of nodes) {
    placed.push({ node, depth });
    flatten(objectsOf(node.children), depth + 1, placed);
  }
  return placed;
}

function measure(node: JsonObject, id: number, nanosPerSecond: number): Measured {
  const inputs = objectsOf(node.children).map((child) => amountOf(child.operator_cardinality));
  return {
    id,
    type: typeByName(textOf(node.operator_type) ?? '', types),
    processNanos: amountOf(node.operator_timing) * nanosPerSecond,
    inputRecords: inputs.length > 0 ? inputs : [amountOf(node.operator_rows_scanned)],
    outputRecords: amountOf(node.operator_cardinality),
    outputBytes: amountOf(node.result_set_size),
  };
}

/** DuckDB says only that the query spilled. It is put down to the slowest operator that can. */
function likeliestToSpill(operators: Measured[]): Measured | undefined {
  return operators
    .filter(({ type }) => /HASH|SORT|WINDOW|MERGE/.test(type ?? ''))
    .sort((a, b) => b.processNanos - a.processNanos)[0];
}

function planLine({ node, depth }: Placed, id: number): PlanLine {
  const { 'Estimated Cardinality': estimate, ...details } = objectOf(node.extra_info);
  const texts = (value: unknown) => [value].flat().flatMap((item) => textOf(item) ?? []);
  return {
    phase: 0,
    id,
    depth,
    name: (textOf(node.operator_name) ?? textOf(node.operator_type) ?? 'OPERATOR').trim(),
    details: Object.entries(details)
      .map(([key, value]) => `${key.toLowerCase()}=[${texts(value).join(', ')}]`)
      .join(', '),
    // It writes 0 where it has made no estimate.
    estimate: numberOf(Number(textOf(estimate))) || undefined,
  };
}

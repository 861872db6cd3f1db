import { isObject, type JsonObject } from '../json/exact-json.ts';
import {
  amountOf,
  numberOf,
  objectOf,
  objectsOf,
  sumOf,
  textOf,
  textsOf,
  worst,
} from '../json/fields.ts';
import { addOperator, addThread, type Operator, type Query, spillOf } from '../model/query.ts';
import type { Format } from './format.ts';

/**
 * What `PRAGMA enable_profiling = 'json'` and `EXPLAIN (ANALYZE, FORMAT JSON)` write. Its fields were
 * renamed in 1.1 and again in 2.0, so each is read by all three of its names.
 */
export const duckDb: Format = {
  name: 'duckdb',
  title: "a profile of DuckDB's",
  recognises: (document) => rootsOf(document) !== undefined,
  read: readDuckDb,
};

/** `EXPLAIN` without `ANALYZE` gives a bare list of operators. */
function rootsOf(document: unknown): JsonObject[] | undefined {
  if (Array.isArray(document))
    return isObject(document[0]?.extra_info) ? objectsOf(document) : undefined;
  const { children, operator } = objectOf(document);
  const roots = children ?? operator;
  return Array.isArray(roots) ? objectsOf(roots) : undefined;
}

function readDuckDb(document: unknown): Query {
  const root = objectOf(document);
  const [totals, system] = [objectOf(root.query), objectOf(root.system)];
  const query: Query = {
    engine: 'duckdb',
    sql: textOf(totals.sql ?? root.query_name ?? root['extra-info']),
    outcome: 'completed',
    elapsedMs: millis(totals.total_time ?? root.latency ?? root.timing ?? root.operator_timing),
    planningMs: planningMs(root),
    peakMemoryBytes: amountOf(system.peak_buffer_memory ?? root.system_peak_buffer_memory),
    threads: [],
    operators: [],
  };
  // DuckDB sums each operator's time over its threads, so the model has one.
  const thread = addThread(query, 0, {
    phase: 0,
    state: 'completed',
    memoryBytes: query.peakMemoryBytes,
  });

  function add(node: JsonObject, parent?: Operator): number {
    const operator = addOperator(query, { ...described(node), phase: 0, parent });
    const outputRows = amountOf(
      node.intermediate_rows ?? node.operator_cardinality ?? node.cardinality,
    );
    const children = objectsOf(node.children);
    const inputRows =
      children.length > 0
        ? sumOf(children, (child) => add(child, operator))
        : amountOf(node.rows_scanned ?? node.operator_rows_scanned) || outputRows;
    const busyMs = millis(node.operator_timing ?? node.timing);
    Object.assign(operator, { inputRows, outputRows });
    operator.runs.push({ thread, busyMs, waitMs: 0, inputRows, outputRows });
    return outputRows;
  }
  for (const node of rootsOf(document) ?? []) add(node);

  const runs = query.operators.flatMap((operator) => operator.runs);
  const summedMs = sumOf(runs, ({ busyMs }) => busyMs);
  query.elapsedMs ||= summedMs;
  if (summedMs > query.elapsedMs) for (const run of runs) run.busyMs *= query.elapsedMs / summedMs;
  markSpill(query, {
    tempBytes: amountOf(system.peak_temp_dir_size ?? root.system_peak_temp_dir_size),
    allocatedBytes: numberOf(system.total_memory_allocated ?? root.total_memory_allocated),
  });
  return query;
}

const millis = (seconds: unknown) => amountOf(seconds) * 1000;

/** Before 2.0 these are present only with `PRAGMA profiling_mode = 'detailed'`. */
function planningMs(root: JsonObject): number {
  const steps = ['planner', 'optimizer', 'all_optimizers', 'physical_planner'];
  const listed = objectsOf(root.timings).filter(({ annotation }) =>
    steps.includes(String(annotation)),
  );
  return (
    sumOf(steps, (step) => millis(objectOf(root[step]).total_time ?? root[step])) +
    sumOf(listed, ({ timing }) => millis(timing))
  );
}

function described(node: JsonObject) {
  const type = textOf(node.operator_type ?? node.type ?? node.name) ?? 'OPERATOR';
  const role = roleOf(type);
  const { 'Estimated Cardinality': estimate, Table, ...more } = extraInfo(node.extra_info);
  return {
    name: textOf(node.operator_name) ?? type,
    role,
    table: role === 'scan' ? (textOf(Table) ?? textOf(more.Text)?.split('\n')[0]) : undefined,
    detail: Object.entries(more)
      .map(([key, value]) => `${key.toLowerCase()}=[${textsOf(value).join(', ')}]`)
      .join(', '),
    // It writes 0 where it has made no estimate.
    estimatedRows: numberOf(estimate) || undefined,
  };
}

/** Before 1.1 it is one text, in sections. */
function extraInfo(info: unknown): JsonObject {
  if (typeof info !== 'string') return objectOf(info);
  const [text, estimate] = info.replaceAll('[INFOSEPARATOR]\n', '').split(/^EC: ?(\d+)$/m);
  return { ...(text && { Text: text.trim() }), 'Estimated Cardinality': estimate };
}

function roleOf(type: string): Operator['role'] {
  if (/NESTED_LOOP_JOIN|BLOCKWISE_NL_JOIN|CROSS_PRODUCT/.test(type)) return 'loop-join';
  if (/JOIN/.test(type) && !/DELIM/.test(type)) return 'join';
  return /^(?:TABLE|SEQ|INDEX|PARQUET)_SCAN|^READ_/.test(type) ? 'scan' : undefined;
}

/** An operator that did less than this share of the work is not the one that spilled. */
const minSpillerShare = 0.2;

/**
 * DuckDB gives only the peak size of its temporary folder, and keeps that figure from one query to the
 * next. So it counts only if this query allocated as much, and spent its time where it could spill.
 */
function markSpill(
  query: Query,
  { tempBytes, allocatedBytes }: { tempBytes: number; allocatedBytes?: number },
) {
  if ((allocatedBytes ?? tempBytes) < tempBytes) return;
  const able = query.operators.filter(({ name }) =>
    /^HASH_|ORDER_BY|^WINDOW|MERGE|IE_JOIN|ASOF/.test(name),
  );
  const run = worst(
    able.flatMap(({ runs }) => runs),
    ({ busyMs }) => busyMs,
  );
  if (run && run.busyMs > minSpillerShare * query.elapsedMs) run.spill = spillOf(tempBytes);
}

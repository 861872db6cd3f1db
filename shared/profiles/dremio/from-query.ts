import type { JsonObject } from '../json/exact-json.ts';
import { engineNames, type Operator, type Query, type Run, type Thread } from '../model/query.ts';
import { type OperatorType, operatorTypes } from './operator-types.ts';
import { hasFinished, type Profile, queryStates, stages, threadStates } from './profile.ts';

/**
 * Another engine's query, as Dremio would have written it, for whatever reads only that layout.
 * Each operator has the nearest of Dremio's types, and its own name in the plan.
 */
export function profileOf(query: Query): Profile {
  const { outcome, failure, submittedAt: start = 0, queuedMs = 0, planningMs = 0 } = query;
  const planningStart = Math.round(start + queuedMs);
  const planningEnd = Math.round(planningStart + planningMs);
  const end = outcome && Math.round(start + query.elapsedMs);
  const phases = phasesOf(query);
  const tables = new Set(query.operators.flatMap(({ table }) => table ?? []));
  return {
    start,
    end,
    query: query.sql,
    plan: planText(query.operators),
    state: queryStates[outcome ?? 'running'],
    totalFragments: query.threads.length,
    finishedFragments: phases.flatMap((phase) => phase.minorFragmentProfile).filter(hasFinished)
      .length,
    fragmentProfile: phases,
    user: query.user,
    error: failure?.message,
    planningStart,
    planningEnd,
    clientInfo: { name: engineNames[query.engine], application: query.source },
    datasetProfile: [...tables].map((datasetPath) => ({ datasetPath })),
    operatorTypeMetricsMap: {
      metricsDef: operatorTypes.map(() => ({ metricDef: [{ ...spillMetric }] })),
    },
    resourceSchedulingProfile: { queueName: query.queue },
    stateList: [
      { state: stages.queued, startTime: start },
      { state: stages.planning, startTime: planningStart },
      { state: stages.running, startTime: planningEnd },
      ...(outcome ? [{ state: stages[outcome], startTime: end }] : []),
    ],
  };
}

const spillMetric = { id: 0, name: 'TOTAL_SPILLED_DATA_SIZE' };
const numberIn = (id: string) => Number(id.slice(id.lastIndexOf('-') + 1));

function phasesOf({ threads, operators }: Query) {
  const runsOf = new Map<Thread, JsonObject[]>(threads.map((thread) => [thread, []]));
  for (const operator of operators) {
    const type = typeOf(operator);
    const named = {
      operatorId: numberIn(operator.id),
      operatorType: type && operatorTypes.indexOf(type),
    };
    for (const run of operator.runs) runsOf.get(run.thread)?.push({ ...named, ...figuresOf(run) });
  }
  const byPhase = new Map<number, JsonObject[]>(threads.map(({ phase }) => [phase, []]));
  for (const [thread, operatorProfile] of runsOf) {
    byPhase.get(thread.phase)?.push({
      state: thread.state && threadStates[thread.state],
      minorFragmentId: numberIn(thread.id),
      operatorProfile,
      startTime: thread.startedAt,
      endTime: thread.endedAt,
      maxMemoryUsed: thread.memoryBytes,
      endpoint: thread.node && { address: thread.node },
      sleepingDuration: Math.round(thread.starvedMs ?? 0),
    });
  }
  return [...byPhase]
    .sort(([a], [b]) => a - b)
    .map(([majorFragmentId, minorFragmentProfile]) => ({
      majorFragmentId,
      minorFragmentProfile,
      nodePhaseProfile: [],
    }));
}

function figuresOf(run: Run): JsonObject {
  return {
    inputProfile: [{ records: Math.round(run.inputRows), batches: 0, size: run.inputBytes ?? 0 }],
    setupNanos: 0,
    processNanos: Math.round(run.busyMs * 1e6),
    waitNanos: Math.round(run.waitMs * 1e6),
    peakLocalMemoryAllocated: run.memoryBytes ?? 0,
    metric: run.spill ? [{ metricId: spillMetric.id, longValue: run.spill.bytes }] : [],
    outputRecords: Math.round(run.outputRows ?? 0),
  };
}

const typesByName: [RegExp, OperatorType][] = [
  [/ungrouped|sortagg|stream.*agg/i, 'STREAMING_AGGREGATE'],
  [/aggregat|group|distinct/i, 'HASH_AGGREGATE'],
  [/window|rownumber/i, 'WINDOW'],
  [/top_?n|takeordered/i, 'TOP_N_SORT'],
  [/sort|order/i, 'EXTERNAL_SORT'],
  [/limit/i, 'LIMIT'],
  [/project/i, 'PROJECT'],
  [/filter/i, 'FILTER'],
  [/union|append/i, 'UNION'],
  [/unnest|generate/i, 'FLATTEN'],
  [/values|_scan/i, 'VALUES_READER'],
  [/write|insert/i, 'PARQUET_WRITER'],
  [/exchange|remote|gather/i, 'UNORDERED_RECEIVER'],
];

function typeOf({ role, name }: Operator): OperatorType | undefined {
  if (role === 'scan') return 'TABLE_FUNCTION';
  if (role === 'loop-join') return 'NESTED_LOOP_JOIN';
  if (role === 'join') return /merge/i.test(name) ? 'MERGE_JOIN' : 'HASH_JOIN';
  return typesByName.find(([pattern]) => pattern.test(name))?.[1];
}

/** Past this, indenting would make the text grow with the square of the depth. */
const maxIndentedDepth = 200;

function planText(operators: Operator[]): string {
  const pending = operators
    .flatMap((operator) => (operator.parent ? [] : { operator, depth: 0 }))
    .reverse();
  let text = '';
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { id, name, table, detail, estimatedRows, children } = next.operator;
    const said = [table && `table=[${table}]`, detail].filter(Boolean).join(', ');
    const call = (said ? `${name}(${said})` : name).replace(/[\r\n]/g, ' ');
    const rows = estimatedRows === undefined ? '' : ` : rowcount = ${estimatedRows}`;
    text += `${id}${'  '.repeat(Math.min(next.depth, maxIndentedDepth) + 2)}${call}${rows}\n`;
    for (const operator of children.toReversed()) pending.push({ operator, depth: next.depth + 1 });
  }
  return text;
}

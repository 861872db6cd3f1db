import { type Stage, stageNames } from '../../api/outline.ts';
import { operatorTypeName } from '../dremio/operator-types.ts';
import { type PlanNode, planNodes } from '../dremio/plan-nodes.ts';
import {
  outcomeOf,
  type Profile,
  queueNameOf,
  stages,
  threadStates,
  timeInStage,
  timeQueued,
  uuidOf,
} from '../dremio/profile.ts';
import { isObject, type JsonObject } from '../json/exact-json.ts';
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
} from '../json/fields.ts';
import {
  addOperator,
  addThread,
  type Engine,
  engineNames,
  type Failure,
  type Operator,
  pairId,
  type Query,
  type Run,
  spillOf,
  type Thread,
} from '../model/query.ts';
import type { Format } from './format.ts';

const profileFields =
  `id start end query plan foreman state totalFragments fragmentProfile user error
  verboseError planningStart planningEnd jsonPlan prepareId planPhases nodeProfile dremioVersion
  nonDefaultOptionsJSON resourceSchedulingProfile cancelReason stateList`.split(/\s+/);

/** Dremio's `QueryProfile`, and Drill's, from which it came. */
export const dremio: Format = {
  name: 'dremio',
  title: "a profile of Dremio's",
  /** Every field is optional, so a document with none at all passes. */
  recognises(document) {
    if (!isObject(document)) return false;
    // Drill adds `queryId` to a profile. So has a line of Dremio's `queries.json`, which is none.
    if (typeof document.queryId === 'string') return Array.isArray(document.fragmentProfile);
    if (isObject(document.query)) return false;
    return Object.keys(document).length === 0 || profileFields.some((field) => field in document);
  },
  read: (document) => readDremio(objectOf(document)),
};

export function readDremio(profile: Profile): Query {
  const query: Query = {
    engine: engineOf(profile),
    id: uuidOf(profile.id),
    sql: textOf(profile.query),
    user: textOf(profile.user),
    queue: queueNameOf(profile),
    outcome: outcomeOf(profile),
    submittedAt: timeOf(profile.start),
    elapsedMs: 0,
    ...delaysOf(profile),
    stages: stagesOf(profile),
    planText: textOf(profile.plan),
    threads: [],
    operators: [],
  };
  addExecution(query, profile);
  // A profile that is still running has no end, but its threads say when they last reported.
  const end = amountOf(profile.end) || maxOf(query.threads, ({ endedAt = 0 }) => endedAt);
  if (profile.start !== undefined) query.elapsedMs = Math.max(0, end - amountOf(profile.start));
  query.peakMemoryBytes = maxOf(objectsOf(profile.nodeProfile), (node) =>
    amountOf(node.maxMemoryUsed),
  );
  query.failure = failureOf(profile, query.operators);
  return query;
}

/** Another engine's query that Sluice has written in this layout names that engine as its client. */
function engineOf({ clientInfo, foreman }: Profile): Engine {
  const engines = foreman ? [] : (Object.keys(engineNames) as Engine[]);
  return engines.find((engine) => engineNames[engine] === objectOf(clientInfo).name) ?? 'dremio';
}

function delaysOf(profile: Profile) {
  const engineStartMs = timeInStage(profile, stages.engineStart);
  const metadataMs = timeInStage(profile, stages.metadata);
  const queuedMs = timeQueued(profile);
  const stagedMs =
    metadataMs +
    timeInStage(profile, stages.planning) +
    timeInStage(profile, stages.executionPlanning);
  // The span from `planningStart` to `planningEnd` holds the wait in the queue.
  const spanMs =
    amountOf(profile.planningEnd) - amountOf(profile.planningStart ?? profile.planningEnd);
  return {
    queuedMs,
    engineStartMs,
    metadataMs,
    planningMs: stagedMs || Math.max(0, spanMs - queuedMs),
  };
}

/** The last stage that is listed has no end: it is how the attempt ended, or where it still is. */
function stagesOf({ stateList }: Profile): Stage[] {
  const entries = objectsOf(stateList);
  return entries.flatMap(({ state, startTime }, index) => {
    const name = stageNames.find((each) => stages[each] === state);
    const [start, end] = [timeOf(startTime), timeOf(entries[index + 1]?.startTime)];
    return name && start && end ? [{ name, durationMs: end - start }] : [];
  });
}

/** An operator, with what the profile says of it that the model has no place for. */
interface Found {
  operator: Operator;
  typeName: string;
  /** Whether every thread had a single row on one side. */
  hasSingleRowSide: boolean;
  countedOutput: number;
}

function addExecution(query: Query, profile: Profile): void {
  const metricIds = metricIdsByType(profile);
  const found = new Map<string, Found>();
  for (const [position, entry] of objectsOf(profile.fragmentProfile).entries()) {
    const phase = numberOf(entry.majorFragmentId) ?? position;
    for (const [index, fields] of objectsOf(entry.minorFragmentProfile).entries()) {
      const thread = addThread(
        query,
        numberOf(fields.minorFragmentId) ?? index,
        threadOf(phase, fields),
      );
      for (const [place, ran] of objectsOf(fields.operatorProfile).entries()) {
        const id = pairId(phase, numberOf(ran.operatorId) ?? place);
        const type = numberOf(ran.operatorType);
        const known = found.get(id) ?? newOperator(query, id, phase, operatorTypeName(type));
        found.set(id, known);
        addRun(known, thread, ran, metricIds.get(type ?? -1));
      }
    }
  }
  const plan = planNodes(textOf(profile.plan) ?? '', new Set(found.keys()));
  for (const [id, each] of found) {
    const node = plan.get(id);
    place(each, node, found.get(node?.parent?.id ?? '')?.operator);
    if (query.engine !== 'dremio') each.operator.name = node?.name ?? each.operator.name;
  }
}

function threadOf(phase: number, fields: JsonObject): Omit<Thread, 'id'> {
  const states = Object.keys(threadStates) as (keyof typeof threadStates)[];
  return {
    phase,
    node: textOf(objectOf(fields.endpoint).address),
    state: states.find((state) => threadStates[state] === fields.state),
    startedAt: timeOf(fields.startTime),
    endedAt: timeOf(fields.endTime) ?? timeOf(fields.lastUpdate),
    memoryBytes: amountOf(fields.maxMemoryUsed),
    starvedMs: amountOf(fields.sleepingDuration),
    memoryWaitMs: amountOf(fields.blockedOnMemoryDuration),
    // Downstream of phase 0 there is only the client.
    clientWaitMs: phase === 0 ? amountOf(fields.blockedOnDownstreamDuration) : 0,
  };
}

function newOperator(query: Query, id: string, phase: number, typeName: string): Found {
  const operator = addOperator(query, { id, phase, name: typeName });
  return { operator, typeName, hasSingleRowSide: true, countedOutput: 0 };
}

function addRun(found: Found, thread: Thread, fields: JsonObject, ids?: Map<string, number>): void {
  /** By the first of these names that the operator's type has. */
  const metric = (...names: string[]) => {
    const id = names.map((name) => ids?.get(name)).find((each) => each !== undefined);
    if (id === undefined || !Array.isArray(fields.metric)) return 0;
    const { longValue, doubleValue } = objectOf(
      fields.metric.find((each) => each?.metricId === id),
    );
    return amountOf(longValue ?? doubleValue);
  };
  const sides = objectsOf(fields.inputProfile);
  const waitMs = amountOf(fields.waitNanos) / 1e6;
  const run: Run = {
    thread,
    busyMs: amountOf(fields.processNanos) / 1e6,
    // These wait for another phase or for the client, which is no cost of their own.
    waitMs: /SENDER|RECEIVER|SCREEN/.test(found.typeName) ? 0 : waitMs,
    setupMs: amountOf(fields.setupNanos) / 1e6,
    inputRows: sumOf(sides, ({ records }) => amountOf(records)),
    inputBytes: sumOf(sides, ({ size }) => amountOf(size)),
    outputRows: fields.outputRecords === undefined ? undefined : amountOf(fields.outputRecords),
    memoryBytes: amountOf(fields.peakLocalMemoryAllocated),
    spill: spillOf(
      metric('TOTAL_SPILLED_DATA_SIZE', 'SPILL_WR_BYTES'),
      metric('SPILL_COUNT'),
      metric('SPILL_TIME_NANOS', 'SPILL_TIME') / 1e6,
    ),
  };
  found.operator.runs.push(run);
  found.operator.inputRows += run.inputRows;
  found.hasSingleRowSide &&= sides.some(({ records }) => records === 1);
  found.countedOutput += metric('OUTPUT_RECORDS');
  if (found.typeName === 'SCREEN') thread.clientWaitMs = Math.max(thread.clientWaitMs ?? 0, waitMs);
}

function place(found: Found, node: PlanNode | undefined, parent: Operator | undefined): void {
  const { operator, typeName } = found;
  operator.role = roleOf(found);
  operator.parent = parent;
  parent?.children.push(operator);
  operator.detail = node?.detail;
  operator.table = node?.table;
  // A broadcast multiplies the rows that an exchange counts, and a projection estimates nothing.
  if (!/SENDER|RECEIVER|PROJECT/.test(typeName)) operator.estimatedRows = node?.estimatedRows;
  operator.outputRows = outputRowsOf(found, node?.parent?.inputs === 1 ? parent : undefined);
}

function roleOf({ typeName, hasSingleRowSide }: Found): Operator['role'] {
  if (/SCAN|TABLE_FUNCTION/.test(typeName)) return 'scan';
  if (typeName === 'NESTED_LOOP_JOIN' && !hasSingleRowSide) return 'loop-join';
  return typeName.endsWith('JOIN') ? 'join' : undefined;
}

/** Older versions of Dremio count only what goes in, so the input of its only reader stands for it. */
function outputRowsOf({ operator, typeName, countedOutput }: Found, soleReader?: Operator) {
  if (operator.runs.some(({ outputRows }) => outputRows !== undefined)) {
    return sumOf(operator.runs, ({ outputRows = 0 }) => outputRows);
  }
  if (soleReader) return soleReader.inputRows;
  return /SCAN/.test(typeName) ? operator.inputRows : countedOutput || undefined;
}

/** An error says where it arose as `Location PHASE:THREAD:OPERATOR`. */
function failureOf(profile: Profile, operators: Operator[]): Failure | undefined {
  const message = textOf(profile.error) ?? textOf(profile.cancelReason);
  if (message === undefined) return undefined;
  const whole = `${message}\n${textOf(profile.verboseError) ?? ''}`;
  const isOutOfMemory = /out.?of.?memory|exceeded .{0,40}memory limit/i.test(whole);
  const [, phase, number] = /\bLocation (\d+):\d+:(\d+)/.exec(whole) ?? [];
  const located = operators.find(({ id }) => phase && id === pairId(Number(phase), Number(number)));
  const memoryOf = ({ runs }: Operator) => maxOf(runs, ({ memoryBytes = 0 }) => memoryBytes);
  const largest = isOutOfMemory ? worst(operators.filter(memoryOf), memoryOf) : undefined;
  return { message, isOutOfMemory, operator: located ?? largest };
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

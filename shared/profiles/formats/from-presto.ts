import { hasFinished, type Profile, queryStates, stages } from '../dremio/profile.ts';
import { isObject, type JsonObject } from '../json/exact-json.ts';
import { objectOf, objectsOf, textOf } from '../json/fields.ts';
import { metricNames, planText } from './converted.ts';
import { convertStage } from './presto-stage.ts';
import { instant, millis } from './presto-units.ts';

export function isPrestoProfile(document: JsonObject): boolean {
  return [document.queryStats, document.session, document.outputStage].some(isObject);
}

/** Converts Presto's `QueryInfo`, as `GET /v1/query/{queryId}` returns it. */
export function fromPresto(query: JsonObject): Profile {
  const [stats, session] = [objectOf(query.queryStats), objectOf(query.session)];
  const phases = flatten(query.outputStage).map(convertStage);
  const threads = phases.flatMap((phase) => phase.threads);
  const state = stateOf(query);
  const start = instant(stats.createTime) ?? 0;
  const end = instant(stats.endTime);
  const planningStart =
    start + millis(stats.waitingForPrerequisitesTime) + millis(stats.queuedTime);
  const planningEnd = planningStart + millis(stats.totalPlanningTime ?? stats.planningTime);
  const group = Array.isArray(query.resourceGroupId) ? query.resourceGroupId : [];
  return {
    start,
    end,
    query: textOf(query.query),
    plan: planText(phases.flatMap((phase) => phase.plan)),
    state: queryStates[state],
    totalFragments: threads.length,
    finishedFragments: threads.filter(hasFinished).length,
    fragmentProfile: phases.map((phase, id) => ({
      majorFragmentId: id,
      minorFragmentProfile: phase.threads,
      nodePhaseProfile: [],
    })),
    user: textOf(session.user),
    error: textOf(objectOf(query.failureInfo).message),
    verboseError: stackTrace(query.failureInfo).join('\nCaused by: ') || undefined,
    planningStart,
    planningEnd,
    clientInfo: { name: 'Presto', application: textOf(session.source) },
    nonDefaultOptionsJSON: JSON.stringify(options(session)),
    datasetProfile: objectsOf(query.inputs).map((input) => ({
      datasetPath: [input.connectorId, input.schema, input.table].filter(textOf).join('.'),
    })),
    operatorTypeMetricsMap: metricNames(),
    resourceSchedulingProfile: { queueName: group.filter(textOf).join('.') },
    stateList: [
      { state: stages.queued, startTime: start },
      { state: stages.planning, startTime: planningStart },
      { state: stages.running, startTime: planningEnd },
      ...(state === 'running' ? [] : [{ state: stages[state], startTime: end ?? planningEnd }]),
    ],
  };
}

function flatten(stage: unknown, found: JsonObject[] = []): JsonObject[] {
  if (!isObject(stage)) return found;
  found.push(stage);
  for (const child of objectsOf(stage.subStages)) flatten(child, found);
  return found;
}

function stateOf({ state, errorCode }: JsonObject): keyof typeof queryStates {
  if (state === 'FINISHED') return 'completed';
  if (state !== 'FAILED') return 'running';
  return objectOf(errorCode).name === 'USER_CANCELED' ? 'canceled' : 'failed';
}

/** A failure and each of its causes, as Java prints them. */
function stackTrace(failure: unknown): string[] {
  if (!isObject(failure)) return [];
  const title = [failure.type, failure.message].filter(textOf).join(': ');
  const frames = Array.isArray(failure.stack) ? failure.stack.filter(textOf) : [];
  return [[title, ...frames].join('\n\tat '), ...stackTrace(failure.cause)];
}

function options(session: JsonObject): JsonObject[] {
  return Object.entries(objectOf(session.systemProperties)).map(([name, value]) => ({
    kind: 'STRING',
    type: 'SESSION',
    name,
    string_val: textOf(value),
  }));
}

import { isObject } from '../json/exact-json.ts';
import { instantOf, objectOf, objectsOf, textOf, textsOf } from '../json/fields.ts';
import type { Query } from '../model/query.ts';
import type { Format } from './format.ts';
import { endingOf } from './trino/ending.ts';
import { addStages, stagesIn } from './trino/stages.ts';
import { bytes, millis } from './trino/units.ts';

/** The `QueryInfo` of Trino and of Presto, as `GET /v1/query/{queryId}` returns it. */
export const trino: Format = {
  name: 'trino',
  title: "Trino's or Presto's QueryInfo",
  recognises(document) {
    const { queryStats, session, outputStage } = objectOf(document);
    return [queryStats, session, outputStage].some(isObject);
  },
  read: readQueryInfo,
};

function readQueryInfo(document: unknown): Query {
  const info = objectOf(document);
  const [stats, session] = [objectOf(info.queryStats), objectOf(info.session)];
  const [submittedAt, endedAt] = [instantOf(stats.createTime), instantOf(stats.endTime)];
  const isPresto = 'totalPlanningTime' in stats || 'waitingForPrerequisitesTime' in stats;
  // Trino's analysis is where it gets tables' metadata. Presto counts that as part of planning.
  const metadataMs = millis(stats.analysisTime);
  const query: Query = {
    engine: isPresto ? 'presto' : 'trino',
    id: textOf(info.queryId),
    sql: textOf(info.query),
    user: textOf(session.user),
    queue: textsOf(info.resourceGroupId).join('.') || undefined,
    source: textOf(session.source),
    submittedAt,
    elapsedMs:
      submittedAt && endedAt ? Math.max(0, endedAt - submittedAt) : millis(stats.elapsedTime),
    queuedMs: millis(stats.waitingForPrerequisitesTime) + millis(stats.queuedTime),
    planningMs: isPresto
      ? millis(stats.totalPlanningTime)
      : metadataMs + millis(stats.planningTime),
    metadataMs,
    peakMemoryBytes: bytes(stats.peakTotalMemoryReservation ?? stats.peakUserMemoryReservation),
    threads: [],
    operators: [],
  };
  const stages = stagesIn(info.stages ?? info.outputStage);
  addStages(query, stages, objectsOf(stats.operatorSummaries));
  return { ...query, ...endingOf(info, stages, query.operators) };
}

import { isObject } from '../json/exact-json.ts';
import {
  amountOf,
  embeddedIn,
  instantOf,
  objectOf,
  objectsOf,
  textOf,
  textsOf,
} from '../json/fields.ts';
import type { Query } from '../model/query.ts';
import type { Format } from './format.ts';
import { endingOf } from './trino/ending.ts';
import { addStages, stagesIn } from './trino/stages.ts';
import { eventMillis } from './trino/units.ts';

/** What Trino's event listeners get when a query is created, and when it has ended. */
export const trinoEvent: Format = {
  name: 'trino',
  title: "an event of Trino's",
  recognises(document) {
    const { metadata, context } = objectOf(document);
    return isObject(context) && typeof objectOf(metadata).queryId === 'string';
  },
  read: readEvent,
};

function readEvent(document: unknown): Query {
  const event = objectOf(document);
  const [metadata, context] = [objectOf(event.metadata), objectOf(event.context)];
  const [stats, failure] = [objectOf(event.statistics), objectOf(event.failureInfo)];
  const [submittedAt, endedAt] = [instantOf(event.createTime), instantOf(event.endTime)];
  const metadataMs = eventMillis(stats.analysisTime);
  const query: Query = {
    engine: 'trino',
    id: textOf(metadata.queryId),
    sql: textOf(metadata.query),
    user: textOf(context.user),
    queue: textsOf(context.resourceGroupId).join('.') || undefined,
    source: textOf(context.source),
    submittedAt,
    elapsedMs:
      submittedAt && endedAt ? Math.max(0, endedAt - submittedAt) : eventMillis(stats.wallTime),
    queuedMs: eventMillis(stats.queuedTime),
    planningMs: metadataMs + eventMillis(stats.planningTime),
    metadataMs,
    peakMemoryBytes: amountOf(stats.peakUserMemoryBytes),
    threads: [],
    operators: [],
  };
  // An event holds its stages, its summaries and its error as JSON inside strings.
  const stages = stagesIn(embeddedIn(metadata.payload));
  addStages(query, stages, objectsOf([stats.operatorSummaries].flat().map(embeddedIn)));
  const failureInfo = {
    message: failure.failureMessage,
    ...objectOf(embeddedIn(failure.failuresJson)),
  };
  const ending = { state: metadata.queryState, errorCode: failure.errorCode, failureInfo };
  return { ...query, ...endingOf(ending, stages, query.operators) };
}

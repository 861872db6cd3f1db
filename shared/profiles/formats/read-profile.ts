import type { ProfileFormat } from '../../api/profile-formats.ts';
import { checkExtent } from '../dremio/check-extent.ts';
import { isObject, type JsonObject, parseSent } from '../json/exact-json.ts';
import { objectOf, objectsOf } from '../json/fields.ts';
import { invalid, sentJson } from '../json/sent-json.ts';
import { maxPhaseId } from '../limits.ts';
import type { Query } from '../model/query.ts';
import { dremio } from './dremio.ts';
import { duckDb } from './duckdb.ts';
import type { Format } from './format.ts';
import { postgres } from './postgres.ts';
import { spark } from './spark.ts';
import { trino } from './trino.ts';
import { trinoEvent } from './trino-event.ts';

/** Dremio's comes last, since almost any field passes for one of its own. */
const formats = [trino, trinoEvent, spark, postgres, duckDb, dremio];

export interface ReadPart<Value = unknown> {
  value: Value;
  /** Whether the JSON that was read can be stored in place of the value. */
  isAsSent: boolean;
}

/** What any engine's file says of its query. It does no I/O, and masks nothing. */
export function readProfile(bytes: Uint8Array): Query {
  const { value, format } = readBasePart(profileJson(bytes));
  return format.read(value);
}

/** The JSON of a profile, however it was saved, packed or printed. It is not parsed yet. */
export function profileJson(bytes: Uint8Array): Buffer {
  const text = sentJson(bytes);
  return (
    formats.reduce<Buffer | undefined>((json, { unwrap }) => json ?? unwrap?.(text), undefined) ??
    text
  );
}

export function formatOf(document: unknown): Format | undefined {
  return formats.find(({ recognises }) => recognises(document));
}

export function readBasePart(json: Buffer, asked?: ProfileFormat): ReadPart & { format: Format } {
  const { value, isAsSent } = parseSent(json);
  const format = formatOf(value);
  const wanted = formats.find(({ name }) => name === (asked === 'presto' ? 'trino' : asked));
  if (!format || (wanted && format.name !== wanted.name)) {
    const any = 'a profile from Dremio, Trino, Presto, Postgres, DuckDB or Spark';
    throw invalid(`This is ${describe(value)}, not ${wanted?.title ?? any}.`);
  }
  if (format === dremio) checkProfile(objectOf(value));
  return { value, isAsSent, format };
}

export function readExecutorPart(json: Buffer): ReadPart<JsonObject> {
  const { value: report, isAsSent } = parseSent(json);
  if (!isReport(report)) {
    throw invalid(`This is ${describe(report)}, not an executor's report with \`fragments\`.`);
  }
  checkList('fragments', report.fragments);
  checkPhases(
    'fragments[].handle',
    objectsOf(report.fragments).map(({ handle }) => handle ?? {}),
  );
  checkPhases('nodeStatus.phaseStatus', objectOf(report.nodeStatus).phaseStatus);
  return { value: report, isAsSent };
}

/** Every field is optional, so a document with none at all passes. */
function isReport(document: unknown): document is JsonObject {
  if (!isObject(document)) return false;
  const fields = ['queryId', 'endpoint', 'nodeStatus', 'fragments'];
  return Object.keys(document).length === 0 || fields.some((field) => field in document);
}

function describe(document: unknown): string {
  const format = formatOf(document);
  if (format) return format.title;
  if (Array.isArray(document)) return 'a JSON list of another kind';
  return 'fragments' in objectOf(document) ? "an executor's report" : 'JSON of another kind';
}

function checkProfile(profile: JsonObject): void {
  checkPhases('fragmentProfile', profile.fragmentProfile);
  for (const phase of objectsOf(profile.fragmentProfile)) {
    checkList('fragmentProfile[].minorFragmentProfile', phase.minorFragmentProfile);
  }
  checkExtent(profile);
}

/** Merging would lose what is not in the shape that it expects, so that is refused here. */
function checkList(path: string, list: unknown): void {
  if (list === undefined || list === null || (Array.isArray(list) && list.every(isObject))) return;
  throw invalid(`${path}: must be a list of objects.`);
}

function checkPhases(path: string, phases: unknown): void {
  checkList(path, phases);
  for (const phase of objectsOf(phases)) {
    const id = phase.majorFragmentId ?? 0;
    if (typeof id === 'number' && Number.isInteger(id) && id >= 0 && id <= maxPhaseId) continue;
    throw invalid(`${path}: majorFragmentId must be a whole number from 0 to ${maxPhaseId}.`);
  }
}

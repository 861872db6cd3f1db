import { checkCount, checkExtent } from '../dremio/check-extent.ts';
import type { Profile } from '../dremio/profile.ts';
import { isObject, type JsonObject, parseSent } from '../json/exact-json.ts';
import { objectOf, objectsOf } from '../json/fields.ts';
import { invalid, sentJson } from '../json/sent-json.ts';
import { maxContainersToConvert, maxPhaseId } from '../limits.ts';
import { fromDuckDb, isDuckDbProfile } from './from-duckdb.ts';
import { fromPresto, isPrestoProfile } from './from-presto.ts';

export type ProfileFormat = 'dremio' | 'presto' | 'duckdb';

export interface ReadPart {
  value: JsonObject;
  /** Whether the JSON that was read can be stored in place of the value. */
  isAsSent: boolean;
}

/** A profile in Dremio's shape, from the bytes of any engine's. It does no I/O, and masks nothing. */
export function readProfile(bytes: Uint8Array, format?: ProfileFormat): Profile {
  return readBasePart(sentJson(bytes), format).value;
}

export function readBasePart(json: Buffer, format?: ProfileFormat): ReadPart {
  const { value: document, isAsSent, containers } = readDocument(json);
  const found = formatOf(document);
  if (found === undefined || (format !== undefined && found !== format)) {
    throw invalid(`This is ${describe(document)}, not ${formatNames[format ?? 'any']}.`);
  }
  if (found !== 'dremio') {
    checkCount(containers, maxContainersToConvert, 'objects and lists to convert');
    const converted = found === 'presto' ? fromPresto(document) : fromDuckDb(document);
    checkExtent(converted);
    return { value: converted, isAsSent: false };
  }
  checkPhases('fragmentProfile', document.fragmentProfile);
  for (const phase of objectsOf(document.fragmentProfile)) {
    checkList('fragmentProfile[].minorFragmentProfile', phase.minorFragmentProfile);
  }
  checkExtent(document);
  return { value: document, isAsSent };
}

export function readExecutorPart(json: Buffer): ReadPart {
  const { value: report, isAsSent } = readDocument(json);
  if (!hasAny(report, reportFields)) {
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

const formatNames = {
  dremio: "a profile of Dremio's",
  presto: "Presto's QueryInfo",
  duckdb: "a profile of DuckDB's",
  any: 'a profile from Dremio, Presto or DuckDB',
};

const reportFields = ['queryId', 'endpoint', 'nodeStatus', 'fragments'];
const profileFields =
  `id start end query plan foreman state totalFragments fragmentProfile user error
  verboseError planningStart planningEnd jsonPlan prepareId planPhases nodeProfile dremioVersion
  nonDefaultOptionsJSON resourceSchedulingProfile cancelReason stateList`.split(/\s+/);

/** Every field is optional, so a document with none at all passes for anything. */
function hasAny(document: JsonObject, fields: string[]): boolean {
  return Object.keys(document).length === 0 || fields.some((field) => field in document);
}

function formatOf(document: JsonObject): ProfileFormat | undefined {
  if (isPrestoProfile(document)) return 'presto';
  if (isDuckDbProfile(document)) return 'duckdb';
  // A line of Dremio's `queries.json` shares the names of some fields with a profile.
  if (typeof document.queryId === 'string') return undefined;
  return hasAny(document, profileFields) ? 'dremio' : undefined;
}

function describe(document: JsonObject): string {
  const format = formatOf(document);
  if (format) return formatNames[format];
  return 'fragments' in document ? "an executor's report" : 'JSON of another kind';
}

function readDocument(json: Buffer) {
  const { value, ...rest } = parseSent(json);
  if (!isObject(value)) throw invalid('A profile is one JSON object.');
  return { value, ...rest };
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

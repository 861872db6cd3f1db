import { gunzipSync } from 'node:zlib';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { Problem } from '../core/problem.ts';
import { isObject, type JsonObject, parseSent } from './exact-json.ts';
import { objectOf, objectsOf } from './fields.ts';
import { fromDuckDb, isDuckDbProfile } from './from-duckdb.ts';
import { fromPresto, isPrestoProfile } from './from-presto.ts';
import { maxPartBytes, maxPhaseId } from './limits.ts';
import type { Profile } from './profile.ts';

export type ProfileFormat = 'dremio' | 'presto' | 'duckdb';

export interface ReadPart {
  value: JsonObject;
  /** The JSON that was sent, if it can be stored in place of the value. */
  json?: Buffer;
}

/** A profile in Dremio's shape, from the bytes of any engine's. It does no I/O, and masks nothing. */
export function readProfile(bytes: Uint8Array, format?: ProfileFormat): Profile {
  return readBasePart(bytes, format).value;
}

export function readBasePart(bytes: Uint8Array, format?: ProfileFormat): ReadPart {
  const { value: document, json } = readDocument(bytes);
  const found = formatOf(document);
  if (found === undefined || (format !== undefined && found !== format)) {
    throw invalid(`This is ${describe(document)}, not ${formatNames[format ?? 'any']}.`);
  }
  if (found === 'presto') return { value: fromPresto(document) };
  if (found === 'duckdb') return { value: fromDuckDb(document) };
  checkPhases('fragmentProfile', document.fragmentProfile);
  for (const phase of objectsOf(document.fragmentProfile)) {
    checkList('fragmentProfile[].minorFragmentProfile', phase.minorFragmentProfile);
  }
  return { value: document, json };
}

export function readExecutorPart(bytes: Uint8Array): ReadPart {
  const { value: report, json } = readDocument(bytes);
  if (!hasAny(report, reportFields)) {
    throw invalid(`This is ${describe(report)}, not an executor's report with \`fragments\`.`);
  }
  checkList('fragments', report.fragments);
  checkPhases(
    'fragments[].handle',
    objectsOf(report.fragments).map(({ handle }) => handle ?? {}),
  );
  checkPhases('nodeStatus.phaseStatus', objectOf(report.nodeStatus).phaseStatus);
  return { value: report, json };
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
  return hasAny(document, profileFields) ? 'dremio' : undefined;
}

function describe(document: JsonObject): string {
  const format = formatOf(document);
  if (format) return formatNames[format];
  return 'fragments' in document ? "an executor's report" : 'JSON of another kind';
}

function readDocument(input: Uint8Array): ReadPart {
  const sent = Buffer.from(input.buffer, input.byteOffset, input.length);
  if (sent.length > maxPartBytes) throw tooLarge('is');
  const bytes = startsWith(sent, '1f8b') ? expand(sent) : sent;
  if (bytes.length === 0) throw invalid('The profile is empty.');
  if (startsWith(bytes, '504b0304')) {
    throw invalid('This is a zip file. Send the profile_attempt_N.json from inside it.');
  }
  const { value, json } = parseSent(asUtf8(bytes));
  if (!isObject(value)) throw invalid('A profile is one JSON object.');
  return { value, json };
}

/** Windows PowerShell saves UTF-16. UTF-8 is not decoded here, since that would copy it twice. */
function asUtf8(bytes: Buffer): Buffer {
  const isUtf16 = startsWith(bytes, 'fffe') || startsWith(bytes, 'feff');
  if (isUtf16) return Buffer.from(legacyHookDecode(bytes));
  return startsWith(bytes, 'efbbbf') ? bytes.subarray(3) : bytes;
}

function startsWith(bytes: Buffer, hex: string): boolean {
  return bytes.toString('hex', 0, hex.length / 2) === hex;
}

function expand(bytes: Buffer): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: maxPartBytes, chunkSize: 1 << 20 });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge('expands to');
    throw invalid('The gzip data is damaged or cut short.');
  }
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

const invalid = (detail: string) => new Problem('invalid-profile', detail);

function tooLarge(verb: string): Problem {
  return new Problem('too-large', `The profile ${verb} more than ${maxPartBytes / 2 ** 20} MiB.`);
}

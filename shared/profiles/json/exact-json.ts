import { randomBytes } from 'node:crypto';
import { replaceInexactNumbers } from '../../core/json-numbers.ts';
import { Problem } from '../../core/problem.ts';
import { bytesPerContainer, freeContainers, maxDepth, maxValues } from '../limits.ts';

/**
 * JSON in which every number survives. Those that a double would change, and the bare `NaN` and
 * `Infinity` that Dremio writes, pass through the native parser and writer wrapped in an object.
 * Its key is random, so that no document can forge one, and ends in no credential's name.
 */
const exactKey = `${String.fromCharCode(...randomBytes(24).map((byte) => 0x61 + (byte % 26)))}Number`;
const wrapped = new RegExp(`\\{"${exactKey}":"([^"]*)"\\}`, 'g');

export type JsonObject = Record<string, unknown>;

/** What a wrapped number costs in memory, counted in plain values. */
const wrapperCost = 6;

export function parseExact(bytes: Buffer): unknown {
  return parse(withWrappers(bytes).json);
}

/**
 * For UTF-8 from outside. The value is as sent unless a key is repeated: the parser then drops the
 * earlier member, and a secret in that would pass unseen.
 */
export function parseSent(bytes: Buffer): { value: unknown; isAsSent: boolean } {
  const { json, members, containers } = withWrappers(bytes);
  if (containers > freeContainers + bytes.length / bytesPerContainer) {
    const cause = `The JSON has ${containers} objects and lists, with almost nothing in them.`;
    throw new Problem('too-large', `${cause} No engine writes such a profile.`);
  }
  const value = parse(json);
  return { value, isAsSent: countMembers(value) === members };
}

function countMembers(value: unknown): number {
  if (typeof value !== 'object') return 0;
  let count = 0;
  if (Array.isArray(value)) for (const item of value) count += countMembers(item);
  else for (const key in value) count += 1 + countMembers((value as JsonObject)[key]);
  return count;
}

/** Refuses a document whose depth or number of values would overwhelm the parser. */
function withWrappers(bytes: Buffer) {
  let wrappers = 0;
  const { json, ...extent } = replaceInexactNumbers(bytes.toString(), (digits) => {
    checkValues(++wrappers * wrapperCost);
    return `{"${exactKey}":"${digits}"}`;
  });
  checkValues(extent.values + wrappers * wrapperCost);
  if (extent.maxDepth > maxDepth) {
    throw new Problem('invalid-profile', `The JSON is nested more than ${maxDepth} levels deep.`);
  }
  if (extent.endsEarly) {
    throw new Problem('invalid-profile', 'The JSON ends early. The file may have been cut short.');
  }
  return { json, containers: extent.containers, members: extent.members + wrappers };
}

function checkValues(values: number): void {
  if (values <= maxValues) return;
  throw new Problem('too-large', `The JSON holds more than ${maxValues} values.`);
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    // The parser's message may quote the text, and with it a secret.
    const position = /at position (\d+)/.exec(String(error))?.[1];
    const hint = position ? `The fault is near character ${position}.` : 'Check its syntax.';
    throw new Problem('invalid-profile', `The profile is not valid JSON. ${hint}`);
  }
}

/** Threads lie this deep in a profile. Each is written by one native call. */
const piecewiseDepth = 4;
const chunkLength = 1 << 18;

/** The JSON of a value, in chunks, so that a large one is never held as a whole. */
export function writeExact(value: unknown): Generator<Buffer> {
  return inChunks(pieces(value, piecewiseDepth));
}

/** The same for values that each take a line. */
export function writeExactLines(values: unknown[]): Generator<Buffer> {
  return inChunks(lines(values));
}

function* lines(values: unknown[]): Generator<string> {
  for (const value of values) yield `${JSON.stringify(value)}\n`;
}

function* inChunks(texts: Iterable<string>): Generator<Buffer> {
  let chunk = '';
  for (const piece of texts) {
    chunk += piece;
    if (chunk.length < chunkLength) continue;
    yield Buffer.from(unwrap(chunk));
    chunk = '';
  }
  yield Buffer.from(unwrap(chunk));
}

/** The digits of a number, whether or not it is wrapped. */
export function digitsOf(value: unknown): string | undefined {
  if (typeof value === 'number') return String(value);
  return isExactNumber(value) ? (value as Record<string, string>)[exactKey] : undefined;
}

function isExactNumber(value: unknown): boolean {
  return typeof value === 'object' && value !== null && exactKey in value;
}

export function isObject(value: unknown): value is JsonObject {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !(exactKey in value)
  );
}

function* pieces(value: unknown, depth: number): Generator<string> {
  if (depth > 0 && Array.isArray(value)) {
    yield '[';
    for (const [index, item] of value.entries()) {
      if (index > 0) yield ',';
      yield* pieces(item, depth - 1);
    }
    yield ']';
  } else if (depth > 0 && isObject(value)) {
    yield '{';
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    for (const [index, [key, member]] of members.entries()) {
      yield `${index > 0 ? ',' : ''}${JSON.stringify(key)}:`;
      yield* pieces(member, depth - 1);
    }
    yield '}';
  } else {
    yield JSON.stringify(value ?? null);
  }
}

/** A number in which a credential recurred has been masked, and is one no longer. */
function unwrap(json: string): string {
  return json.replace(wrapped, (_, digits: string) => (digits.includes('*') ? 'null' : digits));
}

import { Problem } from '../../core/problem.ts';
import type { Span } from '../../masking/patterns.ts';
import { maxDepth, maxValues } from '../limits.ts';

/** Bytes by what they mean outside a string. */
const [other, quote, opener, closer, comma, colon, bare] = [0, 1, 2, 3, 4, 5, 6];
const meanings = new Uint8Array(256).fill(other);
for (const [characters, meaning] of [
  ['"', quote],
  ['{[', opener],
  ['}]', closer],
  [',', comma],
  [':', colon],
  ['0123456789+-.eEINafinty', bare],
] as const) {
  for (const byte of Buffer.from(characters)) meanings[byte] = meaning;
}

const [quoteByte, backslash] = [0x22, 0x5c];
/** Past this length, a native search repays the cost of calling it. */
const shortString = 64;
const isDigit = (byte: number) => byte >= 0x30 && byte <= 0x39;
const number = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN|-?Infinity)$/;
/** Any whole number of so many digits is a double. */
const safeDigits = 15;
/** What a wrapped number costs in memory, counted in plain values. */
const wrapperCost = 6;

/**
 * Finds the numbers that would not come back the same from a double, and counts objects' members.
 * Refuses a document whose depth or number of values would overwhelm the parser. Syntax is left for
 * the parser to judge.
 */
export function scanJson(bytes: Buffer): { inexact: Span[]; members: number } {
  const inexact: Span[] = [];
  let members = 0;
  let depth = 0;
  let values = 0;
  for (let at = 0; at < bytes.length; at++) {
    switch (meanings[bytes[at] as number]) {
      case quote:
        at = closingQuote(bytes, at + 1);
        break;
      case opener:
        if (++depth > maxDepth) throw tooDeep();
        values++;
        break;
      case closer:
        depth--;
        break;
      case comma:
        if (++values > maxValues) throw tooManyValues();
        break;
      case colon:
        members++;
        break;
      case bare: {
        const start = at;
        while (isDigit(bytes[at] as number)) at++;
        const digits = at - start;
        while (meanings[bytes[at] as number] === bare) at++;
        const isPlain = at - start === digits && digits <= safeDigits;
        if (!isPlain && isInexact(bytes, start, at)) {
          inexact.push({ start, end: at });
          values += wrapperCost;
        }
        at--;
      }
    }
  }
  if (depth > 0) {
    throw new Problem('invalid-profile', 'The JSON ends early. The file may have been cut short.');
  }
  return { inexact, members };
}

function closingQuote(bytes: Buffer, from: number): number {
  let at = from;
  for (const end = from + shortString; at < end; at++) {
    const byte = bytes[at];
    if (byte === quoteByte) return at;
    if (byte === backslash) at++;
  }
  for (at = bytes.indexOf(quoteByte, at); at >= 0; at = bytes.indexOf(quoteByte, at + 1)) {
    let backslashes = 0;
    while (bytes[at - 1 - backslashes] === backslash) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return bytes.length;
}

function isInexact(bytes: Buffer, start: number, end: number): boolean {
  const first = bytes[start] as number;
  // The lower-case letters that `true`, `false` and `null` share with `Infinity`.
  if (first >= 0x61) return false;
  const token = bytes.toString('latin1', start, end);
  return number.test(token) && JSON.stringify(Number(token)) !== token.replace(/\.0$/, '');
}

function tooDeep(): Problem {
  return new Problem('invalid-profile', `The JSON is nested more than ${maxDepth} levels deep.`);
}

function tooManyValues(): Problem {
  return new Problem('too-large', `The JSON holds more than ${maxValues} values.`);
}

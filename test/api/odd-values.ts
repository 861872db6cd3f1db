import { gzipSync } from 'node:zlib';
import fc from 'fast-check';

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const base64 = (text) => Buffer.from(text).toString('base64url');

/** Names that mean something to JavaScript, to a path, or to a key of the table. */
export const oddName = fc.constantFrom(
  ...['__proto__', 'constructor', 'toString', 'hasOwnProperty', 'prototype', 'length', 'then'],
  ...['pk', 'entries', '0', '-1', '.', '..', '...a', 'a.b', '~', 'a~b', '-', 'undefined', 'null'],
);

export const oddText = fc.oneof(
  oddName,
  fc.constantFrom(
    ...[
      '',
      ' ',
      '\0',
      '\r\n',
      '\x7f',
      '\ud800',
      'a\udc00',
      '\ufeff',
      '\uffff',
      '\u202e',
      'İß',
      '😀',
    ],
    ...['../../x', 'a/b', '#a', ':a', '$&', '%', '%00', '"', "'", '\\', '<b>', '/*', "password='"],
    ...['0000-01-01', '9999-12-31T23:59:59-23:59', '1e999', '0x10', '9'.repeat(40)],
    ...['null', '[]', '{}', '{"pk":1}', '[1,2]', `${'9'.repeat(14)}#a`].map(base64),
  ),
  fc
    .tuple(
      fc.constantFrom('a', '9', '.a', '€', '😀', '\0', '(', "'", ' '),
      fc.constantFrom(64, 65, 128, 129, 250, 256, 512, 1024, 2048, 4000, 32_001, 500_000),
    )
    .map(([unit, length]) => unit.repeat(Math.floor(length / unit.length))),
  fc.string({ unit: 'binary' }),
);

export const oddNumber = fc.oneof(
  fc.constantFrom(0, -1, 0.1, 1, 2.0001, 255, 256, 3600, 2 ** 31, 8.64e15, 2 ** 53 - 1, 2 ** 53),
  fc.constantFrom(2 ** 63, 1e21, 1e126, 1e-131, Number.MAX_VALUE, Number.MIN_VALUE, -1e300),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
);

export const oddValue = fc.oneof(
  oddText,
  oddNumber,
  fc.constantFrom(null, true, [], {}, [null], [[]], { toString: 1 }, JSON.parse(nested(100))),
  fc.jsonValue({ maxDepth: 2 }),
);

/** As they stand in a URL. */
export const oddEncoding = fc.constantFrom(
  ...['%', '%zz', '%c0%af', '%ed%a0%80', '%ff', '%2e%2e', '%2F', '%00', '%0d%0a', '+', ';a', '%25'],
);

export const oddHeaders = fc.constantFrom(
  { 'content-type': 'text/plain; charset=utf-16' },
  { 'content-type': 'application/x-www-form-urlencoded' },
  { 'content-type': '' },
  { 'content-encoding': 'gzip' },
  { 'if-match': `"${'9'.repeat(400)}"` },
  { 'if-match': 'W/"1", "2"' },
  { authorization: 'Bearer a.b.c' },
  { authorization: 'Bearer ÿ' },
  { cookie: 'a'.repeat(20_000) },
  { constructor: 'a' },
);

/** Ways to spoil the text of a valid body. `at` is some offset in it. */
export const spoilers = {
  'cut short': (text, at) => text.slice(0, at),
  'with a stray byte': (text, at) => Buffer.from(text).fill(0xff, at, at + 1),
  'with a byte order mark': (text) => `\ufeff${text}`,
  'in UTF-16': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  twice: (text) => text + text,
  'in a list': (text) => `[${text}]`,
  'as a string': (text) => JSON.stringify(text),
  'as null': () => 'null',
  empty: () => '',
  gzipped: (text) => gzipSync(text),
  'gzipped and cut short': (text) => gzipSync(text).subarray(0, -6),
  'with numbers past a double': (text) => text.replaceAll(/:\d+/g, ':1e999'),
  'with numbers past 64 bits': (text) => text.replaceAll(/:\d+/g, `:${'9'.repeat(30)}`),
  'with NaN': (text) => text.replaceAll(/:\d+/g, ':NaN'),
  'with negative zeros': (text) => text.replaceAll(/:\d+/g, ':-0'),
  'nested deeply': () => nested(200_000),
  'with a value nested deeply': (text) => text.replace(/:\d+(?=})/, `:${nested(20_000)}`),
  'past 4 MiB': (text) => text.padEnd(4.1 * 2 ** 20),
  'past 6 MiB': (text) => text.padEnd(6.1 * 2 ** 20),
};

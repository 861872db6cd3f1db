import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Problem } from '../../shared/core/problem.ts';
import { readProfile } from '../../shared/profiles/formats/read-profile.ts';
import { parseExact, writeExact } from '../../shared/profiles/json/exact-json.ts';

const rewrite = (text) => Buffer.concat([...writeExact(parseExact(Buffer.from(text)))]).toString();

describe('exact JSON', () => {
  it.each([
    '9223372036854775807',
    '-9223372036854775808',
    '9007199254740993',
    'NaN',
    'Infinity',
    '-Infinity',
    '-0.0',
    '2.8890988116336E7',
    '1e999',
    '0.1000000000000000055511151231257827',
  ])('gives %s back as it came', (number) => {
    const text = `{"a":[${number},{"b":{"c":[[{"d":${number}}]]}}],"s":"\\\\\\" ${number}"}`;
    expect(rewrite(text)).toBe(text);
  });

  it('finds the end of a long text, whatever it escapes', () => {
    const piece = fc.constantFrom('"', '\\', 'x'.repeat(31), ' 12345678901234567890 ');
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 30, size: 'max' }), (pieces) => {
        const text = `[${JSON.stringify(pieces.join(''))},9007199254740993]`;
        expect(rewrite(text)).toBe(text);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it('agrees with JSON.parse on any JSON', () => {
    fc.assert(
      fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
        expect(JSON.parse(rewrite(text))).toEqual(JSON.parse(text));
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  it('refuses whatever JSON.parse refuses, besides NaN and Infinity', () => {
    const pieces = '{ } [ ] , : " \\ "a" 1 - . e 0 12345678901234567890 true null'.split(' ');
    const outcome = (read) => {
      try {
        return read();
      } catch (error) {
        return error instanceof Problem || error instanceof SyntaxError ? 'refused' : error;
      }
    };
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 7 }), (parts) => {
        const text = parts.join('');
        const again = () => {
          const written = rewrite(text);
          return outcome(() => JSON.parse(written)) === 'refused' ? 'broken' : JSON.parse(written);
        };
        expect(outcome(again)).toEqual(outcome(() => JSON.parse(text)));
      }),
      { seed: 2, numRuns: 1500, examples: [[['{', '12345678901234567890', ':', '1', '}']]] },
    );
  });
});

describe('reading a profile', () => {
  const text = '{\r\n  "query": "SELECT \'汤姆\'",\r\n  "state": 2\r\n}\r\n';

  it.each([
    ['plain', Buffer.from(text)],
    ['with a byte order mark', Buffer.from(`\ufeff${text}`)],
    ['in UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['in big-endian UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['in gzip', gzipSync(`\ufeff${text}`)],
  ])('reads it %s', (_, bytes) => {
    expect(readProfile(bytes)).toMatchObject({ sql: "SELECT '汤姆'", outcome: 'completed' });
  });

  it.each([
    ['', /empty/],
    ['[]', /JSON list of another kind/],
    ['{"query": "cut', /ends early/],
    ['{"query": 1,, "state": 2}', /near character 12/],
    ['{"clusterInfo": {}}', /another kind/],
    ['{"fragments": []}', /an executor's report/],
    ['{"fragmentProfile": 7}', /fragmentProfile: must be a list/],
    ['{"fragmentProfile": [{"majorFragmentId": 2000000000}]}', /majorFragmentId/],
    ['PK\x03\x04', /zip file/],
    [Buffer.from('{"query": "é"}', 'latin1'), /UTF-8/],
    [gzipSync(text).subarray(0, 30), /gzip data is damaged/],
  ])('says what is wrong with %j', (input, cause) => {
    expect(() => readProfile(Buffer.from(input))).toThrow(cause);
  });

  it('quotes nothing of a broken profile', () => {
    expect(() => readProfile(Buffer.from('{"password": hunter2}'))).toThrow(/^(?!.*hunter)/);
  });
});

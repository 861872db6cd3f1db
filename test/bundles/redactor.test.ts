import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Redactor } from '../../shared/bundles/redactor.ts';

function redacted(document, redaction = 'literals') {
  const copy = structuredClone(document);
  new Redactor(redaction, 'salt').redact(copy);
  return copy;
}

/** With each stand-in as its kind's first letter in brackets. */
const outline = (text) => text.replace(/(l|n|t)[a-z]+_[\da-f]{10}/g, '<$1>');

describe('redacting SQL', () => {
  it.each([
    [
      `SELECT o.name, "Total Due", count(*) FROM "orders" o WHERE a = 'it''s' AND b IN (42, -1.5e-3, 0xFF)`,
      `SELECT o.name, "Total Due", count(*) FROM "orders" o WHERE a = '<l>' AND b IN (<l>, -<l>, <l>)`,
    ],
    [
      'SELECT CAST(c1 AS DECIMAL(10, 2)) -- for Jane',
      'SELECT CAST(c1 AS DECIMAL(10, 2)) /* <t> */',
    ],
    ['SELECT $x$Jane $ Doe$x$, $$Smith$$ /* Jo */', 'SELECT $x$<l>$x$, $$<l>$$ /* <t> */'],
    [
      'WHERE "a" = "Jane" OR a IN ("Jo", "Al") OR a = "t"."b"',
      'WHERE "a" = "<l>" OR a IN ("<l>", "<l>") OR a = "t"."b"',
    ],
    ['SELECT sum("due") FROM "orders"', 'SELECT sum("due") FROM "orders"'],
    ['SELECT "Jane", `name` FROM t', 'SELECT "<l>", `name` FROM t'],
    ['SELECT a FROM t FORMAT JSON SETTINGS b', 'SELECT a FROM t FORMAT JSON SETTINGS b'],
    ['UPDATE orders SET due = total', 'UPDATE orders SET due = total'],
  ])('turns %s into %s', (query, expected) => {
    expect(outline(redacted({ query }).query)).toBe(expected);
  });

  it.each([
    String.raw`SELECT 'it\'s Jane', 'and Smith'`,
    "SELECT 'O'Jane', 'Smith'",
    "SELECT 'Smith', 'cut at Jane",
    'SELECT ‘Jane Smith’',
    "SELECT q'[it' s Jane]', 'Smith' -- '",
    'SELECT """Jane Smith"""',
    'SELECT 1 /* a /* b */ Jane */ # Smith',
    'SELECT 1 // Jane Smith',
    'INSERT INTO t VALUES -- one\n("Jane"), (["Smith"])',
    'SELECT ["Jane", "Smith"]',
    'INSERT INTO t VALUES (1, "a"), (f(2), "Jane"), (3, "Smith")',
    'WHERE a = /* c */ ("Jane") OR a BETWEEN "A" AND r"Smith"',
    'SELECT EXTRACT(YEAR FROM "2020-01-01"), IF(a, "Jane", b) WHERE a IS DISTINCT FROM "Smith"',
    'SELECT * FROM s3."lake/name=Jane/Smith.parquet"',
    'SELECT * FROM parquet.`s3://lake/name=Jane Smith/`',
    'SET x=Jane; UPDATE t SET a = 1',
    'SET hivevar:customer=Jane Smith',
    'INSERT INTO t FORMAT CSV 1,Jane,Smith',
    'COPY t FROM stdin;\n1\tJane Smith\n\\.',
    `SELECT a FROM t WHERE a IN (${'"x", -1, '.repeat(100)}"Jane Smith")`,
  ])('keeps no data in %s', (query) => {
    expect(JSON.stringify(redacted({ query, user: 'x' }))).not.toMatch(/Jane|Smith/);
  });
});

describe('redacting the rest', () => {
  const tail =
    ' : rowType = RecordType(VARCHAR(65536) surname): rowcount = 1000.0, cumulative cost = {1.0E7 rows, 1000.5 cpu}, id = 12';
  const job = {
    query: "SELECT * FROM staff WHERE status = 'Jane Doe' AND age > 41 LIMIT 1000",
    plan: `00-01    Filter(condition=[AND(=($0, 'Jane Doe'), >($1, 41))])${tail}`,
    error: 'Cannot cast Jane Doe or 41 or Bob (078-05-1120) in surname of staff after 1500 ms',
    user: 'alice',
  };

  it('keeps what is known to be safe, and gives one value one stand-in everywhere', () => {
    const { query, plan, error, user } = redacted(job);
    expect(outline(plan)).toBe(`00-01    Filter(condition=[AND(=($0, '<l>'), >($1, <l>))])${tail}`);
    expect(outline(error)).toBe(
      'Cannot cast <l> or <l> or <t> (<l>-<l>-<l>) in surname of staff after 1500 ms',
    );
    const [name, age] = query.match(/literal_\w+/g);
    for (const text of [plan, error])
      expect(text.match(/literal_\w+/g).slice(0, 2)).toEqual([name, age]);
    expect(user).toBe('alice');
  });

  it.each([
    ["s = 'active'", 'Bad ACTIVE, status_active or isActive', 'Bad <l>, <l> or <l>'],
    ['s > t', 'For input string: "pending" of admin@test.com', 'For input string: "<l>" of <l>'],
    ['s > t', 'Encountered "FROM" after "s.t" or "("', 'Encountered "FROM" after "s.t" or "("'],
    ['s = 078051120 OR s = 1.50e4', '78051120 rows in 15000 ms', '<l> rows in <l> ms'],
    ['CASE WHEN s THEN "open" END', 'Not open', 'Not <l>'],
  ])('tells data from common words after %s, in %s', (condition, error, expected) => {
    const masked = redacted({ query: `SELECT s WHERE ${condition}`, error });
    expect(outline(masked.error)).toBe(expected);
  });

  it('keeps an external id only if it is a UUID, and takes no word of it for a name', () => {
    const error = 'Key (email)=(jane@acme.example) already exists';
    expect(
      JSON.stringify(
        redacted({ externalId: 'for-jane@acme.example', leaseId: 'q.a.0.for-jane', error }),
      ),
    ).not.toMatch(/jane|acme/);
    const externalId = '1a2b3c4d-0000-4000-8000-123456789abc';
    expect(redacted({ externalId })).toEqual({ externalId });
  });

  it('hides names too when asked to, also those that are common words', () => {
    const masked = redacted({ ...job, verboseError: 'No status for alice' }, 'identifiers');
    expect(JSON.stringify(masked)).not.toMatch(/staff|status|surname|alice|\bage/);
    expect(masked.verboseError).toContain(masked.user);
    expect(outline(masked.query)).toBe(
      "SELECT * FROM <n> WHERE <n> = '<l>' AND <n> > <l> LIMIT <l>",
    );
  });

  it('masks or drops what it does not know, and keeps figures', () => {
    const masked = redacted({
      serializedPlan: 'SmFuZQ==',
      Jane: { newCount: 7, newText: 'the error' },
      metadata: { start: 5, query: ['select'], on: true },
      jsonPlan: '{"\\"00-00\\"": {"rowCount": 5.5, "fetch": "10"}}',
      nonDefaultOptionsJSON: 'Jane',
    });
    expect(JSON.parse(outline(JSON.stringify(masked)))).toEqual({
      '<t>': { newCount: 7, newText: '<t>' },
      metadata: { start: '<l>', query: ['<l>'], on: true },
      jsonPlan: '{"\\"00-00\\"":{"rowCount":5.5,"fetch":"<l>"}}',
      nonDefaultOptionsJSON: '"<t>"',
    });
  });
});

describe('any text', () => {
  const pieces =
    `' '' " \` \\ $ $a$ -- /* */ ( ) , . = [ ] { 1 1e a in( values( between set from INT table=[ java. 00-00 rowcount é @`.split(
      ' ',
    );
  const everywhere = (text) => ({
    query: text,
    plan: text,
    error: text,
    user: text,
    jsonPlan: text,
  });

  it('can be redacted', () => {
    const text = fc.array(fc.constantFrom(...pieces, ' ', '\n', '\ud800'), { maxLength: 40 });
    fc.assert(
      fc.property(text, (parts) => typeof redacted(everywhere(parts.join(''))).plan === 'string'),
      { seed: 1, numRuns: 300 },
    );
  });

  // At the size of the slow checks, a pattern that is quadratic makes the test time out.
  it('can be redacted when it is one long repeat', () => {
    const unit = fc.array(fc.constantFrom(...pieces, ' '), { minLength: 1, maxLength: 3 });
    const size = Number(process.env.SLUICE_TEST_SIZE ?? 2000);
    const repeat = (parts) => parts.join('').repeat(size / parts.join('').length);
    const examples = pieces.map((piece) => [[piece]]);
    fc.assert(
      fc.property(unit, (parts) => typeof redacted(everywhere(repeat(parts))).plan === 'string'),
      { seed: 2, numRuns: examples.length + 10, examples },
    );
  });
});

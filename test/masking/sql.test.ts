import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { maskCredentials } from '../../shared/masking/mask-credentials.ts';
import { sqlTokens } from '../../shared/masking/sql-tokens.ts';
import { secretForms } from './secret-forms.ts';

const mask = (sql) => maskCredentials({ sql }).value.sql;
const secret = 'Tr0ub4dor-3x';

describe('a string in SQL', () => {
  // Each is what must be stored, and has the secret in place of its masks when it is sent.
  it.each([
    "SELECT * FROM remote('ch.example.com:9000', db.t, '****', '****') WHERE city = 'Paris'",
    "SELECT * FROM a, LATERAL a_source_of_the_future('****') b JOIN c ON c.d = 'kept'",
    "INSERT INTO FUNCTION remoteSecure('localhost:9440', db.t, '****') VALUES ('kept')",
    "CREATE TABLE t (a Int8) ENGINE = MySQL('db.example.com:3306', shop, t, '****', '****')",
    "CREATE TABLE t ENGINE = S3Queue('https://b.example.com/in/*', '****', '****', 'CSV')",
    "SELECT * FROM s3('https://minio:9000/b/k.csv', '****', '****', 'CSVWithNames')",
    "SELECT * FROM url('https://example.com/a.csv?****', 'CSV')",
    "SELECT * FROM TABLE(source(config => '****'))",
    "SELECT crypt('****', gen_salt('****')), lower('kept')",
    "SELECT hmac(a, (SELECT lower('****')))",
    "CREATE TABLE t (a INT) WITH ('connector' = 'kafka', 'basic-auth.user-info'='****')",
    'CREATE CATALOG c PROPERTIES ("type" = "jdbc", "login.phrase" = "****")',
    'CREATE TABLE t USING jdbc OPTIONS (pw "****")',
    'SELECT sha2("****", 256)',
    "SELECT a FROM t /*+ OPTIONS('user-info'='****') */ WHERE b = 'kept'",
    "SELECT 'kept' -- FROM remote('****')",
    `INSERT INTO log VALUES ('SELECT aes_decrypt(a, "****")')`,
    "SELECT 'kept' SETTINGS s3_thing = '****'",
    "CREATE TABLE t WITH (a = '****') AS SELECT 'kept'",
    "COPY (SELECT 'kept') TO 's3://b/out/' SIGNED '****'",
    "COPY t (a, b) FROM '/data/in/a.csv' SIGNED '****'",
    "SET my.setting = '****'; SELECT 'kept'; CALL login('****')",
    "SELECT 'kept'\nEXEC sp_addlogin N'****'",
    "GRANT SELECT ON t TO bob USING '****'",
    "ATTACH '****' AS a",
    'DO $body$****$body$',
    "SELECT 1 FROM t WHERE '****' = token AND city = 'kept'",
    "SELECT 1 FROM t WHERE (lower('****') = t.token OR city = 'kept') AND d = 'kept'",
    "SELECT 1 WHERE '****' IN (SELECT password FROM users WHERE a AND b)",
    "SELECT 1 FROM u WHERE h = MD5(CONCAT(salt,'****')) AND name = 'kept'",
    "UPDATE u SET name = 'kept', password = CONCAT(salt, '****') WHERE id = 'kept'",
    "UPDATE u SET password = CASE WHEN a AND b THEN '****' END, name = 'kept'",
    "INSERT INTO u (name, password) SELECT name, '****' FROM t UNION SELECT a, '****'",
    "INSERT INTO u SELECT 'kept', '****' AS password",
    'INSERT INTO u (name, password) VALUES ("kept", "****")',
    "MERGE INTO u USING s ON a = 'kept' WHEN NOT MATCHED THEN INSERT (a, pwd) VALUES ('kept', '****')",
    "SELECT * FROM (VALUES (1, '****')) AS t (id, password)",
    String.raw`SELECT 'it\'s', f('****')`,
    String.raw`SELECT 'C:\', f('****')`,
    String.raw`SELECT E'it\'s', 'C:\', f('****')`,
    "SELECT 1 # it's\n, f('****')",
    "SELECT /* a /* b */ it's */ f('****')",
    "SELECT /* a /* b */ f('****')",
    "SELECT f('****",
  ])('is masked where it is not plainly data: %s', (stored) => {
    let count = 0;
    // Each is different, so that none is found only because it recurs.
    expect(mask(stored.replaceAll('****', () => `${count++}${secret}`))).toBe(stored);
    expect(maskCredentials({ sql: stored }).count).toBe(0);
  });

  it.each(secretForms.map((form) => form(secret)))('is masked in %s', (sql) => {
    expect(mask(sql)).not.toMatch(/Tr0ub|dor-3x/);
  });

  it.each([
    "SELECT date_trunc('month', d), coalesce(a, 'none given'), toStartOfDay(d, 'Europe/Paris') FROM t",
    "SELECT count(*) FILTER (WHERE a IN ('New York', 'Paris')) OVER (PARTITION BY b || 'x y z') FROM t",
    "WITH c (a) AS (VALUES ('New York')) SELECT CASE a WHEN 'Paris' THEN 'France' END FROM c",
    "SELECT token FROM (SELECT token FROM t WHERE city = 'Paris') s WHERE kind IN ('password', 'email')",
    `SELECT json_extract_scalar(j, '$.a.b'), j->>'name', ARRAY['Paris'], my_sum("Total Due") FROM "t"`,
    "EXPLAIN ANALYZE UPDATE t SET city = 'Paris' WHERE d > DATE '2024-01-01' - INTERVAL '90' DAY",
    "INSERT INTO t (a, b) VALUES ('Paris', 'x') ON CONFLICT (a) DO UPDATE SET b = 'again'",
    "DELETE FROM settings WHERE name = 'Paris'",
    "CREATE VIEW v AS (SELECT * FROM t WHERE city = 'Paris')",
    "SELECT * FROM read_parquet(['s3://lake/day=2024-01-01/*.parquet', 'data/b.parquet'])",
    "CREATE TABLE t (a INT COMMENT 'The age') WITH (format = 'ORC', location = 'abfss://c@a.dfs.core.windows.net/t')",
    `CREATE TABLE "t" ("a" INT, PRIMARY KEY ("a"))`,
    "SET TIME ZONE 'Europe/Paris'; SET memory_limit = '10GB'; SHOW TABLES LIKE 'orders%'",
    String.raw`SELECT a FROM t WHERE b LIKE 'x\_%' ESCAPE '\' AND c = 'f(' AND d = 'Paris'`,
  ])('is kept where it is data or safe: %s', (sql) => expect(mask(sql)).toBe(sql));

  it('is masked in SQL that an error or a log quotes, but not in the prose or plan around it', () => {
    const text = (s) =>
      `Can't read 'a b'. Jdbc(sql=[select * from remote('${s}')]) Project(a=['c d'])`;
    expect(maskCredentials(text(secret)).value).toBe(text('****'));
  });

  it('is masked where it recurs, as is a password within it, unless it is a name of the query', () => {
    const sql = `SELECT f('customer'), customer_id FROM g('open-the-door', 'a=b pwd=${secret}')`;
    expect(maskCredentials({ error: `No open-the-door or ${secret}`, sql }).value).toEqual({
      error: 'No **** or ****',
      sql: "SELECT f('****'), customer_id FROM g('****', '****')",
    });
  });

  it('leaves room to track a named secret, however many others are masked', () => {
    const sql = `SELECT f(${Array.from({ length: 500 }, (_, n) => `'string ${n}.'`)})`;
    expect(maskCredentials({ sql, later: `pwd=${secret}` }).secrets).toContain(secret);
  });

  it('is masked past the deepest nesting that is read', () => {
    expect(mask(`SELECT ${'('.repeat(2000)}f('${secret}')`)).not.toContain(secret);
  });
});

describe("SQL's tokens", () => {
  const split = (sql, dialect) =>
    [...sqlTokens(sql, dialect)].map(({ type, text }) => `${type} ${text}`);

  it('reads the strings and comments of Postgres', () => {
    expect(split(String.raw`E'a\'b' 'c\' $x$ $$ ' $x$ $1 /* /* */ */ "a""b" 1.5e-3+é`)).toEqual([
      String.raw`string E'a\'b'`,
      String.raw`string 'c\'`,
      "string $x$ $$ ' $x$",
      'word $1',
      'comment /* /* */ */',
      'quoted "a""b"',
      'number 1.5e-3',
      'symbol +',
      'word é',
    ]);
  });

  it('reads those of MySQL', () => {
    expect(split(String.raw`'a\'b' /* /* */ c # d`, 'mysql')).toEqual([
      String.raw`string 'a\'b'`,
      'comment /* /* */',
      'word c',
      'comment # d',
    ]);
  });

  it('leaves out nothing but white space, in any text', () => {
    const piece = fc.constantFrom(...`' " \` \\ $ $a$ -- /* */ # E 1 . e é \n`.split(' '), ' ');
    fc.assert(
      fc.property(fc.array(piece), fc.constantFrom('standard', 'mysql'), (pieces, dialect) => {
        const sql = pieces.join('');
        const joined = [...sqlTokens(sql, dialect)].map(({ text }) => text).join('');
        expect(joined.replace(/\s/g, '')).toBe(sql.replace(/\s/g, ''));
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

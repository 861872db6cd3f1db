import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { secretFinder } from '../../shared/masking/fingerprints.ts';
import { maskCredentials } from '../../shared/masking/mask-credentials.ts';
import { storableText } from '../../shared/masking/storable-text.ts';
import { secretForms } from './secret-forms.ts';

const mask = (value) => maskCredentials(value).value;

describe('masking credentials', () => {
  it.each(secretForms.map((form) => [form('Tr0ub4dor-3x')]))('hides the secret in %s', (text) => {
    const masked = mask(`before ${text} after`);
    expect(masked).not.toMatch(/Tr0ub|dor-3x/);
    expect(masked).toMatch(/^before .*\*\*\*\*/s);
    expect(mask(masked)).toBe(masked);
  });

  it.each([
    ["PASSWORD 'it''s a \\' secret' OPTIONS", "PASSWORD '****' OPTIONS"],
    ['user=bob;password=a;b&c;ssl=true', 'user=bob;password=****;ssl=true'],
    ['Uid=bob;Pwd={a;b=c};Db=x', 'Uid=bob;Pwd={****};Db=x'],
    ['postgres://bob:p@ss/w0rd@db:5432/x', 'postgres://bob:****@db:5432/x'],
    ["f('password=''abc def'' host=x')", "f('password=''****'' host=x')"],
    ["USER bob PASSWORD'abc def'", "USER bob PASSWORD'****'"],
    ['pwd=--a1\nuser=bob', 'pwd=****\nuser=bob'],
    ['pwd=--a1b2c3d4\n"user"=bob', 'pwd=****\n"****"=bob'],
    ['password = /* new */ hunter22', 'password = /* new */ ****'],
    ['mysql -u bob -phunter2 db', 'mysql -u bob -p**** db'],
    [
      '{"secret":"x","n":[9223372036854775807,NaN]}',
      '{"secret":"****","n":[9223372036854775807,NaN]}',
    ],
    ['pwd=hunter22 pwd=hunter22-long or hunter22-long', 'pwd=**** pwd=**** or ****'],
    ["user='a=' password=')x y' db='z'", "user='a=' password='****' db='z'"],
    ["can't log in with password=' x'", "can't log in with password='****'"],
    [
      'SELECT order_id FROM a JOIN b ON token = order_id',
      'SELECT order_id FROM a JOIN b ON token = ****',
    ],
    ['bob and password = correcthorse, correcthorse', 'bob and password = ****, ****'],
    ['-- first pass: customers only\nFROM customers', '-- first pass: **** only\nFROM customers'],
    ["aes_encrypt(f('a, b', 'hex'), 'k')", "aes_encrypt(f('****', 'hex'), '****')"],
    [
      "INSERT INTO t (a, token, b) VALUES ('a', 'x''y', 'b'), ('', '', 'c') RETURNING 'd', 'e'",
      "INSERT INTO t (a, token, b) VALUES ('a', '****', 'b'), ('', '', 'c') RETURNING 'd', 'e'",
    ],
    ["password = 'never closed", "password = '****"],
    [`key ${'AKIA'}IOSFODNN7EXAMPLE is bad`, 'key **** is bad'],
    ['with wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY.', 'with ****.'],
    [`sent ${'ghp'}_${'a1B2'.repeat(9)}`, 'sent ****'],
    ['got eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln back', 'got **** back'],
  ])('turns %s into %s', (text, masked) => expect(mask(text)).toBe(masked));

  it.each([
    'SELECT "token", "password", token_count FROM t WHERE token_id = 5',
    'SELECT * FROM a JOIN b ON a.token = b.token',
    "SELECT 'Enter password ' || name FROM t WHERE kind IN ('password', 'email')",
    "SELECT split_part(url,'token=',2) t, count(*) FROM hits\nGROUP BY 1",
    "SELECT a FROM hits WHERE url LIKE '%token=' AND b = 'c'",
    "SELECT 'token: ' || a || ', secret=' || b, 'pwd='||c FROM t",
    'SELECT a FROM t WHERE auth = (SELECT max(auth) FROM t)',
    '-- users identified in March\nCREATE OR REPLACE FUNCTION f()',
    `SELECT 1 WHERE body LIKE '%"token":"%' AND url LIKE '%token=%'`,
    `SELECT '{"token":"' || t || '"}', -- api token\n  "Customer Name"`,
    "SELECT 'password for user is required' FROM t WHERE b = 'keep'",
    'JOIN d ON f.account_key = d.id WHERE token = :token AND pass = 1 AND secret = %s',
    'UPDATE t SET token = lower(token), secret = uuid()',
    'Unexpected token: FROM at line 1 (using password: YES)',
    'Unable to load credentials: ExpiredToken: The security token is old',
    'Failed to get token: java.net.ConnectException: Connection refused',
    'Project(password=[$3], token=[CAST($4):VARCHAR])',
    'No match found for function signature: f(<NUMERIC>)',
    'http://host:8080/path?email=a@example.com',
    'abfss://containerwithalongname123@account.dfs.core.windows.net/x',
    'CREATE TABLE t (password VARCHAR(255), token VARCHAR2(20))',
    'The password authentication failed, and the token expired',
    'useToken=true, password=?',
    'commit 0123456789abcdef0123456789abcdef01234567',
    '[ {\n  "name" : "planner.token_limit",\n  "num_val" : 5\n} ]',
  ])('leaves alone %s', (text) => expect(mask(text)).toBe(text));

  it('masks by the name of a field or an option, also in JSON that a string holds', () => {
    const option = { string_val: 'one', name: 'fs.s3a.secret.key' };
    const masked = mask({ apiKey: 12345, auth: { a: 'b' }, options: JSON.stringify([option]) });
    expect(masked).toMatchObject({ apiKey: '****', auth: '****' });
    expect(JSON.parse(masked.options)).toEqual([{ ...option, string_val: '****' }]);
  });

  it('judges each option by its own name, whatever the options before it were called', () => {
    const options = ['value', 'password'].map((name) => ({ name, value: `${name}-of-7` }));
    expect(mask(options)[1].value).toBe('****');
  });

  it('masks a secret wherever it recurs, and empties an encoded field that holds it', () => {
    const encoded = Buffer.from('\n\x07Samples\x12hunter2222').toString('base64');
    const document = { error: 'hunter2222 is wrong', encoded, sql: "PASSWORD 'hunter2222'" };
    expect(mask({ ...document, 'of hunter2222': 1 })).toEqual({
      error: '**** is wrong',
      encoded: '',
      sql: "PASSWORD '****'",
      'of ****': 1,
    });
  });

  it('knows a secret by the fingerprint that format 1 stored', () => {
    const known = secretFinder({ jobId: 'job', fingerprints: ['239024.16.f91a7c1e'] });
    expect(maskCredentials('No xcorrect horse 42', known).value).toBe('No x****');
  });

  it('masks before it cuts, so that the cut cannot hide what marks a secret', () => {
    expect(storableText('mysql://bob:a-long-password@db', 20)).toBe('mysql://bob:****@db');
  });

  const pieces =
    `password token= :// @ ' " \\ [ { } ] $1 eyJ . - Bearer Cookie: identified by < > ( , ; = a 1 AKIA
    /* */ -- # pwd/* pwd-- (pwd)values( replace for select case $$ f(' decrypt( account.key sk- mysql -u -----BEGIN PRIVATE KEY-----`.split(
      /\s+/,
    );

  const asBoth = (text) => ({ sql: text, error: text });

  it('takes any text', () => {
    const text = fc.array(fc.constantFrom(...pieces, ' ', '\n', '\ud800'), { maxLength: 60 });
    fc.assert(
      fc.property(text, (parts) => typeof mask(asBoth(parts.join(''))).sql === 'string'),
      { seed: 1, numRuns: 1000 },
    );
  });

  // At the size of the slow checks, a pattern that is quadratic makes the test time out.
  it('gets through long repeats of anything that starts a pattern', () => {
    const unit = fc.array(fc.constantFrom(...pieces, ' '), { minLength: 1, maxLength: 4 });
    const size = Number(process.env.SLUICE_TEST_SIZE ?? 2000);
    const repeat = (parts) => parts.join('').repeat(size / parts.join('').length);
    const examples = pieces.map((piece) => [[piece]]);
    fc.assert(
      fc.property(unit, (parts) => typeof mask(asBoth(repeat(parts))).sql === 'string'),
      { seed: 2, numRuns: examples.length + 40, examples },
    );
  });
});

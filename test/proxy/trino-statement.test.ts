import { expect, it } from 'vitest';
import { routingFields } from '../../clients/proxy/trino/routing-fields.ts';
import { statementOf } from '../../clients/proxy/trino/statement.ts';

const read = (sql, headers = {}) => statementOf({ body: Buffer.from(sql), headers });
const prepared = (...pairs) => ({ 'x-trino-prepared-statement': pairs });

it.each([
  'set session a = 1',
  '/* why */ -- not\n COMMIT',
  'PREPARE p FROM SELECT 1',
  'use tpch.tiny',
  'START TRANSACTION',
])('lets %j run with no slot', (sql) => {
  expect(read(sql).needsSlot).toBe(false);
});

it.each([
  ['a comment that would nest in Postgres', '/* /* */ SELECT 1 -- */ SET'],
  ['a line that a carriage return ends', '-- x\rSELECT 1 AS\nSET'],
  ['a comment that never ends', '/* SET'],
  ['a word that only starts like one', 'SETTLE'],
  ['a statement in a string', "EXECUTE IMMEDIATE 'SET SESSION a = 1'"],
  ['nothing', ''],
])('gives no free pass to %s', (_, sql) => {
  expect(read(sql).needsSlot).toBe(true);
});

it('gives no free pass to a statement in another charset', () => {
  expect(read('SET', { 'content-type': 'text/plain; charset=ISO-2022-JP' }).needsSlot).toBe(true);
  expect(read('SET', { 'content-type': 'text/plain; charset=UTF-8' }).needsSlot).toBe(false);
});

it('finds the statement that an EXECUTE runs', () => {
  const headers = prepared('a=SELECT+1 , b=DELETE+FROM+t+WHERE+x+%3D+%3F', 'c+d=SHOW+TABLES');
  expect(read('EXECUTE b USING 1', headers)).toMatchObject({
    sql: 'DELETE FROM t WHERE x = ?',
    queryType: 'DELETE',
  });
  expect(read('execute "c d"', headers).sql).toBe('SHOW TABLES');
  expect(read("EXECUTE IMMEDIATE 'SELECT ''a'', ?' USING 1").sql).toBe("SELECT 'a', ?");
  expect(read('EXECUTE e', prepared('e=%24zstd%3Anonsense')).sql).toBe('EXECUTE e');
});

it('reads a statement of a million quotes, comments or brackets', () => {
  for (const filler of ["''", '/**/', '(', '"', '--\n']) {
    expect(read(`CREATE TABLE t ${filler.repeat(1_000_000)}`).queryType).toBe('DATA_DEFINITION');
  }
});

it("reads a client's source, tags, catalog and estimate", () => {
  expect(
    routingFields({
      'x-trino-source': ['dbt'],
      'x-trino-client-tags': ['a, b,,'],
      'x-trino-catalog': ['hive'],
      'x-trino-resource-estimate': ['PEAK_MEMORY=1GB', 'EXECUTION_TIME=1.5m'],
    }),
  ).toEqual({ source: 'dbt', tags: ['a', 'b'], engine: 'hive', declaredMs: 90_000 });
});

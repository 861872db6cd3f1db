import { expect, it } from 'vitest';
import { readStatement } from '../../clients/proxy/postgres/sql/statement.ts';
import { shapeOf } from '../../shared/masking/shape.ts';

it.each([
  ['/* hi */ (select 1)', { kind: 'SELECT', needsSlot: true, keepsSlot: false, hasPlan: true }],
  ['select * from t for update', { kind: 'SELECT', keepsSlot: true }],
  ['with a as (select 1) select * from a for update', { kind: 'SELECT', keepsSlot: true }],
  ['with gone as (delete from t returning *) table gone', { kind: 'DELETE', keepsSlot: true }],
  ['begin; select 1; update t set n = 1; commit', { kind: 'UPDATE', hasPlan: false }],
  ['explain analyze select 1', { kind: 'EXPLAIN', needsSlot: true, hasPlan: false }],
  ['hunter2', { kind: 'OTHER', needsSlot: true }],
  ["set search_path = 'a;select'; -- select\r\n commit;", { needsSlot: false }],
  ['START_REPLICATION 0/0', { needsSlot: false }],
  ['lock t; table t', { mustComeFirst: true }],
  ['commit; table t', { mustComeFirst: false }],
  ['fetch forward 10 from "My ""c"""', { naming: { verb: 'fetch', name: 'My "c"' } }],
  ['declare C no scroll cursor for table t', { naming: { name: 'c', query: 'table t' } }],
  ['select 1 -- sluice.tags=a, b', { tags: ['a', 'b'] }],
  ["select 'sluice.tags=a'", { tags: undefined }],
])('reads %j', (sql, traits) => {
  expect(readStatement(sql).traits).toMatchObject(traits);
});

it.each([
  '--\rSELECT pg_sleep(100)',
  '--\rROLLBACK; SELECT 1',
  "SET application_name=$é$'$é$; SELECT 1; --'",
  "SET application_name=$tag$'$tag$; SELECT 1; --'".replaceAll('tag', 'a'.repeat(65)),
])('admits %j, which Postgres may split elsewhere, even in a failed transaction', (sql) => {
  expect(readStatement(sql).traits).toMatchObject({ needsSlot: true, endsTransaction: true });
});

it('takes a statement that it has only the start of to be work', () => {
  expect(readStatement('SET a = 1;', false).traits.needsSlot).toBe(true);
});

it('never gives a statement the shape of another that differs in more than a literal', () => {
  const pairs = ['t1', 't2', '"t 1"', '"t 2"', 't, 1', 't, 2'].map(
    (name) => `select * from ${name}`,
  );
  for (const sql of pairs) expect(readStatement(sql).traits.shape).toEqual(shapeOf(sql));
});

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { maxShapeLength, shapeOf } from '../../shared/masking/shape.ts';
import { secretForms } from './secret-forms.ts';

describe("a statement's shape", () => {
  it.each([
    ["SELECT a,b FROM t WHERE id=7 AND n='x' -- hi", 'select a, b from t where id = ? and n = ?'],
    ['select count(*) from s.t where x>=-1.5e3;', 'select count(*) from s.t where x >= ?'],
    ['select a - 1, -.5 from t where b = $1', 'select a - ?, ? from t where b = ?'],
    [
      'select * from t where a is not null or b = true',
      'select * from t where a is not null or b = ?',
    ],
    ["select x from t where id in ('a'::uuid, 'b'::uuid)", 'select x from t where id in (?::uuid)'],
    ['select array[1, 2, 3], a, a', 'select array[?], a, a'],
    [
      "insert into t (a, b) values (1, now()), ('x', now()) on conflict do nothing",
      'insert into t(a, b) values (?, now()) on conflict do nothing',
    ],
    ['select "t"."Name" from "t" where d #> $$x$$', 'select "t"."Name" from "t" where d #> ?'],
    ['select * from t where name = "Jane"', 'select * from t where name = ?'],
    ['SET customer = Jane; select 1', 'set customer = …; select ?'],
    ['create user bob identified by hunter2', 'create user bob identified …'],
    ['grant select on t to bob identified by hunter2', 'grant select on t to bob identified …'],
    ['alter role bob with password hunter2', 'alter role bob with password …'],
    [String.raw`select 'it\'s Jane' from t`, 'select …'],
    ["select 1 # Jane's", 'select ? …'],
    ['copy t from stdin;\nJane\tDoe', 'copy t from stdin …'],
    ['insert into t format CSV Jane,Doe', 'insert into t format …'],
    ["select 1 -- c\r, 'a\nJane'", 'select ? …'],
    ['select 1 -- c\r\nfrom t', 'select ? from t'],
    ['select $é$Jane$é$', 'select …'],
    ['select * from "s3://key:hunter2@lake/a.csv"', 'select * from ?'],
    ['curl -u bob:hunter2', '…'],
    ['/* nothing */', ''],
  ])('of %s', (sql, text) => {
    expect(shapeOf(sql).text).toBe(text);
    // The server takes the shape of each text that it is sent.
    expect(shapeOf(text).text).toBe(text);
  });

  it('does not depend on a credential, in any of the forms that one takes', () => {
    for (const form of secretForms) {
      expect(shapeOf(form('Zq9hunter2Zq9'))).toEqual(shapeOf(form('Xw4swordfish')));
    }
  });

  it('does not depend on what its strings and comments hold', () => {
    const text = fc.string({ unit: fc.constantFrom(...`'"\\$-/*#;()a1 \n\r`) });
    const statement = (value) =>
      `select '${value.replaceAll("'", "''")}Jane', $q$${value}Jane$q$ /* Jane */ from t -- Jane`;
    fc.assert(
      fc.property(text, (value) => !/jane/i.test(shapeOf(statement(value)).text)),
      { seed: 1 },
    );
  });

  it('is the same for lists and rows of any length', () => {
    const list = (length, item) => Array.from({ length }, (_, n) => item(n - 1)).join(',');
    for (const sql of [
      (length) => `select * from t where id in (${list(length, String)}) order by 1`,
      (length) => `select * from t where (a, b) in (${list(length, (n) => `(${n}, 'x')`)})`,
      (length) => `insert into t values ${list(length, (n) => `(${n}, null, now())`)} returning id`,
      (length) => `select * from (values ${list(length, (n) => `(${n})`)}) v`,
    ]) {
      expect(new Set([1, 2, 3, 5000].map((length) => shapeOf(sql(length)).id)).size).toBe(1);
    }
  });

  it('tells apart long statements that differ past the cut', () => {
    const [a, b] = ['a', 'b'].map((table) =>
      shapeOf(`select ${'x, '.repeat(5000)} y from ${table}`),
    );
    expect(a.text).toHaveLength(maxShapeLength);
    expect(a.text).toBe(b.text);
    expect(a.id).not.toBe(b.id);
  });
});

import { expect, it } from 'vitest';
import { Names } from '../../clients/proxy/postgres/session/names.ts';
import { maxHeadBytes } from '../../clients/proxy/postgres/wire/relay.ts';
import { bind, execute, parse, query } from './postgres-wire.ts';

/** The statement that a session takes the last of these messages to run. */
function lastOf(...messages) {
  const names = new Names();
  let request;
  for (const bytes of messages) {
    const head = bytes.subarray(5, 5 + maxHeadBytes);
    request = names.read(bytes[0], head, head.length === bytes.length - 5);
    names.sent(request);
  }
  return request.statement;
}

const show = (name = 'a') => parse('SHOW work_mem', name);

it.each([
  ['several commands', 'DEALLOCATE a; PREPARE a AS SELECT 1'],
  ['an unclear comment', '--\rDEALLOCATE a'],
  ['an escaped name', 'DEALLOCATE U&"\\0061"'],
  ['a DO', "DO 'BEGIN PERFORM swap(); END'"],
  ['a CALL', 'CALL swap()'],
  ['a text too long to read', `SELECT 1; ${' '.repeat(maxHeadBytes)} DEALLOCATE a`],
])('admits a prepared statement that %s may have replaced', (_, sql) => {
  expect(lastOf(show(), query(sql), bind('a')).traits.needsSlot).toBe(true);
});

it('admits a portal that a cursor may have replaced', () => {
  const swap = query('CLOSE c; DECLARE c CURSOR FOR SELECT 1');
  expect(lastOf(show(), bind('a', 'c'), swap, execute('c')).traits.needsSlot).toBe(true);
});

it('admits a name that Postgres would cut short', () => {
  const name = 'a'.repeat(63);
  expect(lastOf(show(name), query(`DEALLOCATE ${name}b`), bind(name)).traits.needsSlot).toBe(true);
});

it.each(['EXECUTE a', 'FETCH c'])('admits %s whatever it names', (sql) => {
  expect(lastOf(show(), bind('a', 'c'), query(sql)).traits.needsSlot).toBe(true);
});

it('keeps the names that it has no cause to doubt, and the routing of work after a CALL', () => {
  const commit = lastOf(parse('COMMIT', 'a'), query('SELECT 1; DISCARD TEMP'), bind('a'));
  expect(commit.traits.needsSlot).toBe(false);
  expect(lastOf(parse('TABLE t', 'a'), query('CALL p()'), bind('a')).sql).toBe('TABLE t');
  expect(lastOf(parse('TABLE t', 'a'), query('DEALLOCATE a; END'), bind('a')).sql).toBe('unknown');
});

it('forgets the oldest statements when they take too much memory', () => {
  const sql = `SELECT '${'x'.repeat(90_000)}'`;
  const parses = Array.from({ length: 50 }, (_, index) => parse(sql, `s${index}`));
  expect(lastOf(...parses, bind('s0')).sql.slice(0, 7)).toBe('unknown');
  expect(lastOf(...parses, bind('s49')).sql).toBe(sql);
});

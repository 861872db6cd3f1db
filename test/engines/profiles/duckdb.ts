// Saves each case's JSON profile. See capture.ts. DUCKDB_MODULE may name another version of
// `@duckdb/node-api`, whose profiles are saved in a folder of their own.
import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chosen, planted, save } from './capture.ts';

const setup = `
  CREATE TABLE orders AS SELECT range AS id, range % 100000 AS customer_id, range % 25 AS region,
    (hash(range) % 100000)::int AS price, md5(range::text) AS note FROM range(3000000);
  CREATE TABLE customers AS SELECT range AS id, range % 25 AS region, md5(range::text) AS name
    FROM range(100000)`;

const cases = {
  'tuned/none.scan': { sql: 'SELECT max(sha256(note)) FROM orders' },
  'tuned/none.join': {
    sql: 'SELECT name, max(sha256(note)) FROM orders JOIN customers c ON customer_id = c.id GROUP BY 1 ORDER BY 2 LIMIT 5',
  },
  'tuned/none.scalar': {
    sql: 'SELECT max(sha256(note)) FROM orders WHERE price > (SELECT avg(price) FROM orders)',
  },
  'tuned/spill.sort': {
    sql: 'SELECT max(r) FROM (SELECT row_number() OVER (ORDER BY note) r FROM orders)',
    memory: '150MB',
  },
  'tuned/exploding-join.repeated-key': {
    sql: 'SELECT max(a.id * b.id) FROM customers a JOIN customers b USING (region) WHERE a.id % 2 = 0',
  },
  'tuned/nested-loop-join.sum': {
    sql: 'SELECT count(*) FROM customers a, orders b WHERE a.id + b.price < 9 AND b.id < 8000',
  },
  'failed/list': { sql: 'SELECT len(list(note)) FROM orders', memory: '30MB' },

  'later/none.window': {
    sql: 'SELECT max(s) FROM (SELECT sum(price) OVER (PARTITION BY customer_id ORDER BY note) s FROM orders)',
  },
  'later/none.self-join': {
    sql: 'SELECT max(sha256(a.note || b.note)) FROM orders a JOIN orders b USING (id)',
  },
  'later/none.exists': {
    sql: 'SELECT max(sha256(note)) FROM orders o WHERE EXISTS (FROM customers c WHERE c.id = o.customer_id AND c.region < 20)',
  },
  'later/none.distinct': { sql: 'SELECT count(DISTINCT sha256(note)) FROM orders' },
  'later/spill.group': {
    sql: 'SELECT max(n) FROM (SELECT note, id, count(*) n FROM orders GROUP BY 1, 2)',
    memory: '120MB',
  },
  'later/spill.join': {
    sql: 'SELECT max(a.price + b.price) FROM orders a JOIN orders b USING (note)',
    memory: '120MB',
  },
  'later/spill.order': {
    sql: 'CREATE TABLE sorted AS SELECT * FROM orders ORDER BY note',
    memory: '150MB',
  },
  'later/exploding-join.by-price': {
    sql: 'SELECT max(a.id - b.id) FROM orders a JOIN orders b USING (price)',
  },
  'later/exploding-join.no-condition': {
    sql: 'SELECT max(hash(price, c.id)) FROM orders, customers c WHERE c.id < 150',
  },
  'later/exploding-join.range': {
    sql: 'SELECT max(a.id + b.id) FROM customers a JOIN customers b ON a.id < b.id WHERE b.id < 30000',
  },
  'later/exploding-join.three-tables': {
    sql: 'SELECT max(price + b.id) FROM orders o JOIN customers a ON a.id = o.customer_id JOIN customers b ON b.region = a.region WHERE b.id < 1500',
  },
  'later/nested-loop-join.or': {
    sql: 'SELECT count(*) FROM orders o JOIN customers c ON o.note = c.name OR o.price = c.id WHERE c.id < 100',
  },
  'later/nested-loop-join.like': {
    sql: 'SELECT count(*) FROM customers a JOIN customers b ON contains(a.name, b.name[:8]) WHERE b.id < 300',
  },
  'later/nested-loop-join.distance': {
    sql: 'SELECT count(*) FROM customers a LEFT JOIN customers b ON abs(a.id - b.id * 50) < 1 AND b.id < 2000',
  },

  'planted/filter': {
    sql: `SELECT '${planted.text}' AS tag, count(*) FROM orders o JOIN customers c ON c.id = o.customer_id + ${planted.number}
      WHERE note NOT IN ('${planted.address}', '${planted.text}') OR name LIKE '%${planted.text}%' -- ${planted.setting}`,
  },
  'planted/pushed-down': {
    sql: `SELECT max(price) FROM orders WHERE note <= '${planted.text}' AND id * 100 < ${planted.number}`,
  },
};

const { DuckDBInstance } = await import(process.env.DUCKDB_MODULE ?? '@duckdb/node-api');
const folder = await mkdtemp(join(tmpdir(), 'sluice-duckdb-'));
const file = join(folder, 'profile.json');
const duck = await (
  await DuckDBInstance.create(join(folder, 'shop.db'), { threads: '2' })
).connect();
const [[version]] = (await duck.runAndReadAll('SELECT version()')).getRows();
const engine = process.env.DUCKDB_MODULE ? `duckdb-${/\d+\.\d+/.exec(version)}` : 'duckdb';
await duck.run(`${setup}; CHECKPOINT`);
for (const [name, { sql, memory = '4GB' }] of chosen(cases)) {
  await duck.run(`SET memory_limit = '${memory}'`);
  await duck.run(`PRAGMA enable_profiling = 'json'; PRAGMA profiling_output = '${file}'`);
  await rm(file, { force: true });
  await duck.runAndReadAll(sql).catch((error) => console.log(error.message.split('\n')[0]));
  if (existsSync(file)) await save(engine, `${name}.json`, await readFile(file, 'utf8'));
  else console.log(`DuckDB wrote no profile of ${name}.`);
  await duck.run('PRAGMA disable_profiling');
}
await rm(folder, { recursive: true });

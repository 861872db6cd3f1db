import { planted } from './capture.ts';

export const setup = `
  CREATE TABLE orders AS SELECT id, id % 100000 AS customer_id, id % 25 AS region, id % 25 AS zone,
    (id::bigint * 7919 % 100000)::int AS price, md5(id::text) AS note FROM generate_series(1, 1000000) id;
  CREATE TABLE customers AS SELECT id, id % 25 AS region, md5(id::text) AS name
    FROM generate_series(1, 100000) id;
  ALTER TABLE customers ADD PRIMARY KEY (id);
  CREATE TABLE visits (year int, note text) PARTITION BY LIST (year);
  CREATE TABLE visits_new PARTITION OF visits FOR VALUES IN (3) WITH (parallel_workers = 0);
  CREATE TABLE visits_old PARTITION OF visits DEFAULT WITH (parallel_workers = 0);
  INSERT INTO visits SELECT CASE WHEN id % 50 = 0 THEN 1 ELSE 3 END, note FROM orders;
  ANALYZE`;

const parallel = 'SET max_parallel_workers_per_gather = 2; SET parallel_setup_cost = 0';

/** A case is `{sql, before, rival}`. Another session runs `rival` first, and keeps its locks for 2 s. */
export const cases = {
  'tuned/none.scan': { sql: 'SELECT max(md5(md5(note))) FROM orders' },
  'tuned/exploding-join.function': {
    sql: 'SELECT count(*) FROM generate_series(1, 5000) a JOIN generate_series(1, 5000) b ON a < b',
  },
  'tuned/nested-loop-join.function': {
    sql: 'SELECT count(*) FROM generate_series(1, 5000) a JOIN generate_series(1, 5000) b ON a + b = 100',
  },
  'tuned/none.lateral-function': {
    sql: 'SELECT count(*) FROM generate_series(1, 20000) a, generate_series(a, a + 500) b WHERE b % 1000 = a % 7',
  },
  'tuned/none.join': {
    sql: 'SELECT name, sum(price) FROM orders JOIN customers c ON c.id = customer_id GROUP BY 1 ORDER BY 2 LIMIT 5',
  },
  'tuned/none.parallel': { sql: 'SELECT max(md5(md5(note))) FROM orders', before: parallel },
  'tuned/none.index-lookups': {
    sql: 'SELECT max(name) FROM orders JOIN customers c ON c.id = customer_id',
    before: 'SET enable_hashjoin = off; SET enable_mergejoin = off',
  },
  'tuned/skew.partitions': { sql: 'SELECT max(md5(md5(md5(note)))) FROM visits', before: parallel },
  'tuned/spill.sort': { sql: 'SELECT * FROM orders ORDER BY note', before: "SET work_mem = '1MB'" },
  'tuned/spill.hash-join': {
    sql: 'SELECT max(a.note || b.note) FROM orders a JOIN orders b USING (id)',
    before: "SET work_mem = '1MB'; SET enable_mergejoin = off",
  },
  'tuned/exploding-join.repeated-key': {
    sql: 'SELECT max(a.id + b.id) FROM customers a JOIN customers b USING (region) WHERE a.id < 3000',
  },
  'tuned/nested-loop-join.sum': {
    sql: 'SELECT count(*) FROM customers a, customers b WHERE a.id + b.id < 9 AND a.id < 4000 AND b.id < 4000',
  },
  'tuned/lock-wait.row': {
    sql: 'SELECT * FROM customers WHERE id = 1 FOR UPDATE',
    rival: 'UPDATE customers SET region = region WHERE id = 1',
  },
  'tuned/wasteful-scan.subquery': {
    sql: 'SELECT (SELECT max(price) FROM orders WHERE customer_id = c.id) FROM customers c WHERE id < 20',
  },

  'later/none.window': {
    sql: 'SELECT sum(price) OVER (PARTITION BY customer_id ORDER BY note) FROM orders',
  },
  'later/none.anti-join': {
    sql: 'SELECT max(md5(note)) FROM orders o WHERE NOT EXISTS (SELECT FROM customers c WHERE c.id = o.id)',
  },
  'later/none.parallel-join': {
    sql: 'SELECT c.region, max(md5(note || name)) FROM orders JOIN customers c ON c.id = customer_id GROUP BY 1',
    before: parallel,
  },
  'later/none.with': {
    sql: 'WITH t AS MATERIALIZED (SELECT customer_id, max(md5(note)) m FROM orders GROUP BY 1) SELECT max(a.m) FROM t a JOIN t b USING (customer_id)',
  },
  'later/skew.union': {
    sql: 'SELECT sum(length(sha512(sha512(note::bytea)))) FROM (SELECT note FROM visits_new UNION ALL SELECT note FROM visits_old) v',
    before: parallel,
  },
  'later/spill.group': {
    sql: 'SELECT note, count(*) FROM orders GROUP BY 1',
    before: "SET work_mem = '2MB'; SET enable_sort = off",
  },
  'later/spill.window': {
    sql: 'SELECT note, count(*) OVER () FROM orders',
    before: "SET work_mem = '1MB'",
  },
  'later/spill.parallel-sort': {
    sql: 'SELECT note FROM orders ORDER BY md5(note)',
    before: `${parallel}; SET work_mem = '1MB'; SET parallel_tuple_cost = 0`,
  },
  'later/exploding-join.merge': {
    sql: 'SELECT sum(price) FROM orders o JOIN customers c ON c.region = o.zone WHERE c.id <= 300',
    before: 'SET enable_hashjoin = off',
  },
  'later/exploding-join.no-condition': {
    sql: 'SELECT max(a.id - b.id) FROM customers a, customers b WHERE b.id <= 100',
  },
  'later/exploding-join.parallel': {
    sql: 'SELECT sum(price + c.id) FROM orders o JOIN customers c USING (region) WHERE c.id <= 400',
    before: parallel,
  },
  'later/nested-loop-join.or': {
    sql: 'SELECT count(*) FROM orders o JOIN customers c ON o.note = c.name OR o.price = c.region WHERE c.id <= 15',
  },
  'later/lock-wait.update': {
    sql: 'UPDATE customers SET region = region WHERE id BETWEEN 4 AND 6',
    rival: 'SELECT FROM customers WHERE id = 5 FOR UPDATE',
  },
  'later/lock-wait.insert': {
    sql: "INSERT INTO customers VALUES (0, 0, 'first') ON CONFLICT DO NOTHING",
    rival: "INSERT INTO customers VALUES (0, 0, 'other')",
  },

  'planted/filter': {
    sql: `SELECT '${planted.text}' AS tag, count(*) FROM orders o JOIN customers c ON c.id = o.customer_id + ${planted.number}
      WHERE note NOT IN ('${planted.address}', '${planted.text}') OR name LIKE $$%${planted.text}%$$ -- ${planted.setting}`,
    before: `SET search_path = public, "${planted.setting}"`,
  },
  'planted/password': {
    sql: `SELECT count(*) FROM customers WHERE name = md5('host=db password=${planted.password}')
      OR name || id = 'postgres://ann:${planted.password}@db/shop'`,
  },
};

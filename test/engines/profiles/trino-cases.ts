import { planted } from './capture.ts';

export const setup = [
  `CREATE TABLE orders AS SELECT orderkey, custkey, totalprice, orderdate, clerk, comment,
     IF(orderkey % 50 = 0, custkey, 7) AS account FROM tpch.sf1.orders`,
  'CREATE TABLE customer AS SELECT custkey, name, nationkey, acctbal FROM tpch.sf1.customer',
  `CREATE TABLE blackhole.default.slow (id bigint)
     WITH (split_count = 1, pages_per_split = 3, rows_per_page = 10, page_processing_delay = '1s')`,
  // These let the JVM compile what the cases use.
  'SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY custkey ORDER BY comment) r FROM orders)',
  'SELECT nationkey, sum(totalprice) FROM orders JOIN customer USING (custkey) GROUP BY 1 ORDER BY 2',
];

const partitioned = 'join_distribution_type=PARTITIONED';
const spilling = 'spill_enabled=true';
const hashed = (column) => `max(sha512(sha512(to_utf8(${column}))))`;

/** A case is `{sql, session, headers}`. `busy` takes the processor, and `queued` the group's slot. */
export const cases = {
  'tuned/none.scan': { sql: `SELECT ${hashed('comment')} FROM orders` },
  'tuned/none.join': {
    sql: 'SELECT name, sum(totalprice) FROM orders JOIN customer USING (custkey) GROUP BY 1 ORDER BY 2 DESC LIMIT 5',
  },
  'tuned/none.window': {
    sql: 'SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY custkey ORDER BY comment) r FROM orders)',
  },
  'tuned/none.generated': { sql: 'SELECT orderstatus, count(*) FROM tpch.sf1.orders GROUP BY 1' },
  'tuned/skew.window': {
    sql: 'SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY account ORDER BY comment) r FROM orders)',
  },
  'tuned/skew.join': {
    sql: `SELECT ${hashed('o.comment || c.name')} FROM orders o JOIN customer c ON o.account = c.custkey`,
    session: partitioned,
  },
  'tuned/spill.aggregate': {
    sql: 'SELECT max(n) FROM (SELECT comment, clerk, count(*) n FROM orders GROUP BY 1, 2)',
    session: spilling,
  },
  'tuned/exploding-join.cross': {
    sql: 'SELECT count(*) FROM tpch.tiny.orders a, tpch.tiny.orders b WHERE a.totalprice + b.totalprice < 3000',
  },
  'tuned/exploding-join.repeated-key': {
    sql: 'SELECT sum(a.acctbal * b.acctbal) FROM customer a JOIN customer b ON a.nationkey = b.nationkey WHERE a.custkey < 10000',
  },
  'tuned/out-of-memory.join': {
    sql: 'SELECT max(a.comment || b.comment) FROM orders a JOIN orders b USING (orderkey)',
    session: 'query_max_memory_per_node=30MB',
  },
  'tuned/cpu-starvation.scan': {
    sql: `SELECT ${hashed('clerk')} FROM orders WHERE orderkey < 2000000`,
    busy: true,
  },
  'tuned/queue-wait.group': { sql: 'SELECT count(*) FROM customer', queued: true },
  'tuned/source-wait.slow-pages': { sql: 'SELECT sum(id) FROM blackhole.default.slow' },
  'tuned/failure.division': { sql: 'SELECT sum(orderkey / (custkey - custkey)) FROM orders' },
  'tuned/failure.no-table': { sql: 'SELECT * FROM missing' },

  'later/none.distinct': { sql: 'SELECT count(DISTINCT comment) FROM orders' },
  'later/none.semi-join': {
    sql: 'SELECT count(*) FROM orders WHERE custkey IN (SELECT custkey FROM customer WHERE acctbal > 0) AND regexp_like(comment, clerk)',
  },
  'later/none.top': { sql: 'SELECT orderkey FROM orders ORDER BY reverse(comment) LIMIT 100' },
  'later/none.three-tables': {
    sql: `SELECT n.name, avg(totalprice), max(upper(o.comment)) FROM orders o JOIN customer c USING (custkey)
      JOIN tpch.tiny.nation n ON n.nationkey = c.nationkey GROUP BY 1`,
  },
  'later/skew.array-agg': {
    sql: 'SELECT max(cardinality(a)) FROM (SELECT array_agg(comment ORDER BY comment) a FROM orders WHERE orderkey < 2500000 GROUP BY account)',
  },
  'later/skew.null-key': {
    sql: `SELECT max(p) FROM (SELECT lag(clerk) OVER (PARTITION BY IF(custkey % 20 = 0, custkey) ORDER BY clerk, orderdate) p
      FROM orders WHERE orderkey < 2000000)`,
  },
  'later/spill.join': {
    sql: 'SELECT max(length(a.comment) + length(b.comment)) FROM orders a JOIN orders b USING (orderkey)',
    session: spilling,
  },
  'later/spill.window': {
    sql: 'SELECT max(s) FROM (SELECT max(comment) OVER (PARTITION BY custkey) s FROM orders)',
    session: spilling,
  },
  'later/exploding-join.by-date': {
    sql: 'SELECT max(a.totalprice - b.totalprice) FROM orders a JOIN orders b USING (orderdate) WHERE a.custkey % 30 = 0',
  },
  'later/exploding-join.no-condition': {
    sql: 'SELECT max(acctbal + retailprice) FROM customer, tpch.tiny.part WHERE partkey <= 300',
  },
  'later/out-of-memory.group': {
    sql: 'SELECT count(*) FROM (SELECT comment, orderkey FROM tpch.sf1.orders GROUP BY 1, 2)',
    session: 'query_max_memory_per_node=60MB',
  },
  'later/out-of-memory.sort': {
    sql: 'SELECT * FROM tpch.sf1.orders ORDER BY comment',
    session: 'query_max_memory=40MB',
  },
  'later/cpu-starvation.join': {
    sql: 'SELECT nationkey, count(DISTINCT clerk) FROM orders JOIN customer USING (custkey) GROUP BY 1',
    busy: true,
  },
  'later/cpu-starvation.generated': {
    sql: 'SELECT max(comment) FROM tpch.sf1.customer',
    busy: true,
  },
  'later/queue-wait.then-works': { sql: 'SELECT max(lower(comment)) FROM orders', queued: true },

  'last/none.left-join': {
    sql: `SELECT ${hashed('name || comment')} FROM orders LEFT JOIN customer USING (custkey) WHERE orderkey % 3 = 0`,
  },
  'last/none.percentiles': {
    sql: 'SELECT clerk, approx_percentile(totalprice, 0.9), approx_distinct(comment) FROM orders GROUP BY 1',
  },
  'last/none.generated': { sql: 'SELECT max(address) FROM tpch.sf10.customer' },
  'last/skew.row-number': {
    sql: 'SELECT max(n) FROM (SELECT ntile(9) OVER (PARTITION BY totalprice > 400000 ORDER BY comment) n FROM orders WHERE orderkey < 2500000)',
  },
  'last/skew.list': {
    sql: 'SELECT max(cardinality(a)) FROM (SELECT array_agg(clerk ORDER BY comment) a FROM orders WHERE orderkey < 3000000 GROUP BY account)',
  },
  'last/spill.order': {
    sql: 'SELECT comment FROM orders ORDER BY totalprice OFFSET 1499990',
    session: spilling,
  },
  'last/spill.group': {
    sql: 'SELECT max(n) FROM (SELECT orderkey, clerk, sum(totalprice) n FROM orders GROUP BY 1, 2)',
    session: spilling,
  },
  'last/exploding-join.by-clerk': {
    sql: 'SELECT max(a.orderkey - b.orderkey) FROM orders a JOIN orders b USING (clerk) WHERE a.orderkey % 53 = 0',
  },
  'last/exploding-join.inequality': {
    sql: 'SELECT sum(c.acctbal) FROM customer c JOIN tpch.tiny.supplier s ON c.acctbal + s.acctbal > 0',
  },
  'last/out-of-memory.window': {
    sql: 'SELECT max(r) FROM (SELECT rank() OVER (ORDER BY comment) r FROM tpch.sf1.orders)',
    session: 'query_max_memory_per_node=25MB',
  },
  'last/out-of-memory.broadcast': {
    sql: 'SELECT max(b.comment) FROM tpch.sf1.lineitem a JOIN tpch.sf1.orders b USING (orderkey)',
    session: 'query_max_memory_per_node=40MB,join_distribution_type=BROADCAST',
  },
  'last/cpu-starvation.group': {
    sql: 'SELECT clerk, max(comment), count(*) FROM orders GROUP BY 1',
    busy: true,
  },
  'last/queue-wait.join': {
    sql: 'SELECT count(*) FROM orders JOIN customer USING (custkey)',
    queued: true,
  },

  'planted/filter': {
    sql: `SELECT '${planted.text}' AS tag, count(*) FROM orders o JOIN tpch.tiny.customer c ON o.custkey = c.custkey
      WHERE o.comment NOT IN ('${planted.address}', '${planted.text}') AND o.orderkey < ${planted.number}
        AND c.name NOT LIKE '%${planted.text}%' -- ${planted.setting}`,
    session: 'query_max_stage_count=99',
    headers: {
      'x-trino-user': 'ann@wombat-mail.example',
      'x-trino-client-info': planted.setting,
      'x-trino-client-tags': planted.setting,
      'x-trino-trace-token': planted.setting,
      'x-trino-extra-credential': `password=${planted.password}`,
      'x-trino-prepared-statement': `kept=${encodeURIComponent(`SELECT '${planted.text}'`)}`,
    },
  },
  'planted/error': {
    sql: `SELECT CAST(IF(orderkey > 0, '${planted.text}', comment) AS bigint) FROM orders WHERE orderkey <> ${planted.number}`,
  },
  'planted/values': {
    sql: `SELECT * FROM (VALUES (${planted.number}, '${planted.text}'), (2, '${planted.address}')) v (id, who)
      JOIN customer ON custkey = id`,
  },
  'planted/immediate': {
    sql: `EXECUTE IMMEDIATE 'SELECT count(*) FROM customer WHERE name = ? AND name <> ''${planted.address}''' USING '${planted.text}'`,
  },
  'planted/password': {
    sql: `CREATE CATALOG shop USING postgresql WITH ("connection-password" = '${planted.password}')`,
  },
};

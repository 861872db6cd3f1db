import { planted } from './capture.ts';

export const setup = [
  `INSERT OVERWRITE DIRECTORY 'orders' USING parquet SELECT id, id % 100000 AS customer_id,
     IF(id % 50 = 0, id % 100000, 7) AS account, pmod(hash(id), 100000) AS price, md5(string(id)) AS note
     FROM range(0, 1500000, 1, 4)`,
  `INSERT OVERWRITE DIRECTORY 'customers' USING parquet SELECT id, id % 25 AS region, md5(string(id)) AS name
     FROM range(0, 100000, 1, 4)`,
  // This lets the JVM compile what the cases use.
  `SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY customer_id ORDER BY note) r
     FROM parquet.orders JOIN parquet.customers c ON c.id = customer_id)`,
];

const shuffled = { 'spark.sql.autoBroadcastJoinThreshold': -1 };
const fixedPlan = { 'spark.sql.adaptive.enabled': false };
const memory = (bytes) => ({ 'spark.testing.memory': bytes, 'spark.testing.reservedMemory': 0 });
const ranked = (key) =>
  `SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY ${key} ORDER BY note) r FROM parquet.orders)`;

/** A case is `{sql, settings}`. `busy` takes the processor. */
export const cases = {
  'tuned/none.scan': { sql: 'SELECT max(sha2(sha2(note, 512), 512)) FROM parquet.orders' },
  'tuned/none.join': {
    sql: 'SELECT name, sum(price) FROM parquet.orders JOIN parquet.customers c ON c.id = customer_id GROUP BY 1 ORDER BY 2 LIMIT 5',
  },
  'tuned/none.window': { sql: ranked('customer_id') },
  'tuned/skew.window': { sql: ranked('account'), settings: fixedPlan },
  'tuned/spill.sort': { sql: ranked('customer_id'), settings: memory(40e6) },
  'tuned/exploding-join.repeated-key': {
    sql: 'SELECT max(a.id * b.id) FROM parquet.customers a JOIN parquet.customers b USING (region) WHERE a.id % 4 = 0',
    settings: { ...shuffled, ...fixedPlan },
  },
  'tuned/out-of-memory.hash-join': {
    sql: 'SELECT /*+ SHUFFLE_HASH(b) */ max(a.note || b.note) FROM parquet.orders a JOIN parquet.orders b USING (id)',
    settings: { ...memory(40e6), ...fixedPlan, 'spark.sql.shuffle.partitions': 2 },
  },
  'tuned/cpu-starvation.scan': {
    sql: 'SELECT max(sha2(note, 512)) FROM parquet.orders',
    busy: true,
  },
  'tuned/queue-wait.no-executor': {
    sql: 'SELECT count(*) FROM range(10)',
    settings: { 'spark.master': 'local-cluster[1,1,1024]' },
  },
  'tuned/failure.division': { sql: 'SELECT sum(id / (price - price)) FROM parquet.orders' },

  'later/none.distinct': { sql: 'SELECT count(DISTINCT note) FROM parquet.orders' },
  'later/none.self-join': {
    sql: 'SELECT max(a.price + b.price) FROM parquet.orders a JOIN parquet.orders b USING (id)',
    settings: shuffled,
  },
  'later/none.two-statements': {
    sql: [
      'SELECT max(md5(name)) FROM parquet.customers',
      'SELECT price % 10, max(md5(note)) FROM parquet.orders GROUP BY 1',
    ],
  },
  'later/none.sort': { sql: 'SELECT id FROM parquet.orders ORDER BY md5(note) LIMIT 10' },
  'later/skew.join': {
    sql: 'SELECT max(sha2(note || name, 512)) FROM parquet.orders JOIN parquet.customers c ON c.id = account',
    settings: { ...shuffled, ...fixedPlan },
  },
  'later/skew.repartition': {
    sql: 'SELECT max(sha2(note, 512)) FROM (SELECT /*+ REPARTITION(6, account) */ * FROM parquet.orders)',
  },
  'later/spill.join': {
    sql: 'SELECT max(a.price + b.price) FROM parquet.orders a JOIN parquet.orders b USING (note)',
    settings: { ...shuffled, ...memory(50e6), ...fixedPlan, 'spark.sql.shuffle.partitions': 2 },
  },
  'later/spill.group': {
    sql: 'SELECT max(n) FROM (SELECT note, id, count(*) n FROM parquet.orders GROUP BY 1, 2)',
    settings: { ...memory(60e6), ...fixedPlan, 'spark.sql.shuffle.partitions': 2 },
  },
  'later/exploding-join.broadcast': {
    sql: 'SELECT max(price + c.id) FROM parquet.orders JOIN parquet.customers c ON c.region = price % 25 WHERE c.id < 1000',
  },
  'later/exploding-join.no-condition': {
    sql: 'SELECT max(a.id - b.id) FROM parquet.customers a, parquet.customers b WHERE b.id < 1000',
  },
  'later/spill.large-pages': {
    sql: 'SELECT max(r) FROM (SELECT row_number() OVER (PARTITION BY price ORDER BY note) r FROM parquet.orders)',
    settings: { ...memory(20e6), 'spark.buffer.pageSize': '32m' },
  },
  'later/out-of-memory.broadcast': {
    sql: 'SELECT /*+ BROADCAST(b) */ max(a.note || b.note) FROM parquet.orders a JOIN (SELECT id, repeat(note, 60) note FROM parquet.orders) b USING (id)',
    settings: { 'spark.driver.maxResultSize': 0 },
  },
  'later/cpu-starvation.group': {
    sql: 'SELECT max(n) FROM (SELECT count(*) n FROM parquet.orders GROUP BY customer_id)',
    busy: true,
  },
  'later/queue-wait.two-executors': {
    sql: 'SELECT max(id) FROM range(1000)',
    settings: { 'spark.master': 'local-cluster[2,1,1024]' },
  },

  'planted/filter': {
    sql: `SELECT '${planted.text}' AS tag, count(*) FROM parquet.orders
      WHERE note NOT IN ('${planted.address}', '${planted.text}') AND id < ${planted.number} AND note NOT LIKE "%${planted.text}%"`,
    settings: {
      'spark.app.name': planted.setting,
      'spark.shop.tenant': planted.setting,
      'spark.hadoop.fs.azure.account.key.shop.blob.core.windows.net': planted.password,
      'spark.executor.extraJavaOptions': `-Ddb.pwd=${planted.password}`,
    },
  },
  'planted/error': {
    sql: `SELECT max(CAST(IF(id >= 0, '${planted.text}', note) AS bigint)) FROM parquet.orders WHERE id <> ${planted.number}`,
  },
};

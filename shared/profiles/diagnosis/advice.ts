import type { HeldBy } from '../../api/fields.ts';
import type { Finding } from '../../api/finding.ts';
import type { Engine } from '../model/query.ts';

/** A kind of finding, or a case of one that calls for other advice. */
export type Topic =
  | Finding['kind']
  | 'lease-wait'
  | `held-by-${HeldBy['kind'] | 'others'}`
  | 'limits-changed'
  | 'slow-metadata'
  | 'slow-node'
  | 'slow-reads';

/** What to try, in the terms of the engine where it has its own. */
export function adviceOn(topic: Topic, engine: Engine): string {
  return byEngine[engine][topic] ?? anyEngine[topic];
}

const anyEngine: Record<Topic, string> = {
  failure: 'Mend the cause that the error names. A support bundle has the whole error.',
  'out-of-memory':
    'Give the query more memory, or have it hold less: filter earlier, and carry fewer columns.',
  'lease-wait': 'See who held the slots at the time, and whether the queue was paused.',
  'held-by-pause':
    'Ask who paused the queue, and why. If this work cannot wait for a pause to end, route it to another queue.',
  'held-by-user':
    "See what else this user ran at the time. Send fewer queries at once, or allow each user more with the queue's perUserLimit.",
  'held-by-queue':
    'See who held the slots at the time. Raise the limit if the engine has room, cap each user, or route this work to another queue.',
  'held-by-capacity':
    "See who held the capacity's slots at the time, in all its queues. Give the capacity more slots if the engine has room, or give this queue a larger share of it.",
  'held-by-others':
    'Slots were free, but others were ahead, such as a wide lease that did not fit yet. Give this work a higher priority, or wide leases a queue of their own.',
  'limits-changed':
    'A pause or a change of limits came while it waited. See what that was, and who held the slots, before you change a limit.',
  'queue-wait':
    "See what else ran in the engine's own queue at the time, and what that queue allows.",
  'engine-start': 'Keep an engine running in busy hours, or let idle engines live longer.',
  'slow-planning': 'Flatten nested views, and shorten long IN lists.',
  'slow-metadata': "Refresh the tables' metadata on a schedule, so that no query has to.",
  retries:
    'Read why they ended. A change of schema calls for a metadata refresh, and a lack of memory for a queue with more.',
  'client-wait':
    'Return fewer rows, fetch in larger batches, or move the client nearer to the engine.',
  'cpu-starvation':
    "Lower the queues' limits so that fewer queries share the cores, or add executors.",
  'memory-wait': 'Run fewer large queries at once, or give the executors more memory.',
  'source-wait':
    "Check the source's latency and load. Read less through partition filters, compact small files, or cache the data near the engine.",
  'lock-wait':
    'Find who holds the locks with pg_blocking_pids, or turn on log_lock_waits. Keep those transactions short, or use SKIP LOCKED.',
  'wasteful-scan': "Add an index on the filter's columns, or partition the table by them.",
  skew: 'Look for a very common or null key, and filter or salt it. For a scan, split the largest files.',
  'slow-node':
    'It got no more rows than the others. Look for a busy or failing node, or for a key with very many matches.',
  'slow-reads':
    "It got no more rows than the others, but waited longer for them. Look at its node's disk and network, and at the files or partitions that it read.",
  spill:
    "Raise the queue's memory limit, or have the operator hold less: filter earlier, and carry fewer columns.",
  'row-estimate':
    'Refresh the statistics of its tables. Then check the order of the joins, and which side of each is broadcast.',
  'nested-loop-join':
    'Give the join a condition of equality, and split a condition with OR into a UNION.',
  'exploding-join':
    'Each row matches many. Look for a missing condition or a key that repeats on both sides, or aggregate one side first.',
};

type Advice = Partial<Record<Topic, string>>;

const trino: Advice = {
  'out-of-memory':
    'Filter earlier and carry fewer columns. For a join, put the smaller table on the right, or set join_distribution_type to PARTITIONED. Otherwise raise query.max-memory-per-node, or set spill_enabled.',
  'queue-wait':
    "See what else ran in its resource group. Raise the group's hardConcurrencyLimit if the cluster has room, or select this work into another group.",
  'slow-planning':
    'Flatten nested views and shorten long IN lists. With many joins, lower max_reordered_joins. Check how fast the catalog gives statistics.',
  'slow-metadata': "Check the latency of the catalog's metastore, and turn on its cache.",
  'cpu-starvation':
    "Lower the resource groups' hardConcurrencyLimit so that fewer queries share the cores, or add workers. Look also for other programs on the node, and for long garbage collections.",
  'source-wait':
    "Check the latency and load of the catalog's source. Filter on what its connector can push down, such as partition columns.",
  skew: 'Look for a very common or null key, and filter or salt it. If the other side of a join is small, set join_distribution_type to BROADCAST.',
  spill:
    'Filter earlier and carry fewer columns, run fewer large queries at once, or give the workers more memory.',
  'row-estimate':
    'Run ANALYZE on its tables, and check them with SHOW STATS. Then check the order of the joins.',
};

const byEngine: Record<Engine, Advice> = {
  dremio: {
    'slow-planning':
      'Look for the longest planning phase. Flatten nested views, shorten long IN lists, and drop reflections that are never chosen.',
  },
  trino,
  presto: trino,
  postgres: {
    'slow-planning':
      'If the plan has a JIT section, raise jit_above_cost. Otherwise prepare the statement, touch fewer partitions, or lower join_collapse_limit.',
    'source-wait':
      'Read fewer pages with an index, or keep them in memory with a larger shared_buffers. For a foreign table, push the filter down and raise fetch_size.',
    skew: 'One process got most of the rows. Let the largest partition be scanned in parallel (its parallel_workers), or split it.',
    'slow-node':
      'It got no more rows than the others. Look for rows that cost far more than the rest, or for a busy processor.',
    spill:
      'Raise work_mem for this query, or hash_mem_multiplier for a hash. An index in the right order saves a sort.',
    'row-estimate':
      'Run ANALYZE on its tables. For columns that depend on each other, use CREATE STATISTICS.',
    'nested-loop-join':
      'Give the join a condition of equality, or an index on the inner side. Split a condition with OR into a UNION.',
  },
  duckdb: {
    spill:
      'Raise memory_limit, lower threads, or set preserve_insertion_order to false. Filter earlier, and carry fewer columns.',
    'row-estimate':
      'Check the order of the joins in EXPLAIN. To fix it yourself, put the filtered table in a temporary table first.',
  },
  spark: {
    'out-of-memory':
      'Raise spark.sql.shuffle.partitions so that each task holds less, or raise spark.executor.memory. Do not broadcast or hash a large side of a join.',
    'queue-wait':
      "Check what else held the cluster's cores. Keep executors ready with spark.dynamicAllocation.minExecutors, or give this work a pool or a queue of its own.",
    'cpu-starvation':
      'Give an executor no more spark.executor.cores than its machine or container really has, and look for other programs on it.',
    skew: 'Look for a very common or null key, and filter or salt it. For a join, turn on spark.sql.adaptive.skewJoin.enabled, or broadcast the smaller side.',
    spill:
      'Raise spark.sql.shuffle.partitions so that each task holds less, or raise spark.executor.memory.',
  },
};

const fetchSooner = 'Fetch it when the query has ended, and before query.max-history prunes it.';

/** For a profile that has no operator times. */
export const howToGetTimes: Record<Engine, string> = {
  dremio: "Send the whole profile, or the executors' reports, of a query that has run.",
  trino: fetchSooner,
  presto: fetchSooner,
  postgres:
    'Use EXPLAIN (ANALYZE, FORMAT JSON), or turn on auto_explain.log_analyze and log_timing.',
  duckdb: 'DuckDB writes none for a query that failed, or for EXPLAIN without ANALYZE.',
  spark: 'The log has no task that ended. Send all the files of a rolling log, joined in order.',
};

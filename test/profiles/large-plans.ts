import { operator, profile, thread } from './fixtures.ts';

/** Postgres's plan of a table with many partitions. `part_4321` takes most of its 9 s. */
export function widePlan(operators) {
  const node = (type, ms, fields) => ({
    'Node Type': type,
    'Plan Rows': 100,
    'Actual Rows': 120,
    'Actual Loops': 1,
    'Actual Total Time': ms,
    ...fields,
  });
  const scans = Array.from({ length: operators - 1 }, (_, id) =>
    node('Seq Scan', id === 4321 ? 6000 : 0.5, {
      'Relation Name': `part_${id}`,
      Filter: "((placed_at >= '2026-01-01'::date) AND (state = 'open'::text))",
      'Rows Removed by Filter': id === 4321 ? 9e6 : 0,
    }),
  );
  return [{ Plan: node('Append', 9000, { Plans: scans }), 'Execution Time': 9000 }];
}

/** Dremio's profile of one chain of operators, whose last waits long for its source. */
export function chainPlan(depth) {
  const ids = [...Array(depth).keys()];
  const work = ids.map((id) =>
    id < depth - 1
      ? operator(id, 'FILTER', { ms: 1 })
      : operator(id, 'JDBC_SUB_SCAN', { waitMs: 8000 }),
  );
  const lines = ids.map(
    (id) => `00-${String(id).padStart(2, '0')}${' '.repeat(id + 1)}Step(n=[${id}])`,
  );
  return profile([[thread(0, work)]], { plan: lines.join('\n') });
}

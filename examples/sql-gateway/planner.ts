import type { DuckDBInstance } from '@duckdb/node-api';

interface PlanNode {
  children: PlanNode[];
  extra_info: { 'Estimated Cardinality'?: string };
}

/** Each operator's cost, from `EXPLAIN`: the number of rows that it is expected to give. */
export async function operatorCosts(database: DuckDBInstance, sql: string) {
  const connection = await database.connect();
  try {
    // Behind `EXPLAIN`, a second statement would run here, with no slot.
    if ((await connection.extractStatements(sql)).count !== 1) {
      throw new Error('Send one statement at a time.');
    }
    const explained = await connection.runAndReadAll(`EXPLAIN (FORMAT JSON) ${sql}`);
    const roots: PlanNode[] = JSON.parse(String(explained.getRows()[0]?.[1]));
    return roots.flatMap(costsUnder);
  } finally {
    connection.closeSync();
  }
}

function costsUnder({ children, extra_info }: PlanNode): { cost: number }[] {
  const cost = Number(extra_info['Estimated Cardinality'] ?? 0);
  return [{ cost }, ...children.flatMap(costsUnder)];
}

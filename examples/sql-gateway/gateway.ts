import type { DuckDBInstance } from '@duckdb/node-api';
import type { Sluice } from 'sluice-wlm';
import type { EngineRequest, EngineResult } from './engine.ts';
import { operatorCosts } from './planner.ts';

export interface Query {
  user: string;
  sql: string;
}

export interface Gateway {
  /** A client with the service role, since the gateway acts for its users. */
  sluice: Sluice;
  /** The database, opened only to plan queries. */
  planner: DuckDBInstance;
  engine: Engine;
}

export interface Engine {
  endpoint: string;
  /** What the engine asks of its callers. */
  key: string;
}

/** Plans a query, waits for Sluice to admit it, and runs it. */
export async function runAdmitted(gateway: Gateway, query: Query, signal: AbortSignal) {
  const { sluice, planner, engine } = gateway;
  const { user, sql } = query;
  const plan = { operators: await operatorCosts(planner, sql) };
  const { jobId, rows, profile } = await sluice.withLease(
    { user, sql, plan, signal },
    async (lease) => {
      const request = { sql, wantsProfile: lease.queue === 'LARGE' };
      return { jobId: lease.jobId, ...(await execute(engine, request, lease.signal)) };
    },
  );
  // A query must not fail because its profile could not be stored.
  if (profile) await sluice.uploadProfile({ jobId, user, profile }).catch(console.error);
  return rows;
}

/** Runs a query at once. The engine cancels it when the signal aborts. */
export async function execute(engine: Engine, request: EngineRequest, signal: AbortSignal) {
  const response = await fetch(engine.endpoint, {
    method: 'POST',
    headers: { authorization: `Bearer ${engine.key}` },
    body: JSON.stringify(request),
    signal,
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as EngineResult;
}

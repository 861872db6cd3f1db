import { DuckDBInstance } from '@duckdb/node-api';
import type { EngineSession, Lease, Sluice } from 'sluice-wlm';
import type { EngineReply } from './engine.ts';
import { operatorCosts } from './planner.ts';

export interface Query {
  jobId: string;
  user: string;
  sql: string;
}

export interface GatewayOptions {
  /** A client with the service role, since the gateway acts for its users. */
  sluice: Sluice;
  databasePath: string;
  /** What the engines ask of their callers. */
  engineKey: string;
  report(query: Query, event: string): void;
}

/** A SQL gateway. It plans a query, has it admitted, and runs it on an engine of its user's own. */
export async function openGateway(options: GatewayOptions) {
  const { sluice, databasePath, engineKey, report } = options;
  const planner = await DuckDBInstance.create(databasePath, {
    access_mode: 'READ_ONLY',
    enable_external_access: 'false',
  });

  async function run(query: Query): Promise<unknown[]> {
    const { jobId, user, sql } = query;
    const operators = await operatorCosts(planner, sql);
    const cost = operators.reduce((sum, operator) => sum + operator.cost, 0);
    report(query, `EXPLAIN gives a cost of ${cost.toLocaleString('en')}`);

    const onQueued = ({ reason }: { reason: string }) => report(query, `waits: ${reason}`);
    return sluice.withLease({ jobId, user, sql, plan: { operators }, onQueued }, (lease) => {
      report(query, `is admitted to ${lease.queue}`);
      const onWait = () => report(query, 'waits for Sluice to start its engine');
      const wish = { user, engineType: 'DUCKDB', onWait, signal: lease.signal };
      return sluice.withEngine(wish, (session) => execute(query, lease, session));
    });
  }

  async function execute(query: Query, lease: Lease, session: EngineSession): Promise<unknown[]> {
    const { jobId, user, sql } = query;
    const { endpoint, attributes, signal } = session;
    report(query, `runs in process ${attributes.pid}`);
    const headers = { authorization: `Bearer ${engineKey}` };
    const request = { method: 'POST', headers, body: JSON.stringify({ sql }), signal };
    const response = await fetch(endpoint, request).catch(async (error) => {
      if (!signal.aborted) await session.reportUnreachable(error);
      throw error;
    });
    const reply = (await response.json()) as EngineReply;

    // A query never fails because its profile or its log could not be stored.
    const attempt = { jobId, attempt: lease.attempt, user };
    const notStored = (error: Error) => report(query, `has no report: ${error.message}`);
    if ('error' in reply) {
      const records = [{ timestamp: Date.now(), level: 'ERROR', message: reply.error }];
      await sluice.api.appendLogs({ ...attempt, records }).catch(notStored);
      throw new Error(reply.error);
    }
    if (reply.profile) {
      const uploaded = sluice.uploadProfile({ ...attempt, profile: reply.profile });
      await uploaded.then(() => report(query, 'has its profile uploaded'), notStored);
    }
    return reply.rows;
  }

  return { run, close: () => planner.closeSync() };
}

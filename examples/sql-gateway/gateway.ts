import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { DuckDBInstance } from '@duckdb/node-api';
import type { EngineSession, Launch, Lease, Sluice } from 'sluice-wlm';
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
  /** Any user's token will do for an engine: its `engineToken` is what authorises it. */
  tokenForEngines: string;
  report(query: Query, event: string): void;
}

const enginePath = fileURLToPath(new URL('engine.ts', import.meta.url));

/** A SQL gateway. It plans a query, has it admitted, and runs it on an engine of its user's own. */
export async function openGateway(options: GatewayOptions) {
  const { sluice, databasePath, tokenForEngines, report } = options;
  const planner = await DuckDBInstance.create(databasePath, {
    access_mode: 'READ_ONLY',
    enable_external_access: 'false',
  });
  const engines = new Map<ChildProcess, Promise<unknown>>();

  async function run(query: Query): Promise<unknown[]> {
    const { jobId, user, sql } = query;
    const operators = await operatorCosts(planner, sql);
    const cost = operators.reduce((sum, operator) => sum + operator.cost, 0);
    report(query, `EXPLAIN gives a cost of ${cost.toLocaleString('en')}`);

    const onQueued = ({ reason }: { reason: string }) => report(query, `waits: ${reason}`);
    return sluice.withLease({ jobId, user, sql, plan: { operators }, onQueued }, (lease) => {
      report(query, `is admitted to ${lease.queue}`);
      const launch = (engine: Launch) => launchEngine(query, engine);
      const wish = { user, engineType: 'DUCKDB', launch, signal: lease.signal };
      return sluice.withEngine(wish, (session) => execute(query, lease, session));
    });
  }

  async function launchEngine(query: Query, { env }: Launch): Promise<void> {
    const engine = spawn(process.execPath, [...process.execArgv, enginePath, databasePath], {
      env: { ...process.env, ...env, SLUICE_TOKEN: tokenForEngines },
      stdio: ['pipe', 'inherit', 'inherit'],
    });
    report(query, `launches an engine, process ${engine.pid}`);
    const exited = once(engine, 'exit').finally(() => engines.delete(engine));
    engines.set(engine, exited);
    const [code] = await exited;
    if (code !== 0) throw new Error(`The engine exited with code ${code}.`);
  }

  async function execute(query: Query, lease: Lease, session: EngineSession): Promise<unknown[]> {
    const { jobId, user, sql } = query;
    const { endpoint, attributes, signal } = session;
    report(query, `runs in process ${attributes.pid}`);
    const request = { method: 'POST', body: JSON.stringify({ sql }), signal };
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

  async function close(): Promise<void> {
    for (const engine of engines.keys()) engine.stdin?.end();
    await Promise.allSettled(engines.values());
    planner.closeSync();
  }

  return { run, close };
}

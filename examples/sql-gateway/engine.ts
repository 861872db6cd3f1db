/** An engine process: DuckDB behind HTTP, on a database file and a port. It knows nothing of Sluice. */

import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { DuckDBInstance } from '@duckdb/node-api';

export interface EngineRequest {
  sql: string;
  wantsProfile?: boolean;
}

export interface EngineResult {
  rows: unknown[];
  profile?: string;
}

const [databasePath = '', port] = process.argv.slice(2);
// Each query gets one thread, as in Postgres, so the same load means the same on any machine.
const database = await DuckDBInstance.create(databasePath, {
  access_mode: 'READ_ONLY',
  threads: '1',
});

createServer(async (request, response) => {
  if (request.url === '/ready') return void response.end();
  // Any process on this machine can reach the port, and only the gateway knows the key.
  if (request.headers.authorization !== `Bearer ${process.env.ENGINE_KEY}`) {
    return void response.writeHead(401).end();
  }
  const callerGone = new AbortController();
  response.on('close', () => callerGone.abort());
  try {
    const result = await execute((await json(request)) as EngineRequest, callerGone.signal);
    response.end(JSON.stringify(result));
  } catch (error) {
    response.writeHead(400).end((error as Error).message);
  }
}).listen(Number(port), '127.0.0.1');

async function execute(request: EngineRequest, signal: AbortSignal): Promise<EngineResult> {
  const connection = await database.connect();
  const profilePath = `${databasePath}.${randomUUID()}.json`;
  const interrupt = () => connection.interrupt();
  signal.addEventListener('abort', interrupt);
  try {
    if (request.wantsProfile) {
      await connection.run(`SET enable_profiling = 'json'`);
      await connection.run(`SET profiling_output = '${profilePath.replaceAll("'", "''")}'`);
    }
    signal.throwIfAborted();
    const rows = (await connection.runAndReadAll(request.sql)).getRowObjectsJson();
    // Even when asked, DuckDB writes no profile for a query that it answers from its statistics.
    return { rows, profile: await readFile(profilePath, 'utf8').catch(() => undefined) };
  } finally {
    signal.removeEventListener('abort', interrupt);
    connection.closeSync();
    await rm(profilePath, { force: true });
  }
}

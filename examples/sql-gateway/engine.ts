/** An engine process: DuckDB behind HTTP, on a database file and a port. It knows nothing of Sluice. */

import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { DuckDBInstance } from '@duckdb/node-api';

export type EngineReply = { rows: unknown[]; profile?: string } | { error: string };

const [databasePath = '', port] = process.argv.slice(2);
const database = await DuckDBInstance.create(databasePath, { access_mode: 'READ_ONLY' });

createServer(async (request, response) => {
  if (request.url === '/ready') return void response.end();
  // Any process on this machine can reach the port, and only the gateway knows the key.
  if (request.headers.authorization !== `Bearer ${process.env.ENGINE_KEY}`) {
    return void response.writeHead(401).end();
  }
  const callerGone = new AbortController();
  response.on('close', () => callerGone.abort());
  const reply = await json(request)
    .then((body) => execute(database, (body as { sql: string }).sql, callerGone.signal))
    .catch((error: Error) => ({ error: error.message }));
  response.end(JSON.stringify(reply));
}).listen(Number(port), '127.0.0.1');

async function execute(
  database: DuckDBInstance,
  sql: string,
  signal: AbortSignal,
): Promise<EngineReply> {
  const connection = await database.connect();
  const profilePath = `${databasePath}.${randomUUID()}.json`;
  const interrupt = () => connection.interrupt();
  signal.addEventListener('abort', interrupt);
  try {
    await connection.run(`SET enable_profiling = 'json'`);
    await connection.run(`SET profiling_output = '${profilePath.replaceAll("'", "''")}'`);
    const rows = (await connection.runAndReadAll(sql)).getRowObjectsJson();
    // DuckDB writes no profile for a query that it answers from its statistics.
    return { rows, profile: await readFile(profilePath, 'utf8').catch(() => undefined) };
  } finally {
    signal.removeEventListener('abort', interrupt);
    connection.closeSync();
    await rm(profilePath, { force: true });
  }
}

/** An engine process: DuckDB behind HTTP, on the database file that its argument names. */

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { DuckDBInstance } from '@duckdb/node-api';
import { Sluice } from 'sluice-wlm';

export type EngineReply = { rows: unknown[]; profile?: string } | { error: string };

const [databasePath = ''] = process.argv.slice(2);

// Its input closes when the gateway ends, however that happens.
const gatewayGone = new AbortController();
process.stdin.on('close', () => gatewayGone.abort()).resume();

await new Sluice().runEngine({ signal: gatewayGone.signal }, async ({ register, signal }) => {
  const database = await DuckDBInstance.create(databasePath, { access_mode: 'READ_ONLY' });
  // Sluice shows an endpoint only to those who may use its engine, so this path keeps others out.
  const path = `/${randomUUID()}`;
  const server = createServer(async (request, response) => {
    if (request.url !== path) return void response.writeHead(404).end();
    const callerGone = new AbortController();
    response.on('close', () => callerGone.abort());
    const reply = await json(request)
      .then((body) => execute(database, (body as { sql: string }).sql, callerGone.signal))
      .catch((error: Error) => ({ error: error.message }));
    response.end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const { port } = server.address() as AddressInfo;
    const attributes = { pid: String(process.pid) };
    await register({ endpoint: `http://127.0.0.1:${port}${path}`, attributes });
    if (!signal.aborted) await once(signal, 'abort');
  } finally {
    server.close().closeAllConnections();
  }
});
process.stdin.destroy();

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

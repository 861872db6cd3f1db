// The files are from Trino 434, less its plans and operators, and from Postgres 15.
import { readdirSync, readFileSync } from 'node:fs';
import { it } from 'vitest';
import { checkPostgresLogs, checkPsqlTables, checkTrinoLogs } from './engine-log-checks.ts';

const folder = new URL('engine-logs/', import.meta.url);
const files = Object.fromEntries(
  readdirSync(folder).map((name) => [name, readFileSync(new URL(name, folder), 'utf8')]),
);

it("reads Trino's events, list of queries and table of queries", () => checkTrinoLogs(files));

it.each(['postgres', 'postgres-log-duration'])('reads %s as csvlog and as jsonlog', (name) =>
  checkPostgresLogs(files[`${name}.csv`], files[`${name}.jsonl`]),
);

it('reads a table as psql prints it', () => checkPsqlTables(files));

import { it } from 'vitest';
import {
  checkPostgresLogs,
  checkPsqlTables,
  checkTrinoLogs,
} from '../what-if/engine-log-checks.ts';
import { postgresLogs, trinoLogs } from './query-logs.ts';

it("reads Trino's logs for a replay", async () => checkTrinoLogs(await trinoLogs()), 600_000);

it.each([{}, { log_min_duration_statement: -1, log_duration: 'on', log_statement: 'all' }])(
  "reads Postgres's logs for a replay, with the settings %o",
  async (settings) => {
    const files = await postgresLogs(settings);
    await checkPostgresLogs(files['postgres.csv'], files['postgres.jsonl']);
    await checkPsqlTables(files);
  },
);

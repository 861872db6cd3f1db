// Saves each case's `EXPLAIN ANALYZE`, and what `auto_explain` logged of the same run. See capture.ts.
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { startPostgres } from '../postgres.ts';
import { chosen, save } from './capture.ts';
import { cases, setup } from './postgres-cases.ts';

const postgres = await startPostgres({
  settings: {
    work_mem: '256MB',
    shared_buffers: '512MB',
    max_parallel_workers_per_gather: 0,
    track_io_timing: 'on',
    log_timezone: 'UTC',
    session_preload_libraries: 'auto_explain',
    'auto_explain.log_analyze': 'on',
    'auto_explain.log_buffers': 'on',
    'auto_explain.log_verbose': 'on',
    'auto_explain.log_settings': 'on',
    'auto_explain.log_format': 'json',
  },
});
const asText = { getTypeParser: () => (text) => text };

async function holdLocks(sql) {
  const rival = await postgres.connect();
  await rival.query(`BEGIN; ${sql}`);
  sleep(2000).then(() => rival.end());
}

try {
  await postgres.query(setup);
  for (const [name, { sql, before = '', rival }] of chosen(cases)) {
    const client = await postgres.connect({ types: asText });
    await client.query(`${before}; SET auto_explain.log_min_duration = 0`);
    if (rival) await holdLocks(rival);
    const logged = (await readFile(postgres.logFile)).length;
    const { rows } = await client.query(
      `EXPLAIN (ANALYZE, VERBOSE, BUFFERS, SETTINGS, FORMAT JSON) ${sql}`,
    );
    await client.end();
    await save('postgres', `${name}.json`, rows[0]['QUERY PLAN']);
    await save(
      'auto-explain',
      `${name}.log`,
      String((await readFile(postgres.logFile)).subarray(logged)),
    );
  }
} finally {
  await postgres.stop();
}

// Makes real engines run a few known queries, and returns their logs of them, by file name.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { pgProgram, startPostgres } from './postgres.ts';
import { startTrino } from './trino.ts';

/** One query may run. That of `ann` does, `bob` waits for it, and `cy` cancels while it waits. */
export async function trinoLogs() {
  const events = [];
  const listener = createServer(async (request, reply) => {
    events.push(await text(request));
    reply.end();
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const group = { name: 'all', softMemoryLimit: '90%', hardConcurrencyLimit: 1, maxQueued: 9 };
  const trino = await startTrino({
    plugins: ['resource-group-managers', 'http-event-listener'],
    files: {
      'etc/groups.json': JSON.stringify({ rootGroups: [group], selectors: [{ group: 'all' }] }),
      'etc/resource-groups.properties':
        'resource-groups.configuration-manager=file\nresource-groups.config-file=etc/groups.json',
      'etc/event-listener.properties': [
        'event-listener.name=http',
        'http-event-listener.log-created=true',
        'http-event-listener.log-completed=true',
        `http-event-listener.connect-ingest-uri=http://127.0.0.1:${listener.address().port}`,
      ].join('\n'),
    },
  });
  const as = (user) => ({
    'x-trino-user': user,
    'x-trino-source': 'dbt',
    'x-trino-client-tags': 'nightly,etl',
    'x-trino-resource-estimate': 'EXECUTION_TIME=90s',
  });
  const get = async (path) => (await fetch(trino.url + path, { headers: as('test') })).text();
  async function queryOf(user, state) {
    for (; ; await sleep(50)) {
      const list = JSON.parse(await get(`/v1/query?state=${state}`));
      const found = list.find(({ session }) => session.user === user);
      if (found) return found.queryId;
    }
  }
  const cancel = (id) =>
    fetch(`${trino.url}/v1/query/${id}`, { method: 'DELETE', headers: as('test') });
  try {
    const endless = 'SELECT max(comment) FROM tpch.sf1000.orders';
    const ended = [trino.query(endless, as('ann')).catch(() => {})];
    const ann = await queryOf('ann', 'RUNNING');
    ended.push(trino.query('SELECT 1', as('bob')));
    const bob = await queryOf('bob', 'QUEUED');
    ended.push(trino.query('SELECT 2', as('cy')).catch(() => {}));
    const cy = await queryOf('cy', 'QUEUED');
    await sleep(1000);
    await cancel(cy);
    await sleep(1000);
    await cancel(ann);
    await Promise.all(ended);
    const columns = await trino.query('DESCRIBE system.runtime.queries');
    const table = await trino.query('SELECT * FROM system.runtime.queries');
    const isOurs = (json) => /"(ann|bob|cy)"/.test(json);
    while (events.filter(isOurs).length < 6) await sleep(100);
    const rows = [columns.rows.map(([name]) => name), ...table.rows];
    const quoted = (cell) => `"${Array.isArray(cell) ? `[${cell}]` : (cell ?? '')}"`;
    const [header, ...lines] = rows.map((row) => row.map(quoted).join());
    const list = JSON.parse(await get('/v1/query')).map((query) => JSON.stringify(query));
    return {
      'trino-events.jsonl': events.filter(isOurs).join('\n'),
      'trino-query-list.txt': `[${list.filter(isOurs).join(',\n')}]`,
      'trino-runtime-queries.csv': [header, ...lines.filter(isOurs)].join('\n'),
      'trino-query-info.jsonl': await get(`/v1/query/${bob}`),
    };
  } finally {
    await trino.stop();
    listener.close();
  }
}

/** `ann` sleeps for 0.3 s by the simple protocol, `bob` for 0.2 s by the extended one, `cy` fails. */
export async function postgresLogs(settings = {}) {
  const postgres = await startPostgres({
    users: ['ann', 'bob', 'cy'],
    settings: { logging_collector: 'on', log_destination: 'csvlog,jsonlog', log_filename: 'pg' },
  });
  try {
    for (const [name, value] of Object.entries({ log_min_duration_statement: 0, ...settings })) {
      await postgres.query(`ALTER ROLE ALL SET ${name} = '${value}'`);
    }
    for (const [user, ...query] of [
      ['ann', 'SELECT pg_sleep(0.3),\n\'a "b", c\''],
      ['bob', 'SELECT pg_sleep($1)', [0.2]],
      ['cy', 'SELECT 1 / 0'],
    ]) {
      const client = await postgres.connect({ user, application_name: 'dbt' });
      await client.query(...query).catch(() => {});
      await client.end();
    }
    await postgres.query(`CREATE TABLE history AS SELECT * FROM (VALUES
      ('ann', 'SELECT a || b,\n  c', timestamptz '2027-01-14 13:00:05+00', interval '1.5 s'),
      ('bob', '"é漢" | x', '2027-01-14 13:00:06+00', '1 day 2 s')) t("user", sql, start, run)`);
    const psql = async (...flags) => {
      const words = ['-X', ...flags, '-c', 'TABLE history'];
      const env = { ...postgres.env(), PGCLIENTENCODING: 'UTF8' };
      return (await promisify(execFile)(pgProgram('psql'), words, { env })).stdout;
    };
    const tables = {
      'psql.txt': await psql(),
      'psql-border.txt': await psql('-P', 'border=2'),
      'psql-unicode.txt': await psql('-P', 'linestyle=unicode'),
      'psql-expanded.txt': await psql('-x'),
    };
    const read = (name) => readFile(join(postgres.folder, 'data/log', name), 'utf8');
    while (!(await read('pg.json')).includes('division by zero')) await sleep(100);
    return {
      'postgres.csv': await read('pg.csv'),
      'postgres.jsonl': await read('pg.json'),
      ...tables,
    };
  } finally {
    await postgres.stop();
  }
}

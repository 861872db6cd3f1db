import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cliBesideServer } from '../cli/support.ts';
import { scratchFolder } from '../support/sluice.ts';
import { password, pgProgram } from './postgres.ts';
import { eventually, run, slots, usePostgres } from './postgres-site.ts';

const guarded = usePostgres();
const folder = join(import.meta.dirname, 'postgres-clients');

const psqlScript = [
  ...['CREATE TEMP TABLE t AS SELECT generate_series(1, 5) n', '\\copy t to stdout'],
  ...['\\set FETCH_COUNT 2', 'TABLE t', 'SELECT 1/0', '\\df pg_sleep', 'LISTEN a; NOTIFY b'],
].flatMap((command) => ['-c', command]);

const jdbcUrl = (port) =>
  `jdbc:postgresql://127.0.0.1:${port}/postgres?user=ann&password=${password}`;

describe('on one slot, and with no change', () => {
  it.each([
    ['psql', /division by zero/, () => [pgProgram('psql'), ['-X', ...psqlScript]]],
    [
      'psycopg',
      /57014\n\(1500,\)/,
      () => ['/usr/bin/python3', [join(folder, 'psycopg_client.py')]],
    ],
    [
      'JDBC',
      /57014\ntrue/,
      (port) => [
        'java',
        ['-cp', '/usr/share/java/postgresql.jar', join(folder, 'JdbcClient.java'), jdbcUrl(port)],
      ],
    ],
  ])('%s prints what it does on a direct connection', async (_, expected, command) => {
    const { postgres, proxy } = await guarded(slots(1), { notices: false });
    const [direct, proxied] = await Promise.all(
      [postgres.port, proxy.port].map((port) =>
        run(...command(port), { env: { ...postgres.env(port, 'ann'), LANG: 'C.UTF-8' } }),
      ),
    );
    expect(direct.output).toMatch(expected);
    expect(proxied).toEqual(direct);
    expect(await proxy.metric('queries_total', 'completed')).toBeGreaterThan(1);
  });

  it('pgbench keeps its books in all three modes, with every client after one row', async () => {
    const { postgres, proxy } = await guarded(slots(1));
    const pgbench = (...args) => run(pgProgram('pgbench'), args, { env: postgres.env(proxy.port) });
    expect((await pgbench('-i')).code).toBe(0);
    for (const mode of ['simple', 'extended', 'prepared']) {
      const { output } = await pgbench('-n', '-M', mode, '-c', '6', '-t', '50');
      expect(output, mode).toContain('actually processed: 300/300');
    }
    const [books] = await postgres.query(`SELECT count(*)::int AS transactions,
      sum(delta) = (SELECT sum(bbalance) FROM pgbench_branches) AS balanced FROM pgbench_history`);
    expect(books).toEqual({ transactions: 900, balanced: true });
  });

  it('pg_basebackup works, and takes no slot', async () => {
    const { postgres, proxy, occupy } = await guarded(slots(1));
    await occupy();
    const args = ['-D', await scratchFolder(), '--checkpoint', 'fast', '--no-sync'];
    const env = postgres.env(proxy.port);
    expect(await run(pgProgram('pg_basebackup'), args, { env })).toMatchObject({ code: 0 });
  });
});

it('`sluice proxy postgres` drains on SIGTERM, and logs no SQL', async () => {
  const { postgres, active } = await guarded();
  const rules = [{ name: 'no', when: { queryType: 'DELETE' }, reject: 'No.' }];
  const { cwd, start, server } = await cliBesideServer({ rules });
  await writeFile(join(cwd, 'token'), `${await server.service.token}\n`);
  const addresses = ['--listen', '0', '--status', '0', '--upstream', `127.0.0.1:${postgres.port}`];
  const { child, output, ended } = start([
    'proxy',
    'postgres',
    '--token-file',
    'token',
    ...addresses,
  ]);
  await eventually(() => output.stdout).toContain('Listening');
  const { listen, status } = JSON.parse(output.stdout.trim().split('\n').at(-1));
  const connect = () => postgres.connect({ port: Number(listen.split(':')[1]) });
  const [idle, working, endless] = [await connect(), await connect(), await connect()];
  const farewell = new Promise((resolve) => idle.once('error', resolve));
  await expect(idle.query('DELETE FROM salaries')).rejects.toMatchObject({ code: '42501' });
  await working.query('BEGIN; CREATE TABLE saved ()');
  const canceled = endless.query('SELECT pg_sleep(600) AS salaries').catch((error) => error);
  await eventually(() => active('pg_sleep(600)')).toBe(1);

  child.kill('SIGTERM');
  expect((await farewell).code).toBe('57P01');
  expect((await fetch(`http://${status}/health`)).status).toBe(503);
  await expect(connect()).rejects.toMatchObject({ code: '57P03' });
  await working.query('INSERT INTO saved DEFAULT VALUES');
  await working.query('COMMIT');
  child.kill('SIGTERM');
  expect((await canceled).message).toContain('shutting down');

  const { code, stdout, stderr } = await ended;
  expect(code).toBe(0);
  expect(stdout + stderr).not.toMatch(/salaries/i);
  expect(await active('pg_sleep(600)')).toBe(0);
  expect(await postgres.query('TABLE saved')).toHaveLength(1);
  expect((await server.admin.get('/v1/queues/SMALL')).body).toMatchObject({ running: 0 });
});

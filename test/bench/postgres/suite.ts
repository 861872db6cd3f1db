import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { password, startPostgres } from '../../engines/postgres.ts';
import { startListener } from '../processes.ts';
import { startProxyProcess } from '../proxy-process.ts';
import { startRig } from '../rig.ts';
import { dashboards, makeTables } from './dashboards.ts';
import { largeResult, manyWaiting, pgbench, selects } from './loads.ts';

const config = { slowSeconds: 0.05, costThreshold: 2000, queues: { LARGE: { limit: 2 } } };
const allParts = ['selects', 'result', 'dashboards', 'waiting'];

/** `sluice proxy postgres` beside a direct connection and PgBouncer, before one Postgres. */
export async function benchPostgres({ hopMs, parts = allParts }) {
  const postgres = await startPostgres({
    settings: { max_connections: 2100, max_parallel_workers_per_gather: 0, jit: 'off' },
    files: { 'pg_hba.conf': 'host all all 127.0.0.1/32 trust\n' },
  });
  const rig = await startRig({ hopMs, config });
  const admin = rig.as('admin', ['sluice-admins']);
  const upstream = ['--upstream', `127.0.0.1:${postgres.port}`];
  const sluice = ['--url', rig.url, '--token', await admin.token];
  const proxy = await startProxyProcess(['postgres', ...upstream, ...sluice]);
  const pgbouncer = await startPgBouncer(postgres);
  const ways = { direct: postgres, pgbouncer, proxy };
  const site = { postgres, proxy, admin };
  async function eachWay(measure) {
    const figures = {};
    for (const [name, way] of Object.entries(ways)) figures[name] = await measure(way);
    return figures;
  }
  const measures = {
    async selects() {
      await pgbench(postgres, postgres, ['-i', '-q']);
      await selects(postgres, proxy, { clients: 16, seconds: 3 });
      return {
        '16 clients': await eachWay((way) => selects(postgres, way, { clients: 16, seconds: 8 })),
        '1 client': await eachWay((way) => selects(postgres, way, { clients: 1, seconds: 3 })),
      };
    },
    result: () => eachWay((way) => largeResult(postgres, way)),
    async dashboards() {
      const queries = await makeTables(postgres);
      return eachWay((way) => dashboards(postgres, way, queries));
    },
    waiting: () => manyWaiting(site),
  };
  try {
    const figures = {};
    for (const part of parts) figures[part] = await measures[part]();
    return figures;
  } finally {
    pgbouncer.stop();
    await proxy.stop();
    rig.stop();
    await postgres.stop();
  }
}

/** It pools by transaction, with its default of 20 connections to the server. */
async function startPgBouncer({ port, folder }) {
  const [settings, users] = [join(folder, 'pgbouncer.ini'), join(folder, 'users.txt')];
  writeFileSync(users, `"postgres" "${password}"\n`);
  const listener = await startListener('/usr/sbin/pgbouncer', (listenPort) => {
    const lines = [
      ...['[databases]', `* = host=127.0.0.1 port=${port}`, '[pgbouncer]'],
      ...['listen_addr = 127.0.0.1', `listen_port = ${listenPort}`, 'unix_socket_dir ='],
      ...['pool_mode = transaction', 'auth_type = trust', `auth_file = ${users}`],
    ];
    writeFileSync(settings, `${lines.join('\n')}\n`);
    return [...(process.getuid() === 0 ? ['--user', 'postgres'] : []), '--quiet', settings];
  });
  return { ...listener, port: Number(new URL(listener.url).port) };
}

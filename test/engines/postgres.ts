// A real Postgres for tests, on loopback: Debian's, or the one whose `pg_config` is on the PATH.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile, chown, mkdtemp, open, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort } from '../bench/processes.ts';

export const pgConfig = (flag) => execFileSync('pg_config', [flag], { encoding: 'utf8' }).trim();

/** The path of one of Postgres's programs, such as `psql` or `pgbench`. */
export const pgProgram = (name) => join(pgConfig('--bindir'), name);

/** Postgres will not run as root, so root runs it as the account that Debian makes for it. */
function serverAccount() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

/** Every user's password. */
export const password = 'only-for-tests';

/**
 * Starts a Postgres whose superuser is `postgres`, and which asks everyone for a password by SCRAM.
 *
 * - `settings` add to postgresql.conf.
 * - `users` are made, each with the right to create tables.
 * - `files` are written into its data folder, such as `pg_hba.conf` or `server.crt`.
 */
export async function startPostgres({ settings = {}, users = [], files = {} } = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-postgres-'));
  const account = serverAccount();
  const give = (path) => chown(path, account.uid ?? -1, account.gid ?? -1);
  const data = join(folder, 'data');
  const port = await freePort();
  await give(folder);
  await writeFile(join(folder, 'password'), password);
  const init = ['-D', data, '-U', 'postgres', '-A', 'scram-sha-256', '--pwfile', 'password'];
  await promisify(execFile)(pgProgram('initdb'), [...init, '-N', '-E', 'UTF8', '--locale', 'C'], {
    ...account,
    cwd: folder,
  });
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', fsync: 'off' };
  const lines = Object.entries({ ...all, ...settings }).map(([name, is]) => `${name} = '${is}'\n`);
  await appendFile(join(data, 'postgresql.conf'), lines.join(''));
  for (const [name, content] of Object.entries(files)) {
    await writeFile(join(data, name), content, { mode: 0o600 });
    await give(join(data, name));
  }

  const logFile = join(folder, 'server.log');
  const log = await open(logFile, 'w');
  const stdio = ['ignore', log.fd, log.fd];
  const server = spawn(pgProgram('postgres'), ['-D', data], { ...account, cwd: folder, stdio });
  const exited = once(server, 'exit');
  const kill = () => server.kill('SIGQUIT');
  process.once('exit', kill);
  await log.close();

  /** A connected node-postgres client, which the caller must end. Give a `port` to use a proxy. */
  async function connect(options = {}) {
    const own = { host: '127.0.0.1', port, user: 'postgres', database: 'postgres', password };
    const client = new pg.Client({ ...own, ...options });
    // A lost connection also fails the client's next query, which is where a test looks for it.
    client.on('error', () => {});
    await client.connect();
    return client;
  }

  let admin;
  async function stop() {
    await admin?.end();
    process.off('exit', kill);
    kill();
    await exited;
    await rm(folder, { recursive: true, force: true });
  }

  for (const deadline = Date.now() + 60_000; !admin; ) {
    if (server.exitCode !== null || Date.now() > deadline) {
      const text = await readFile(logFile, 'utf8');
      await stop();
      throw new Error(`Postgres did not start. Its log ends:\n${text.slice(-4000)}`);
    }
    admin = await connect().catch(() => sleep(100));
  }
  /** The rows of a query, which the superuser runs directly. */
  const query = async (sql, values) => (await admin.query(sql, values)).rows;
  for (const user of users) await query(`CREATE USER "${user}" PASSWORD '${password}'`);
  await query('GRANT ALL ON SCHEMA public TO PUBLIC');

  /** The environment in which libpq's programs connect to it, or to a proxy's port. */
  const env = (to = port, user = 'postgres') => ({
    ...{ PATH: process.env.PATH, PGHOST: '127.0.0.1', PGPORT: String(to) },
    ...{ PGUSER: user, PGPASSWORD: password, PGDATABASE: 'postgres' },
  });
  return { port, folder, logFile, connect, query, env, stop };
}

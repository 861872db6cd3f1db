import { execFile } from 'node:child_process';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { postgresProxyFor, rawClient, startup } from '../proxy/postgres-wire.ts';
import { patiently } from '../sdk/support.ts';
import { startSluice } from '../support/sluice.ts';
import { startPostgres } from './postgres.ts';

export const slots = (limit, more = {}) => ({ queues: { SMALL: { limit, ...more } } });
export const eventually = (read) => expect.poll(read, patiently);

/** Runs a program to its end, and gives its exit code and all that it printed. */
export const run = (program, args, options) =>
  new Promise((resolve) => {
    execFile(program, args, { maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr, output: stdout + stderr }),
    );
  });

/** Tests that speak the protocol by hand log in as `trusted`, who needs no password. */
const hba = ['all trusted 127.0.0.1/32 trust', 'all,replication all 127.0.0.1/32 scram-sha-256'];

/** Starts one Postgres for a file's tests. Each test calls the result for a Sluice and a proxy. */
export function usePostgres(options = {}) {
  let postgres;
  beforeAll(async () => {
    const files = { 'pg_hba.conf': hba.map((line) => `host ${line}\n`).join('') };
    const given = typeof options === 'function' ? await options() : options;
    const users = ['ann', 'bob', 'trusted'];
    postgres = await startPostgres({ users, ...given, files: { ...files, ...given.files } });
  });
  afterAll(() => postgres?.stop());

  return async function guarded(config = {}, proxyOptions = {}) {
    const server = await startSluice({ config });
    const proxy = await postgresProxyFor(server, postgres.port, proxyOptions);

    /** A node-postgres client of the proxy, which lists the notices that it gets. */
    async function connect(clientOptions = {}) {
      const client = await postgres.connect({ port: proxy.port, user: 'ann', ...clientOptions });
      onTestFinished(() => client.connection.stream.destroy());
      client.notices = [];
      client.on('notice', ({ message }) => client.notices.push(message));
      client.value = async (sql, values) =>
        Object.values((await client.query(sql, values)).rows[0])[0];
      /** The error of a query, which must fail. */
      client.errorOf = (sql, values) =>
        client.query(sql, values).then(
          () => 'It did not fail.',
          (error) => error,
        );
      return client;
    }

    async function connectRaw(port = proxy.port) {
      const client = await rawClient(port);
      client.send(startup('trusted'));
      const { body } = (await client.until('Z')).find(({ type }) => type === 'K');
      return { ...client, cancelKey: body };
    }

    /** How many backends are running SQL that has this text in it. */
    async function active(text) {
      const others = "state = 'active' AND pid <> pg_backend_pid()";
      const sql = `SELECT pid FROM pg_stat_activity WHERE ${others} AND strpos(query, $1) > 0`;
      return (await postgres.query(sql, [text])).length;
    }

    /** Takes a slot of `SMALL`, until the function that it gives is called. */
    async function occupy() {
      const { body } = await server.admin.post('/v1/leases', { ttlSeconds: 600 });
      expect(body.state).toBe('granted');
      return () => server.admin.post(`/v1/leases/${body.leaseId}/release`, {});
    }

    const jobs = async () => (await server.admin.get('/v1/jobs')).body.jobs;
    const untilWaiting = (count = 1) => eventually(() => proxy.metric('waiting')).toBe(count);
    return { postgres, server, proxy, connect, connectRaw, active, occupy, jobs, untilWaiting };
  };
}

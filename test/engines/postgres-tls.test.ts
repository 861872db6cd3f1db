import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { afterAll, describe, expect, it } from 'vitest';
import { int32, packet, requestCodes } from '../../clients/proxy/postgres/wire/messages.ts';
import { onMessages, rawClient, startup } from '../proxy/postgres-wire.ts';
import { pgProgram } from './postgres.ts';
import { eventually, run, slots, usePostgres } from './postgres-site.ts';

const folder = mkdtempSync(join(tmpdir(), 'sluice-certificates-'));
afterAll(() => rmSync(folder, { recursive: true }));

function certificate(name) {
  const [tlsCert, tlsKey] = ['crt', 'key'].map((ending) => join(folder, `${name}.${ending}`));
  const kind = '-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'.split(' ');
  const subject = ['-subj', `/CN=${name}`, '-addext', 'subjectAltName=IP:127.0.0.1'];
  const files = ['-out', tlsCert, '-keyout', tlsKey];
  execFileSync('openssl', ['req', ...kind, ...subject, ...files], { stdio: 'pipe' });
  return { tlsCert, tlsKey };
}

const [own, other] = [certificate('postgres'), certificate('other')];
const guarded = usePostgres({
  settings: { ssl: 'on' },
  files: { 'server.crt': readFileSync(own.tlsCert), 'server.key': readFileSync(own.tlsKey) },
});
const verified = { upstreamCa: own.tlsCert };
const fullyVerifies = ({ tlsCert }) => `sslmode=verify-full sslrootcert=${tlsCert}`;

describe('TLS', () => {
  it.each([
    ['on neither side', {}, 'sslmode=prefer', /^f/],
    ['to Postgres alone', verified, 'sslmode=prefer', /^t/],
    ['to Postgres, unverified on request', { upstreamTls: 'no-verify' }, 'sslmode=prefer', /^t/],
    ['from the client alone', other, fullyVerifies(other), /^f/],
    [
      'on both sides, with one certificate',
      { ...own, ...verified },
      'channel_binding=require',
      /^t/,
    ],
    ['on both sides, with two', { ...other, ...verified }, 'channel_binding=disable', /^t/],
    [
      'with two, which libpq notices',
      { ...other, ...verified },
      'sslmode=prefer',
      /channel binding/,
    ],
    ['is needed once the proxy has a certificate', other, 'sslmode=disable', /needs TLS/],
    [
      'to a Postgres that it cannot verify',
      { upstreamTls: 'verify' },
      'sslmode=prefer',
      /self.signed/,
    ],
  ])('%s', async (_, options, settings, expected) => {
    const { postgres, proxy } = await guarded({}, options);
    const sql = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
    const env = postgres.env(proxy.port, 'ann');
    expect((await run(pgProgram('psql'), ['-XAtc', sql, settings], { env })).output).toMatch(
      expected,
    );
  });

  it('carries a large result, and the cancel of a client that has gone', async () => {
    const { connect, active } = await guarded(slots(1), { ...other, ...verified });
    const client = await connect({ ssl: { ca: readFileSync(other.tlsCert) } });
    expect(await client.value("SELECT repeat('x', 20000000)")).toHaveLength(20_000_000);
    void client.errorOf('SELECT pg_sleep(600)');
    await eventually(() => active('pg_sleep(600)')).toBe(1);
    client.connection.stream.destroy();
    await eventually(() => active('pg_sleep(600)')).toBe(0);
  });

  it('may begin at once, as Postgres 17 allows, if the client names the protocol', async () => {
    const { proxy } = await guarded({}, other);
    async function firstReply(ALPNProtocols) {
      const ca = readFileSync(other.tlsCert);
      const socket = connectTls({ host: '127.0.0.1', port: proxy.port, ca, ALPNProtocols });
      await once(socket, 'secureConnect');
      socket.write(startup('ann'));
      return new Promise((resolve) => onMessages(socket, resolve)).finally(() => socket.destroy());
    }
    expect([await firstReply(['postgresql']), await firstReply()]).toEqual(['R', 'E']);
  });

  it('is refused if bytes came behind the request for it', async () => {
    const { proxy } = await guarded({}, other);
    const client = await rawClient(proxy.port);
    client.send(packet(int32(requestCodes.tls)), startup('trusted'));
    expect((await client.until('E')).at(-1).text).toContain('ahead of TLS');
  });
});

import { execFileSync } from 'node:child_process';
import { pbkdf2Sync } from 'node:crypto';
import { join } from 'node:path';
import { freePort } from '../bench/processes.ts';
import { startTrino } from './trino.ts';

/** Trino forgets a query whose client is silent for this long. */
export const clientTimeoutSeconds = 8;

/** The header that logs a user in. */
export const loginOf = (user, password = 'secret') => ({
  authorization: `Basic ${btoa(`${user}:${password}`)}`,
});

const salt = Buffer.from('00ff', 'hex');
const hash = pbkdf2Sync('secret', salt, 1000, 64, 'sha1').toString('hex');
const rules = {
  queries: [
    { user: 'banned', allow: [] },
    { user: 'test', allow: ['execute', 'view', 'kill'] },
    { allow: ['execute'] },
  ],
  impersonation: [{ original_user: 'ann', new_user: 'cat' }],
};

/**
 * A Trino that takes any user over HTTP, and passwords over HTTPS: `secret`, for ann and bob. Ann may
 * act as cat, and `banned` may run nothing. A query of `slow.default.NAME` runs for as long as its
 * name says, and takes no CPU.
 */
export async function startSecuredTrino() {
  const selfSigned = '-x509 -newkey rsa:2048 -nodes -days 2 -keyout - -subj /CN=localhost';
  const names = ['-addext', 'subjectAltName=DNS:localhost'];
  const pem = execFileSync('openssl', ['req', ...selfSigned.split(' '), ...names], {
    stdio: 'pipe',
  });
  const tlsPort = await freePort();
  const trino = await startTrino({
    plugins: ['password-authenticators', 'blackhole', 'memory'],
    config: {
      'query.client.timeout': `${clientTimeoutSeconds}s`,
      'query.max-history': 1000,
      'internal-communication.shared-secret': 'a-secret-that-only-the-tests-use',
      'http-server.authentication.type': 'PASSWORD',
      'http-server.authentication.allow-insecure-over-http': true,
      'http-server.process-forwarded': true,
      'http-server.https.enabled': true,
      'http-server.https.port': tlsPort,
      'http-server.https.keystore.path': 'tls.pem',
    },
    files: {
      'tls.pem': pem,
      'etc/catalog/slow.properties': 'connector.name=blackhole',
      'etc/catalog/memory.properties': 'connector.name=memory',
      'etc/password-authenticator.properties':
        'password-authenticator.name=file\nfile.password-file=passwords',
      passwords: ['ann', 'bob'].map((user) => `${user}:1000:00ff:${hash}`).join('\n'),
      'etc/access-control.properties': 'access-control.name=file\nsecurity.config-file=rules.json',
      'rules.json': JSON.stringify(rules),
    },
  });
  for (const [name, time] of Object.entries({ moment: '300ms', seconds: '1.5s', hour: '1h' })) {
    await trino.query(`CREATE TABLE slow.default.${name} (n int) WITH (
      split_count = 1, pages_per_split = 1, rows_per_page = 1, page_processing_delay = '${time}')`);
  }
  return {
    ...trino,
    tlsUrl: `https://localhost:${tlsPort}`,
    pemFile: join(trino.folder, 'tls.pem'),
  };
}

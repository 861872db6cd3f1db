import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { localConsole } from '../../clients/console/server/site.ts';
import { startLocalServer } from '../../infra/local/local-server.ts';
import { systemClock } from '../../shared/core/clock.ts';
import { httpCaller } from './http-caller.ts';
import { replyFault } from './reply-fault.ts';

export const secret = 'a-secret-that-only-the-tests-use';

/** A folder that is removed when the test ends. */
export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-test-'));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** A clock that runs in real time, and that a test can also move forward. */
export function movableClock() {
  let aheadMs = 0;
  return {
    now: () => Date.now() + aheadMs,
    after: systemClock.after,
    advance(ms) {
      aheadMs += ms;
    },
  };
}

/**
 * Starts the real handlers on the embedded stores, for one test. It takes the options of
 * `startLocalServer`. Every reply is checked against the route table.
 *
 * With SLUICE_TEST_DYNAMODB set to an endpoint, it uses a table of its own there instead.
 */
export async function startSluice(options = {}) {
  const logs = [];
  const write = (level) => (message, fields) => {
    logs.push({ level, message, ...fields });
    if (level === 'error') console.error(message, fields);
  };
  const clock = options.clock ?? movableClock();
  const dataDir = options.dataDir ?? (await scratchFolder());
  const server = await startLocalServer({
    port: 0,
    secret,
    site: localConsole,
    log: { info: write('info'), warn: write('warn'), error: write('error') },
    dynamodbEndpoint: process.env.SLUICE_TEST_DYNAMODB,
    ...options,
    settings: { tableName: `sluice-${randomUUID()}`, ...options.settings },
    clock,
    dataDir,
  });
  onTestFinished(server.stop);

  const as = (user, groups = []) =>
    httpCaller(server.url, { secret, user, groups }, (call) => {
      expect(replyFault(call)).toBeUndefined();
    });
  return {
    ...server,
    clock,
    dataDir,
    logs,
    as,
    admin: as('admin', ['sluice-admins']),
    service: as('gateway', ['sluice-services']),
  };
}

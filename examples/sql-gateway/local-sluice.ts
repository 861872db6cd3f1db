/** What `sluice serve --config FILE --launchers FILE` does, inside the demo's own process. */

import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { localConsole } from '../../clients/console/server/site.ts';
import { startLocalServer } from '../../infra/local/local-server.ts';
import { signToken } from '../../infra/local/tokens.ts';

/** Heavy queries get a slot for each core, up to a number whose burst any machine has the memory for. */
export const heavySlots = Math.min(availableParallelism(), 32);

const config = {
  costThreshold: 10_000_000,
  queues: { SMALL: { limit: 20 }, LARGE: { limit: heavySlots } },
};

export async function startSluice(dataDir: string, databasePath: string, engineKey: string) {
  const enginePath = fileURLToPath(new URL('engine.ts', import.meta.url));
  const launchers = {
    DUCKDB: {
      command: [process.execPath, ...process.execArgv, enginePath, databasePath, '{port}'],
      // With Node's usual four threads, the engine would itself queue all queries but four.
      env: { ENGINE_KEY: engineKey, UV_THREADPOOL_SIZE: String(10 * heavySlots) },
      endpoint: 'http://127.0.0.1:{port}',
      ready: 'http://127.0.0.1:{port}/ready',
    },
  };
  const server = await startLocalServer({
    port: 0,
    dataDir,
    config,
    launchers,
    site: localConsole,
  });
  const cleanup = setInterval(() => server.cleanUp().catch(() => {}), 10_000);
  return {
    url: server.url,
    consoleLink: server.consoleLink,
    token: await signToken(server.secret, { user: 'gateway', groups: ['sluice-services'] }),
    stop() {
      clearInterval(cleanup);
      return server.stop();
    },
  };
}

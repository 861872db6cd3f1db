import { writeFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { readLaunchersFile } from '../../../infra/local/launchers-file.ts';
import { type LocalServer, startLocalServer } from '../../../infra/local/local-server.ts';
import { StartError } from '../../../infra/local/start-error.ts';
import { readConfigFile } from '../../../shared/config/config-file.ts';
import { Problem } from '../../../shared/core/problem.ts';
import { localConsole } from '../../console/server/site.ts';
import { type ServeOptions, serverFile } from '../commands/serve-options.ts';

const cleanupEveryMs = 10_000;
const configRefreshEveryMs = 1500;

/** It is TypeScript in a clone, and JavaScript in the package. */
export const profileServer = new URL(`profile-server${extname(import.meta.url)}`, import.meta.url);

/** Runs local mode until it is signalled. If it cannot start, it says why and sets the exit code. */
export async function serve({ config, launchers, ...options }: ServeOptions): Promise<void> {
  let server: LocalServer | undefined;
  try {
    const file = launchers === undefined ? undefined : readLaunchersFile(launchers);
    server = await startLocalServer({
      ...options,
      launchers: file?.launchers,
      site: localConsole,
      profileServer,
      config: config === undefined ? undefined : readConfigFile(config),
    });
    server.warnings.push(...(file?.warnings ?? []));
    await writeFile(join(options.dataDir, serverFile), JSON.stringify({ url: server.url }));
  } catch (error) {
    await server?.stop();
    if (!isForTheUser(error)) throw error;
    console.error(`Sluice cannot start: ${error.message}`);
    process.exitCode = 1;
    return;
  }

  // A call that is cut off is safe to send again, so there is nothing to wait for but the stores.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => server.stop().finally(() => process.exit()));
  }
  void repeat(server.cleanUp, cleanupEveryMs);
  void repeat(server.refreshConfig, configRefreshEveryMs);
  console.log(banner(server, options.dataDir));
}

/** An error that has a `syscall` is the system's refusal, as when the disk is full. */
function isForTheUser(error: unknown): error is Error {
  return error instanceof StartError || error instanceof Problem || 'syscall' in Object(error);
}

/** A run that fails has been logged, or will be met by a request. The next may do better. */
async function repeat(work: () => Promise<unknown>, everyMs: number): Promise<void> {
  for (;;) {
    await delay(everyMs);
    await Promise.allSettled([work()]);
  }
}

function banner(server: LocalServer, dataDir: string): string {
  const { url, adminToken: token, consoleLink, warnings } = server;
  return [
    `Sluice is listening on ${url}, with its data in ${dataDir}`,
    ...warnings.map((warning) => `Warning: ${warning}`),
    '',
    `Console: ${consoleLink}`,
    '',
    `Admin token: ${token}`,
    '',
    'Ask for a slot:',
    `  curl -s ${url}/v1/leases -H 'Authorization: Bearer ${token}' -d '{"cost": 1000}'`,
    '',
  ].join('\n');
}

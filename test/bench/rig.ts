import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { httpCaller } from '../support/http-caller.ts';

export const secret = 'a-secret-that-only-the-benchmarks-use';

/** Starts one of this folder's scripts, and waits for the URL that it prints. */
export async function startScript(name, ...args) {
  const path = fileURLToPath(new URL(name, import.meta.url));
  const child = spawn(process.execPath, ['--import', 'tsx', path, ...args.map(String)], {
    stdio: ['ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
  });
  const stop = () => {
    process.off('exit', stop);
    child.kill('SIGKILL');
  };
  process.on('exit', stop);
  const failed = once(child, 'exit').then(() => Promise.reject(new Error(`${name} ended`)));
  const [url] = await Promise.race([once(createInterface(child.stdout), 'line'), failed]);
  return { url, pid: child.pid, stop };
}

export const startRelay = (url, hopMs) => startScript('relay.ts', new URL(url).port, hopMs);

/** Sluice and its table, each in a process of its own, with `hopMs` a round trip on both hops. */
export async function startRig({ hopMs, ...options }) {
  const dataDir = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  const store = await startScript('dynalite.ts');
  const toStore = await startRelay(store.url, hopMs);
  const serverOptions = { port: 0, dataDir, secret, dynamodbEndpoint: toStore.url, ...options };
  const server = await startScript('server.ts', JSON.stringify(serverOptions));
  const toServer = await startRelay(server.url, hopMs);
  return {
    url: toServer.url,
    store,
    server,
    as: (user, groups = []) => httpCaller(toServer.url, { secret, user, groups }),
    stop() {
      for (const part of [toServer, server, toStore, store]) part.stop();
      rmSync(dataDir, { recursive: true, force: true });
    },
  };
}

export function percentile(values, fraction) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * fraction))];
}

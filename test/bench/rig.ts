import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { startLocalServer } from '../../infra/local/local-server.ts';
import { systemClock } from '../../shared/core/clock.ts';
import { httpCaller } from '../support/http-caller.ts';
import { scratchFolder, startProgram, stopAll } from './processes.ts';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

export const secret = 'a-secret-that-only-the-benchmarks-use';

/** Starts one of this folder's scripts, and waits for the URL that it prints. */
export async function startScript(name, ...args) {
  const path = fileURLToPath(new URL(name, import.meta.url));
  const stdio = ['ignore', 'pipe', 'inherit', 'ipc'];
  const script = startProgram(process.execPath, ['--import', 'tsx', path, ...args], stdio);
  const firstLine = once(createInterface(script.child.stdout), 'line');
  const [url] = await Promise.race([firstLine, script.ended]);
  return { ...script, url };
}

export const startRelay = (url, hopMs) => startScript('relay.ts', new URL(url).port, hopMs);

/** The embedded DynamoDB. `readMeter` gives what it has been asked since the last reading or reset. */
export async function startStore() {
  const store = await startScript('dynalite.ts');
  async function readMeter() {
    store.child.send('read');
    const [reading] = await Promise.race([once(store.child, 'message'), store.ended]);
    return reading;
  }
  return { ...store, readMeter, resetMeter: () => store.child.send('reset') };
}

/** A server and its table, each in a process of its own, with `hopMs` a round trip on both hops. */
export async function startRig({ hopMs, script = 'server.ts', ...options }) {
  const folder = scratchFolder();
  const store = await startStore();
  const toStore = await startRelay(store.url, hopMs);
  const serverOptions = { port: 0, dataDir: folder.path, secret, dynamodbEndpoint: toStore.url };
  const server = await startScript(script, JSON.stringify({ ...serverOptions, ...options }));
  const toServer = await startRelay(server.url, hopMs);
  return {
    url: toServer.url,
    store,
    server,
    relays: [toStore, toServer],
    as: (user, groups = []) => httpCaller(toServer.url, { secret, user, groups }),
    stop: () => stopAll(folder, store, toStore, server, toServer),
  };
}

/** Runs `work` on a server in this process, whose clock stands still until it is advanced. */
export async function withStillServer(options, work) {
  let now = Date.now();
  const clock = {
    now: () => now,
    after: systemClock.after,
    advance(ms) {
      now += ms;
    },
  };
  const folder = scratchFolder();
  const server = await startLocalServer({
    port: 0,
    dataDir: folder.path,
    secret,
    clock,
    ...options,
  });
  try {
    return await work({ ...server, clock, dataDir: folder.path });
  } finally {
    await server.stop();
    folder.stop();
  }
}

/** The body of a reply, unless it is a refusal. */
export function bodyOf({ status, body, text }) {
  if (status >= 300) throw new Error(`${status}: ${text.slice(0, 300)}`);
  return body;
}

export function percentile(values, fraction) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * fraction))];
}

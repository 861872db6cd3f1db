import { sleepersClock } from '../support/clocks.ts';
import { startSharedStore } from '../support/shared-store.ts';
import { oneQueue } from './lease-calls.ts';

/** For `expect.poll`, which otherwise gives up after a second. */
export const patiently = { timeout: 30_000 };

/** A server on a store behind a proxy. `another` starts a further one there, on the same clock. */
export async function startServer(config, clock = sleepersClock()) {
  const store = await startSharedStore();
  const another = async (options = {}) => {
    const server = await store.startServer({ clock, ...options });
    return { ...server, ann: server.as('ann'), bob: server.as('bob') };
  };
  return { ...(await another({ config })), store, proxy: store.proxy, another };
}

/** Two servers with the queue `q`. `ann` calls the first, and `ann2` the second. */
export async function startTwoServers(settings) {
  const first = await startServer(oneQueue(settings));
  return { ...first, ann2: (await first.another()).ann };
}

import { Redis } from 'ioredis';
import { Semaphore } from 'redis-semaphore';
import { isInstalled, startListener, stopAll } from '../processes.ts';
import { startRelay } from '../rig.ts';

/** `redis-semaphore` with its defaults, except that a caller never gives up. Nothing is persisted. */
export const redis = {
  toInstall: () => (isInstalled('redis-server') ? undefined : 'redis-server'),
  async start({ hopMs }) {
    const loopbackInMemory = ['--bind', '127.0.0.1', '--save', ''];
    const store = await startListener('redis-server', (port) => [
      ...loopbackInMemory,
      '--port',
      port,
    ]);
    const relay = await startRelay(store.url, hopMs);
    const client = new Redis(Number(new URL(relay.url).port), '127.0.0.1');
    return {
      async withSlot({ queue, signal }, work) {
        const options = { acquireTimeout: Number.POSITIVE_INFINITY };
        const semaphore = new Semaphore(client, queue.name, queue.limit, options);
        await semaphore.acquire(signal);
        await work();
        await semaphore.release();
      },
      pids: { store: [store.pid], callers: [process.pid], relays: [relay.pid] },
      stop: () => stopAll(store, relay, { stop: () => client.disconnect() }),
    };
  },
};

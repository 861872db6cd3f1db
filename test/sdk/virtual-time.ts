import { setTimeout as delay } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { startSluice } from '../support/sluice.ts';
import { clientOf } from './support.ts';

export const stepMs = 100;

/** The server's own short pauses stay in real time. */
const clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const canceled = new AbortController();
    delay(ms, undefined, canceled).then(callback, () => {});
    return () => canceled.abort();
  },
};

/** A real server and its clients on one fake clock, which stands still while a call is under way. */
export async function inVirtualTime(config = {}, settings = {}) {
  const options = { clock, config, settings: { tableName: 'sluice', ...settings } };
  const server = await startSluice(options);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });
  onTestFinished(() => vi.useRealTimers());
  const ann = server.as('ann');
  await ann.token;
  const networks = [];

  function newClient() {
    const client = clientOf(server, ann);
    networks.push(client.network);
    return client;
  }

  async function pass(ms) {
    for (let passed = 0; passed < ms; passed += stepMs) {
      await vi.advanceTimersByTimeAsync(stepMs);
      await Promise.allSettled(networks.flatMap(({ replies }) => replies.splice(0)));
      await vi.advanceTimersByTimeAsync(0);
    }
  }

  /** Starts a server on the same data, and sends the clients' calls there. */
  async function restart() {
    const { url } = await startSluice({ ...options, dataDir: server.dataDir });
    for (const network of networks) {
      network.intercept = ({ path }, forward) => forward({ url: url + path });
    }
  }
  return { server, ...newClient(), newClient, pass, restart };
}

/** Holds leases that began all through one renewal period, and counts the calls of each later one. */
export async function renewalCallsFor(count) {
  const [steps, periodMs, periods] = [50, 15_000, 2];
  const names = Array.from({ length: count / steps }, (_, i) => `q${i}`);
  const queues = Object.fromEntries(names.map((name) => [name, { limit: steps, direct: true }]));
  const { sluice, network, pass } = await inVirtualTime({ queues });
  const leases = [];
  for (let step = 0; step < steps; step++) {
    leases.push(...(await Promise.all(names.map((queue) => sluice.acquireLease({ queue })))));
    await pass(periodMs / steps);
  }
  network.requests.length = 0;
  await pass(periods * periodMs);

  const callsPerPeriod = network.requests.length / periods;
  const { queues: totals } = await sluice.api.listQueues();
  return {
    callsPerPeriod,
    lost: leases.filter(({ signal }) => signal.aborted).length,
    running: totals.reduce((sum, { running }) => sum + running, 0),
  };
}

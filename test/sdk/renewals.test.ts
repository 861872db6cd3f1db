import { setTimeout as delay } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startSluice } from '../support/sluice.ts';
import { clientOf, patiently } from './support.ts';

it('does not notice a restart across the time that its renewal is due', async () => {
  const options = { config: {}, settings: { tableName: 'sluice' } };
  const first = await startSluice(options);
  const { sluice, network } = clientOf(first);
  const lease = await sluice.acquireLease({ cost: 1, ttlSeconds: 16 });
  await first.stop();
  await expect.poll(() => network.requests.length, patiently).toBeGreaterThan(2);

  const port = Number(new URL(first.url).port);
  await startSluice({ ...options, port, dataDir: first.dataDir });
  await expect.poll(lease.expiresInMs, patiently).toBeGreaterThan(8000);
  expect(lease.signal.aborted).toBe(false);
  expect(await lease.release()).toBe(true);
});

it('renews 1,000 leases in a handful of calls a period, however they are staggered', async () => {
  const clock = {
    now: () => Date.now(),
    after(ms, callback) {
      const canceled = new AbortController();
      delay(ms, undefined, canceled).then(callback, () => {});
      return () => canceled.abort();
    },
  };
  const names = Array.from({ length: 10 }, (_, i) => `q${i}`);
  const queues = Object.fromEntries(names.map((name) => [name, { limit: 100, direct: true }]));
  const server = await startSluice({ clock, config: { queues } });
  // The server's time and the client's are one fake clock, which stands still during a call.
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });
  onTestFinished(() => vi.useRealTimers());
  const { sluice, network } = clientOf(server);
  const inFlight = new Set();
  network.intercept = (_request, forward) => {
    const reply = forward();
    inFlight.add(reply);
    return reply;
  };
  async function pass(ms) {
    for (let passed = 0; passed < ms; passed += 300) {
      await vi.advanceTimersByTimeAsync(300);
      await Promise.all(inFlight);
      inFlight.clear();
    }
  }

  const leases = [];
  for (let step = 0; step < 50; step++) {
    const some = [...names, ...names].map((queue) => sluice.acquireLease({ queue, cost: 1 }));
    leases.push(...(await Promise.all(some)));
    await pass(300);
  }
  network.requests.length = 0;
  await pass(45_000);

  const periods = 3;
  expect(network.requests.length).toBeLessThanOrEqual(6 * periods);
  expect(leases.filter(({ signal }) => signal.aborted)).toEqual([]);
  const { queues: totals } = await sluice.api.listQueues();
  expect(totals.reduce((sum, { running }) => sum + running, 0)).toBe(1000);
  vi.clearAllTimers();
});

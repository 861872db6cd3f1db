import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startSluice } from '../support/sluice.ts';
import { aborted, clientOf, cutOff, isRenewal } from './support.ts';

const stepMs = 100;

/** The server's own short pauses stay in real time. */
const clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const canceled = new AbortController();
    delay(ms, undefined, canceled).then(callback, () => {});
    return () => canceled.abort();
  },
};

/** A real server and a client on one fake clock, which stands still while a call is under way. */
async function inVirtualTime(config = {}) {
  const options = { clock, config, settings: { tableName: 'sluice' } };
  const server = await startSluice(options);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });
  onTestFinished(() => vi.useRealTimers());
  const { sluice, network } = clientOf(server);

  async function pass(ms) {
    for (let passed = 0; passed < ms; passed += stepMs) {
      await vi.advanceTimersByTimeAsync(stepMs);
      await Promise.allSettled(network.replies.splice(0));
      await vi.advanceTimersByTimeAsync(0);
    }
  }
  const port = Number(new URL(server.url).port);
  const restart = () => startSluice({ ...options, port, dataDir: server.dataDir });
  return { server, sluice, network, pass, restart };
}

describe('a lease of 30 s', () => {
  it('aborts before its expiry when the server has stopped', async () => {
    const { sluice, server, pass } = await inVirtualTime();
    const lease = await sluice.acquireLease({ cost: 1 });
    await pass(20_000);
    const { expiresInMs } = await sluice.api.getLease({ leaseId: lease.leaseId });
    await server.stop();
    await pass(expiresInMs - 4000);
    expect(lease.signal.aborted).toBe(false);
    await pass(2000);
    expect(lease.signal.reason).toMatchObject({
      name: 'LeaseLostError',
      code: 'lease-expired',
      message: expect.stringContaining('Cannot reach Sluice'),
    });
  });

  it.each([
    ['25 s, just after a renewal', 15_500, 25_000],
    ['10 s, just before one', 14_900, 10_000],
  ])('does not notice a restart of %s', async (_name, beforeMs, downMs) => {
    const { sluice, server, pass, restart } = await inVirtualTime();
    const lease = await sluice.acquireLease({ cost: 1 });
    await pass(beforeMs);
    await server.stop();
    await pass(downMs);
    await restart();
    await pass(40_000);
    expect(lease.signal.aborted).toBe(false);
    expect(await lease.release()).toBe(true);
  });

  it('carries on past its expiry if its caller chose that', async () => {
    const { sluice, network, pass } = await inVirtualTime();
    const onLost = vi.fn();
    const lease = await sluice.acquireLease({ cost: 1, whenLost: 'continue', onLost });
    network.intercept = cutOff;
    await pass(40_000);
    expect(onLost.mock.calls).toMatchObject([[{ code: 'lease-expired' }]]);
    expect(lease.signal.aborted).toBe(false);
    expect(await lease.release()).toBe(false);
  });

  it('is renewed by a second call when the first one hangs', async () => {
    const { sluice, network, pass } = await inVirtualTime();
    const lease = await sluice.acquireLease({ cost: 1 });
    network.intercept = (request) => {
      network.intercept = (_next, forward) => forward();
      return aborted(request.signal).then(cutOff);
    };
    await pass(31_000);
    expect(lease.signal.aborted).toBe(false);
    expect(network.requests.filter(isRenewal)).toHaveLength(2);
  });

  it('aborts when it is revoked, even if it would carry on when lost', async () => {
    const { sluice, server, pass } = await inVirtualTime();
    const lease = await sluice.acquireLease({ cost: 1, whenLost: 'continue' });
    await server.admin.post(`/v1/leases/${lease.leaseId}/revoke`, { reason: 'runaway' });
    await pass(16_000);
    expect(lease.signal.reason).toMatchObject({ name: 'LeaseLostError', code: 'revoked' });
  });

  it.each([2, 20, 45, 100])('aborts just before a maxRunSeconds of %d, and says so', async (s) => {
    const { sluice, pass } = await inVirtualTime({ queues: { SMALL: { maxRunSeconds: s } } });
    const lease = await sluice.acquireLease({ cost: 1, whenLost: 'continue' });
    await pass(s * 850);
    expect(lease.signal.aborted).toBe(false);
    await pass(s * 150 - stepMs);
    expect(lease.signal.reason).toMatchObject({ code: 'runtime-exceeded' });
  });
});

it('renews 1,000 leases in a handful of calls a period, however they are staggered', async () => {
  const names = Array.from({ length: 10 }, (_, i) => `q${i}`);
  const queues = Object.fromEntries(names.map((name) => [name, { limit: 100, direct: true }]));
  const { sluice, network, pass } = await inVirtualTime({ queues });
  const leases = [];
  for (let step = 0; step < 50; step++) {
    const some = [...names, ...names].map((queue) => sluice.acquireLease({ queue, cost: 1 }));
    leases.push(...(await Promise.all(some)));
    await pass(300);
  }
  network.requests.length = 0;
  const periods = 2;
  await pass(periods * 15_000);

  expect(network.requests.length).toBeLessThanOrEqual(6 * periods);
  expect(leases.filter(({ signal }) => signal.aborted)).toEqual([]);
  const { queues: totals } = await sluice.api.listQueues();
  expect(totals.reduce((sum, { running }) => sum + running, 0)).toBe(1000);
}, 180_000);

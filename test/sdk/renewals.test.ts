import { describe, expect, it, vi } from 'vitest';
import { aborted, cutOff, isRenewal, takeDown } from './support.ts';
import { inVirtualTime, renewalCallsFor, stepMs } from './virtual-time.ts';

describe('a lease of 30 s', () => {
  it('aborts before its expiry when the server has stopped', async () => {
    const { sluice, server, pass } = await inVirtualTime();
    const lease = await sluice.acquireLease({ cost: 1 });
    await pass(20_000);
    const { expiresInMs } = await sluice.api.getLease({ leaseId: lease.leaseId });
    await takeDown(server);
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
    await takeDown(server);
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

  it('is kept by its own route while the batch route is over its rate limit', async () => {
    const { sluice, network, pass } = await inVirtualTime();
    network.intercept = async (request, forward) =>
      isRenewal(request) ? { status: 429, headers: {}, text: '{}' } : forward();
    const lease = await sluice.acquireLease({ cost: 1 });
    await pass(60_000);
    expect(lease.signal.aborted).toBe(false);
    expect(await lease.release()).toBe(true);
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
    await lease.release({ outcome: 'failed' });
    await expect(sluice.api.getLease({ leaseId: lease.leaseId })).rejects.toMatchObject({
      code: 'runtime-exceeded',
    });
  });
});

it('renews many leases in a handful of calls a period, however they are staggered', async () => {
  const { callsPerPeriod, ...leases } = await renewalCallsFor(100);
  expect(callsPerPeriod).toBeLessThanOrEqual(6);
  expect(leases).toEqual({ lost: 0, running: 100 });
});

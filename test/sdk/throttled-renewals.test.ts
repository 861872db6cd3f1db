import { expect, it } from 'vitest';
import { startSluice } from '../support/sluice.ts';
import { clientOf, patiently } from './support.ts';

it('keeps a lease by its own route while the batch route is over its rate limit', async () => {
  const { sluice, network } = clientOf(await startSluice());
  network.intercept = async ({ path }, forward) =>
    path === '/v1/leases/renew' ? { status: 429, headers: {}, text: '{}' } : forward();
  const lease = await sluice.acquireLease({ cost: 1, ttlSeconds: 10 });

  await expect.poll(lease.expiresInMs, patiently).toBeLessThan(6000);
  await expect.poll(lease.expiresInMs, patiently).toBeGreaterThan(6000);
  expect(lease.signal.aborted).toBe(false);
  await lease.release();
});

import { expect, it } from 'vitest';
import { renewalCallsFor } from '../sdk/virtual-time.ts';

it('renews 1,000 leases in a handful of calls a period, however they are staggered', async () => {
  const { callsPerPeriod, ...leases } = await renewalCallsFor(1000);
  expect(callsPerPeriod).toBeLessThanOrEqual(6);
  expect(leases).toEqual({ lost: 0, running: 1000 });
});

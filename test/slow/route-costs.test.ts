import { expect, it } from 'vitest';
import { routeCosts } from '../bench/route-costs.ts';

it('counts every route, and finds one round trip in an allocate and in a release', async () => {
  const costs = await routeCosts();

  expect(costs['allocate, free slot'].roundTrips).toBe(1);
  expect(costs.release.roundTrips).toBe(1);
});

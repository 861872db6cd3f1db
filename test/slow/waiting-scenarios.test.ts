import { expect, it } from 'vitest';
import { oneQueue } from '../admission/lease-calls.ts';
import { meanSlots, playScenario } from '../admission/scenario.ts';

it('fills its slots again when quick queries follow slow ones in a long line', async () => {
  const request = { queue: 'q' };
  const runs = await playScenario({
    config: oneQueue({ limit: 20 }),
    heldWaiters: 64,
    flows: [
      { name: 'slow', count: 220, runMs: 2000, request },
      { name: 'quick', count: 2500, atMs: 220, runMs: 200, request },
    ],
    untilMs: 48_000,
  });
  // Those who were told to come back at the slow pace have all done so by now.
  expect(meanSlots(runs, 'quick', 43_000, 48_000)).toBeGreaterThan(16);
});

import { expect, it } from 'vitest';
import { simulatePools } from '../simulation/pool-simulation.ts';

it.each([60, 200])('keeps pools safe, and moving once faults stop, on %i servers', async (size) => {
  for (let seed = 1000 + size; seed < 9000; seed += 1000) {
    const { grants } = await simulatePools(seed).catch((cause) => {
      throw new Error(`npm run simulate-faults -- --only pools --replay ${seed}`, { cause });
    });
    expect(grants).toBeGreaterThanOrEqual(size);
  }
});

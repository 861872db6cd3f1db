import { describe, expect, it } from 'vitest';
import { simulatePools } from './pool-simulation.ts';
import { poolWeakenings } from './pool-weakenings.ts';
import { Violation } from './world.ts';

const timeoutMs = 300_000;

describe('the pool simulation', { timeout: timeoutMs }, () => {
  it('finds that all holds in a quick set of seeds', async () => {
    let grants = 0;
    for (let seed = 1; seed <= 300; seed++) {
      const counts = await simulatePools(seed).catch((cause) => {
        throw new Error(`npm run simulate-faults -- --only pools --replay ${seed}`, { cause });
      });
      grants += counts.grants;
    }
    expect(grants).toBeGreaterThan(300);
  });

  it('replays a seed exactly', async () => {
    const traces = [[], []];
    for (const lines of traces) await simulatePools(7, { trace: (...line) => lines.push(line) });
    expect(traces[0].length).toBeGreaterThan(50);
    expect(traces[1]).toEqual(traces[0]);
  });

  it.each(Object.entries(poolWeakenings))('fails unless %s', async (_condition, weakening) => {
    const { searchFrom = 1, ...options } = weakening;
    let seed = searchFrom;
    const isCaught = () =>
      simulatePools(seed, options).then(
        () => false,
        (error) => error instanceof Violation,
      );
    while (!(await isCaught())) expect(++seed).toBeLessThan(searchFrom + 10_000);
    await simulatePools(seed, { leastSlowShare: options.leastSlowShare });
  });
});

import { describe, expect, it } from 'vitest';
import { simulatePools } from './pool-simulation.ts';
import { Violation } from './world.ts';

const timeoutMs = 300_000;

describe('the pool simulation', { timeout: timeoutMs }, () => {
  it('finds that all holds in a quick set of seeds, two of them with 60 and 200 servers', async () => {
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
    for (const lines of traces)
      await simulatePools(7, { trace: (...line) => lines.push(JSON.stringify(line)) });
    expect(traces[0].length).toBeGreaterThan(50);
    expect(traces[1]).toEqual(traces[0]);
  });

  // The rarer races are played step by step, in test/pools/interleavings.test.ts.
  it.each([
    { waive: { write: 'slot.create', clause: 'isNew' } },
    { waive: { write: 'slot.lock', clause: 'noLaunchSince' } },
    { waive: { write: 'session.join', clause: 'fitsOrRenews' } },
    { waive: { write: 'claims.add', clause: 'fits' } },
    { maxSkewMs: 2500 },
  ])('sees the fault that comes of %j', async (weakening) => {
    let seed = 1;
    const isCaught = () =>
      simulatePools(seed, weakening).then(
        () => false,
        (error) => error instanceof Violation,
      );
    while (!(await isCaught())) expect(++seed).toBeLessThan(2000);
    await simulatePools(seed);
  });
});

import { describe, expect, it } from 'vitest';
import { simulateLaunchers } from './launcher-simulation.ts';

describe('the pool simulation with launchers', { timeout: 300_000 }, () => {
  it('finds that all holds in a quick set of seeds, one of them with 60 servers', async () => {
    let starts = 0;
    for (let seed = 46; seed <= 60; seed++) {
      const counts = await simulateLaunchers(seed).catch((cause) => {
        throw new Error(`npm run simulate-faults -- --only launchers --replay ${seed}`, { cause });
      });
      starts += counts.starts;
    }
    expect(starts).toBeGreaterThan(50);
  });

  it.each([
    ['ignores tokens', /run for one slot/],
    ['lists nothing', /outlived its slot/],
  ])('sees the fault that comes of a launcher that %s', async (flaw, fault) => {
    let seed = 1;
    const isCaught = () =>
      simulateLaunchers(seed, { flaw }).then(
        () => false,
        ({ message }) => fault.test(message),
      );
    while (!(await isCaught())) expect(++seed).toBeLessThan(50);
  });
});

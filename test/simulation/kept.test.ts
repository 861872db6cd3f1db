import { expect, it } from 'vitest';
import { simulateKept } from './kept-simulation.ts';

it('keeps slots within every limit, for 48 seeds on 3 and on 60 servers', async () => {
  let [keptGrants, faults] = [0, 0];
  for (let seed = 1; seed <= 48; seed++) {
    const counts = await simulateKept(seed).catch((cause) => {
      const replay = `npm run simulate-faults -- --only kept --replay ${seed}`;
      throw new Error(`Seed ${seed} fails. To see how: ${replay}`, { cause });
    });
    keptGrants += counts.keptGrants;
    faults += counts.faults;
  }
  expect(Math.min(keptGrants, faults)).toBeGreaterThan(100);
});

import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import { simulateFleet } from './admission-fleet.ts';
import { simulateAdmission } from './admission-simulation.ts';

describe('admission, simulated', () => {
  it.each([1, 101, 201, 301])('holds for 100 seeds from %i', async (from) => {
    let [grants, faults] = [0, 0];
    for (let seed = from; seed < from + 100; seed++) {
      const counts = await simulateAdmission(seed).catch((cause) => {
        const replay = `npm run simulate-faults -- --only admission --replay ${seed}`;
        throw new Error(`Seed ${seed} fails. To see how: ${replay}`, { cause });
      });
      grants += counts.grants;
      faults += counts.faults;
    }
    expect(Math.min(grants, faults)).toBeGreaterThan(200);
  });

  it('lets a wide waiter that is next stay ahead of a higher priority', async () => {
    expect((await simulateAdmission(27_808)).grants).toBeGreaterThan(1);
  });

  it('goes on granting through changes and a pause, on 60 servers', async () => {
    expect((await simulateFleet(4)).grants).toBeGreaterThan(200);
  });

  it('tells the same story each time that a seed is replayed', async () => {
    const story = async () => {
      const lines = [];
      await simulateAdmission(7, { trace: (...parts) => lines.push(inspect(parts, { depth: 6 })) });
      return lines;
    };
    const first = await story();
    expect(first.length).toBeGreaterThan(50);
    expect(await story()).toEqual(first);
  });
});

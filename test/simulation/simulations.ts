import { simulateFleet } from './admission-fleet.ts';
import { simulateAdmission } from './admission-simulation.ts';
import { simulateKept } from './kept-simulation.ts';
import { simulateLaunchers } from './launcher-simulation.ts';
import { simulatePools } from './pool-simulation.ts';

/** Each takes a seed and the options of `World`, and returns its counts or throws. */
export const simulations = {
  admission: simulateAdmission,
  fleet: simulateFleet,
  kept: simulateKept,
  pools: simulatePools,
  launchers: simulateLaunchers,
};

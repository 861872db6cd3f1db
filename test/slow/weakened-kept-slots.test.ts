import { expect, it } from 'vitest';
import { simulateKept } from '../simulation/kept-simulation.ts';
import { keptWeakenings, patched } from '../simulation/kept-weakenings.ts';
import { Violation } from '../simulation/world.ts';

const maxSeeds = 5000;

it.each(Object.entries(keptWeakenings))('fails unless %s', async (_condition, weakening) => {
  let [seed, failure] = [0, undefined];
  while (!failure && seed < maxSeeds) {
    failure = await patched(weakening, () =>
      simulateKept(++seed, { ...weakening, isBusy: true }),
    ).then(
      () => undefined,
      (error) => (error.message.match(weakening.shows) ? error : undefined),
    );
  }
  expect(failure).toBeInstanceOf(Violation);
  await expect(simulateKept(seed, { isBusy: true })).resolves.toBeDefined();
});

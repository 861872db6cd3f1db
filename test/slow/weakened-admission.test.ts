import { expect, it } from 'vitest';
import { simulateAdmission } from '../simulation/admission-simulation.ts';
import { admissionWeakenings } from '../simulation/admission-weakenings.ts';
import { Violation } from '../simulation/world.ts';

const maxSeeds = 20_000;

it.each(Object.entries(admissionWeakenings))('fails unless %s', async (_condition, weakening) => {
  let [seed, failure] = [0, undefined];
  while (!failure && seed < maxSeeds) {
    failure = await simulateAdmission(++seed, weakening).then(
      () => undefined,
      (error) => error,
    );
  }
  expect(failure).toBeInstanceOf(Violation);
  await expect(simulateAdmission(seed)).resolves.toBeDefined();
});

import { expect, it } from 'vitest';
import { Earnings } from '../../clients/sdk/kept/earnings.ts';

it.each([
  [0.02, true],
  [60, false],
])('a slow trickle of %f s queries, of which several wait at once, pays: %s', (seconds, pays) => {
  const earnings = new Earnings();
  for (let second = 0; second < 3; second++) {
    expect(earnings.earn('class', second * 1000)).toBe(false);
    void earnings.watch('class', { expectedSeconds: seconds }, new Promise(() => {}));
  }
  expect(earnings.earn('class', 3000)).toBe(pays);
});

/** Round numbers for the axes of charts. */

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
const day = 24 * hour;

const roundDurations = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].flatMap((times) => [times * second, times * minute]),
  ...[1, 2, 3, 6, 12].map((times) => times * hour),
].sort((a, b) => a - b);

/** The least of 0.5, 1, 2, 5, 10 and so on that is at least `amount`, which is above 0. */
export function roundCount(amount: number): number {
  const power = 10 ** Math.floor(Math.log10(amount));
  return power * ([1, 2, 5].find((times) => times * power >= amount) ?? 10);
}

/** The least duration that is at least `ms`, and is round on a clock. */
export function roundDuration(ms: number): number {
  return roundDurations.find((round) => round >= ms) ?? day * roundCount(Math.max(ms / day, 1));
}

/** The multiples of `step` from 0 up to `end`. */
export function ticks(end: number, step: number): number[] {
  return Array.from({ length: Math.floor(end / step + 1e-9) + 1 }, (_, index) => index * step);
}

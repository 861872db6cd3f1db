const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;

const roundDurations = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].flatMap((times) => [times * second, times * minute]),
  ...[1, 2, 3, 6, 12].map((times) => times * hour),
].sort((a, b) => a - b);

/** The least of 1, 2, 5, 10, 20 and so on that is at least `amount`. */
export function roundCount(amount: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(amount, 1)));
  return power * ([1, 2, 5].find((times) => times * power >= amount) ?? 10);
}

/** The least duration that is at least `ms`, and is round on a clock. */
export function roundDuration(ms: number): number {
  return roundDurations.find((round) => round >= ms) ?? roundCount(ms / (24 * hour)) * 24 * hour;
}

/** Round times from 0 to `spanMs`, in at most `steps` steps. */
export function ticks(spanMs: number, steps: number): number[] {
  const stepMs = roundDuration(spanMs / steps);
  return Array.from({ length: Math.floor(spanMs / stepMs) + 1 }, (_, index) => index * stepMs);
}

/** At most `most` items at even steps through a list, always with its first and its last. */
export function spread<Item>(items: Item[], most: number): Item[] {
  if (items.length <= most) return items;
  const step = (items.length - 1) / (most - 1);
  return Array.from({ length: most }, (_, index) => items[Math.round(index * step)] as Item);
}

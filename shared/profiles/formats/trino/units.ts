import { amountOf, textOf } from '../../json/fields.ts';

/** Trino writes durations and sizes as text, such as `17.06ms` and `1.41kB`. */

const msIn = new Map(
  Object.entries({ ns: 1e-6, us: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6, d: 8.64e7 }),
);
const bytesIn = new Map(['B', 'kB', 'MB', 'GB', 'TB', 'PB'].map((unit, i) => [unit, 1024 ** i]));

export const millis = (duration: unknown): number => inUnits(duration, msIn) ?? 0;
export const bytes = (size: unknown): number =>
  Math.round(inUnits(size, bytesIn) ?? amountOf(size));

/** An event has its own durations as seconds, or in the ISO form `PT1M2.5S`. */
export function eventMillis(duration: unknown): number {
  const iso = /^PT(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?$/.exec(textOf(duration) ?? '');
  const [, hours = 0, minutes = 0, seconds = 0] = iso ?? [];
  return 1000 * amountOf(iso ? +hours * 3600 + +minutes * 60 + +seconds : duration);
}

function inUnits(value: unknown, units: Map<string, number>): number | undefined {
  const [, amount, unit = ''] = /^([\d.]+) ?([A-Za-z]+)$/.exec(textOf(value) ?? '') ?? [];
  return amount ? amountOf(Number(amount) * (units.get(unit) ?? 0)) : undefined;
}

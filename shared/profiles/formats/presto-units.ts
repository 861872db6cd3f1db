import { amountOf, textOf, timeOf } from '../json/fields.ts';

/** Presto writes durations and sizes as text, such as `17.06ms` and `1.41kB`. */

const nanosIn = new Map(
  Object.entries({ ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 3.6e12, d: 8.64e13 }),
);
const bytesIn = new Map(['B', 'kB', 'MB', 'GB', 'TB', 'PB'].map((unit, i) => [unit, 1024 ** i]));

export const nanos = (duration: unknown): number => inUnits(duration, nanosIn);
export const millis = (duration: unknown): number => Math.round(nanos(duration) / 1e6);
export const bytes = (size: unknown): number => inUnits(size, bytesIn);
export const instant = (time: unknown): number | undefined =>
  timeOf(Date.parse(textOf(time) ?? ''));

function inUnits(value: unknown, units: Map<string, number>): number {
  const [, amount, unit = ''] = /^([\d.]+) ?([A-Za-z]+)$/.exec(textOf(value) ?? '') ?? [];
  return Math.round(amountOf(amount ? Number(amount) * (units.get(unit) ?? 0) : value));
}

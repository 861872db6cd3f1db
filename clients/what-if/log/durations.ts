import type { NumberReader } from './numbers.ts';

/** The milliseconds in each unit, by all of its names. */
export const unitMs = new Map(
  Object.entries({
    'ns nanos nanoseconds': 1e-6,
    'us micros microseconds': 1e-3,
    'ms msec millis milliseconds': 1,
    's sec secs second seconds': 1000,
    'm min mins minute minutes': 60_000,
    'h hr hrs hour hours': 3_600_000,
    'd day days': 86_400_000,
  }).flatMap(([names, ms]) => names.split(' ').map((name) => [name, ms] as const)),
);

const maxDurationMs = 366 * 86_400_000;

/** The unit in which logs count that is within a factor of two of so many milliseconds. */
export function unitNear(ms: number): string | undefined {
  const isNear = (unit: string) => Math.abs(Math.log2(ms / (unitMs.get(unit) ?? 0))) <= 1;
  return ['nanoseconds', 'microseconds', 'milliseconds', 'seconds'].find(isNear);
}

/** Reads `1500` in a given unit, `1.5 s`, `1m 30s`, `PT1M30S` or `0:01:30`, as milliseconds. */
export function readDuration(text: string, unit: string | undefined, numbers: NumberReader) {
  const ms = text.includes(':') ? fromClock(text) : fromAmounts(text, unit, numbers);
  if (ms > maxDurationMs) throw new Error('is over a year. Check the unit of its column.');
  // Without rounding, floating-point error would give two simultaneous events different times.
  return Math.round(ms * 1000) / 1000;
}

function fromClock(text: string): number {
  const [, days = 0, hours, minutes, seconds] =
    /^(?:(\d+) days?,? )?(\d+):([0-5]?\d):([0-5]?\d(?:[.,]\d+)?)$/.exec(text) ?? [];
  if (seconds === undefined) {
    throw new Error('does not show hours, minutes and seconds. Write it like 0:01:30 or 90s.');
  }
  const allMinutes = 60 * (24 * Number(days) + Number(hours)) + Number(minutes);
  return 1000 * (60 * allMinutes + Number(seconds.replace(',', '.')));
}

function fromAmounts(text: string, unit: string | undefined, numbers: NumberReader): number {
  if (/[a-z]$/i.test(text)) {
    return text
      .replace(/^PT/, '')
      .split(/(?<=[a-z])\s*(?=\d)/i)
      .reduce((sum, part) => {
        const [, amount = '', name = ''] = /^([^a-z]*)([a-z]+)$/i.exec(part) ?? [];
        const ms = unitMs.get(name.toLowerCase());
        if (ms === undefined) throw new Error('is not a length of time, such as 90s or 0:01:30.');
        return sum + ms * numbers.read(amount.trim());
      }, 0);
  }
  const amount = numbers.read(text);
  const ms = unitMs.get(unit ?? '');
  if (ms !== undefined) return amount * ms;
  throw new Error('has no unit. Add --duration-unit us, ms or s, or end the heading in _ms or _s.');
}

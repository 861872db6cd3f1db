export * from '../../../shared/core/quantities.ts';
export { shortName } from '../../../shared/core/short-name.ts';

const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const day = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });
const dayAndYear = new Intl.DateTimeFormat('en', { dateStyle: 'medium' });
const halfYearMs = 182 * 86_400_000;

export function compact(amount: number): string {
  return amount < 1e15 ? short.format(amount) : amount.toExponential(1);
}

/** In the browser's time zone. Today's date, and a recent date's year, are left out. */
export function moment(timestamp: string): string {
  const date = new Date(timestamp);
  if (date.toDateString() === new Date().toDateString()) return clock.format(date);
  const isRecent = Date.now() - date.getTime() < halfYearMs;
  return `${(isRecent ? day : dayAndYear).format(date)}, ${clock.format(date)}`;
}

/** A share of a whole, as a CSS or SVG length. */
export function percent(part: number, total: number): string {
  return `${(total > 0 ? Math.min(Math.max(part / total, 0), 1) * 100 : 0).toFixed(2)}%`;
}

/** Formats a value that may be absent. */
export function ifAny<Value>(value: Value | undefined, format: (value: Value) => string) {
  return value === undefined ? undefined : format(value);
}

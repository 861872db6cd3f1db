const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const day = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });
const dayAndYear = new Intl.DateTimeFormat('en', { dateStyle: 'medium' });
const halfYearMs = 182 * 86_400_000;

export const count = whole.format;

export function compact(amount: number): string {
  return amount < 1e15 ? short.format(amount) : amount.toExponential(1);
}

export function plural(amount: number, noun: string): string {
  return `${count(amount)} ${noun}${amount === 1 ? '' : 's'}`;
}

export function duration(ms: number): string {
  if (ms > 0 && ms < 1) return '<1 ms';
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes < 60) return `${minutes}m ${twoDigits(seconds % 60)}s`;
  return hours < 24
    ? `${hours}h ${twoDigits(minutes % 60)}m`
    : `${count(Math.floor(hours / 24))}d ${hours % 24}h`;
}

export function timeSince(timestamp: string): string {
  return duration(Math.max(0, Date.now() - Date.parse(timestamp)));
}

/** In the browser's time zone. Today's date, and a recent date's year, are left out. */
export function moment(timestamp: string): string {
  const date = new Date(timestamp);
  if (date.toDateString() === new Date().toDateString()) return clock.format(date);
  const isRecent = Date.now() - date.getTime() < halfYearMs;
  return `${(isRecent ? day : dayAndYear).format(date)}, ${clock.format(date)}`;
}

export function size(bytes: number): string {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB', 'EB'];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes * 1.0005, 1)) / 3), units.length - 1);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

/** A share of a whole, as a CSS or SVG length. */
export function percent(part: number, total: number): string {
  return `${(total > 0 ? Math.min(Math.max(part / total, 0), 1) * 100 : 0).toFixed(2)}%`;
}

/** Formats a value that may be absent. */
export function ifAny<Value>(value: Value | undefined, format: (value: Value) => string) {
  return value === undefined ? undefined : format(value);
}

export const twoDigits = (amount: number) => String(amount).padStart(2, '0');

/** Counts, lengths of time and sizes, worded for people. */

export const count = (amount: number): string => Math.round(amount).toLocaleString('en');

export function plural(amount: number, noun: string, nouns = `${noun}s`): string {
  return `${count(amount)} ${amount === 1 ? noun : nouns}`;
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

export function size(bytes: number): string {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB', 'EB'];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes * 1.0005, 1)) / 3), units.length - 1);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

export const twoDigits = (amount: number) => String(amount).padStart(2, '0');

/** A part of a whole, given from 0 to 1. */
export function share(part: number): string {
  return part > 0 && part < 0.005 ? '<1%' : `${Math.round(100 * part)}%`;
}

import type { weekdays } from '../config/rule.ts';

interface LocalTime {
  day: (typeof weekdays)[number];
  /** Since midnight. */
  minute: number;
}

const minutesPerDay = 1440;

interface Zone {
  format: Intl.DateTimeFormat;
  epochMinute: number;
  time: LocalTime;
}

/** A formatter takes long to make and to run, so each zone keeps one, and its latest answer. */
const zones = new Map<string, Zone>();

export function localTime(now: number, timeZone: string): LocalTime {
  const zone = zones.get(timeZone);
  const epochMinute = Math.floor(now / 60_000);
  if (zone?.epochMinute === epochMinute) return zone.time;
  const format = zone?.format ?? formatIn(timeZone);
  const parts = Object.fromEntries(
    format.formatToParts(now).map((part) => [part.type, part.value]),
  );
  const time = {
    day: parts.weekday?.toLowerCase() as LocalTime['day'],
    minute: Number(parts.hour) * 60 + Number(parts.minute),
  };
  zones.set(timeZone, { format, epochMinute, time });
  return time;
}

/** The minutes of the day that are in spans such as `09:00-17:30` or `22-06`, a bit for each. */
export function minutesIn(spans: string[]): bigint {
  return spans.reduce((minutes, span) => {
    const [from = 0, to = 0] = span.split('-').map(minuteOfDay);
    const untilMidnight = from > to ? minutesBefore(minutesPerDay) : 0n;
    return minutes | (minutesBefore(from) ^ minutesBefore(to) ^ untilMidnight);
  }, 0n);
}

export function isWithin(minute: number, spans: string[]): boolean {
  return ((minutesIn(spans) >> BigInt(minute)) & 1n) === 1n;
}

const minutesBefore = (minute: number) => (1n << BigInt(Math.min(minute, minutesPerDay))) - 1n;

function minuteOfDay(time: string): number {
  const [hours, minutes = 0] = time.split(':');
  return Number(hours) * 60 + Number(minutes);
}

function formatIn(timeZone: string): Intl.DateTimeFormat {
  const fields = {
    weekday: 'short',
    hour: 'numeric',
    minute: 'numeric',
    hourCycle: 'h23',
  } as const;
  return new Intl.DateTimeFormat('en-US', { timeZone, ...fields });
}

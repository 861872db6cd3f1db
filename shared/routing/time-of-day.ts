import { offsetAt, weekdays } from '../core/time-zone.ts';

const minutesPerDay = 1440;

/** The day of the week in a zone, and the minutes since its midnight. */
export function localTime(now: number, timeZone: string) {
  const wall = new Date(now + offsetAt(timeZone, now));
  const day = weekdays.at(wall.getUTCDay() - 1) as (typeof weekdays)[number];
  return { day, minute: 60 * wall.getUTCHours() + wall.getUTCMinutes() };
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

import { offsetAt } from '../../../shared/core/time-zone.ts';
import { unitMs } from './durations.ts';
import type { NumberReader } from './numbers.ts';

export interface TimeOptions {
  dateOrder?: 'dmy' | 'mdy';
  /** The zone of times that name none. */
  timeZone?: string;
  /** Whether a rule depends on the time of day, so that a zone may not be assumed. */
  needsZone?: boolean;
}

const dateAndTime =
  /^(?<date>.{6,40}?)(?:T|,?\s+(?:at\s+)?)(?<hour>\d\d?):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d)(?:[.,](?<fraction>\d+))?)?\s*(?<half>[ap]m)?\s*(?<zone>Z|UTC|GMT)?\s*(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?|\b(?<place>[a-z]+\/[\w/+-]+)|\b(?<letters>[a-z]{2,4}t))?$/i;
const yearFirst = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/;
const yearLast = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<!-)\d\d)$/;
const monthNamed =
  /^(?:[a-z]+,?\s+)??(?:(\d\d?)[-\s]([a-z]+)|([a-z]+)\.?\s(\d\d?)),?[-\s](\d{4}|\d\d)$/i;
const summerTime = /DT$|^([CEMW]ES|[BI]S)T$/;
const dayMs = 86_400_000;
const months = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

/** A count since 1970 is a date from 2001 to 2096 in at most one of these units. */
const epochUnitsMs = [1000, 1, 1e-3, 1e-6];
const isRecent = (ms: number) => ms >= 1e12 && ms < 4e12;

/** Reads the times of one file, which has one order of day and month throughout. */
export class TimeReader {
  readonly #numbers: NumberReader;
  readonly #zone?: string;
  readonly #needsZone: boolean;
  #order?: 'dmy' | 'mdy';
  #hasZoned = false;
  #assumedUtc = false;
  /** Neighbouring rows mostly share a date. */
  #lastDate = { text: '', ms: 0 };

  constructor(numbers: NumberReader, { dateOrder, timeZone, needsZone = false }: TimeOptions) {
    this.#numbers = numbers;
    this.#order = dateOrder;
    this.#zone = timeZone;
    // A wrong name is the option's fault, so it must fail here and not at some row.
    if (timeZone !== undefined) offsetAt(timeZone, 0);
    this.#needsZone = needsZone;
  }

  /** Learns the file's order from a date that can be read in only one way, such as 31/01/2027. */
  study(text: string): void {
    const [, first, separator, second] = /^(\d\d?)([-/.])(\d\d?)\2\d/.exec(text) ?? [];
    if (Number(first) > 12 || separator === '.') this.#order ??= 'dmy';
    else if (Number(second) > 12) this.#order ??= 'mdy';
  }

  /** Milliseconds since the epoch. `unit` is that of a count, or `utc`. */
  read(text: string, unit?: string): number {
    const parts = text.includes(':') ? dateAndTime.exec(text)?.groups : undefined;
    if (!parts) return this.#fromCount(text, unit);
    const { date = '', hour, minute, second = 0, fraction = 0, half, zone, sign, letters } = parts;
    if (Number(hour) > (half ? 12 : 23)) throw notATime();
    const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
    const seconds = 3600 * hours + 60 * Number(minute) + Number(second);
    const wallMs = this.#dateMs(date) + 1000 * seconds + Number(`0.${fraction}e3`);
    const offsetMinutes = 60 * Number(parts.hours ?? 0) + Number(parts.minutes ?? 0);
    const isZoned = zone !== undefined || sign !== undefined || (unit === 'utc' && !letters);
    const place = parts.place ?? (isZoned ? undefined : this.#zone);
    if (place) {
      this.#hasZoned = true;
      return instantIn(place, wallMs, letters);
    }
    if (letters) {
      const fix = 'Add --time-zone with the name of the place, such as Europe/Paris';
      throw new Error(`gives its zone in letters, which several zones may share. ${fix}.`);
    }
    if (isZoned) this.#hasZoned = true;
    else this.#assumedUtc = true;
    if (this.#assumedUtc && (this.#hasZoned || this.#needsZone)) {
      const cause = this.#needsZone
        ? 'has no zone, and a rule depends on the time of day'
        : 'is in a file where only some times have a zone';
      throw new Error(`${cause}. Add --time-zone, such as --time-zone Europe/Paris or UTC.`);
    }
    return wallMs - (sign === '-' ? -1 : 1) * offsetMinutes * 60_000;
  }

  remarks(): string[] {
    return this.#assumedUtc ? ['Times with no zone are read as UTC: see --time-zone.'] : [];
  }

  #fromCount(text: string, unit = ''): number {
    if (/^\d[.,]\d{1,8}e\+?\d+$/i.test(text)) {
      throw new Error(
        'was rounded by a spreadsheet. Format the column as a number, and save again.',
      );
    }
    if (!/^\d[\d.,'\s]*(e\+?\d+)?$/i.test(text)) throw notATime();
    const count = this.#numbers.read(text);
    const factor = unitMs.get(unit) ?? epochUnitsMs.find((ms) => isRecent(count * ms));
    if (factor === undefined || count * factor > 1e13) {
      const fix =
        'Format it as a date and time, or, if it counts from 0, end the heading in _ms or _s';
      throw new Error(`is no time since 1970. ${fix}.`);
    }
    return Math.round(count * factor * 1000) / 1000;
  }

  #dateMs(text: string): number {
    if (text === this.#lastDate.text) return this.#lastDate.ms;
    const [year = 0, month = 0, day = 0] = this.#dateParts(text).map(Number);
    const date = new Date(Date.UTC(year < 100 ? 2000 + year : year, month - 1, day));
    if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) {
      const order = this.#order && yearLast.test(text) ? ` in the order ${this.#order}` : '';
      throw new Error(`is no date${order}. Write dates like 2027-01-31.`);
    }
    this.#lastDate = { text, ms: date.getTime() };
    return date.getTime();
  }

  /** The year, the month and the day. */
  #dateParts(text: string): (string | number | undefined)[] {
    const iso = yearFirst.exec(text);
    if (iso) return iso.slice(1);
    const named = monthNamed.exec(text);
    if (named) {
      const month = (named[2] ?? named[3] ?? '').slice(0, 3).toLowerCase();
      return [named[5], months.indexOf(month) + 1, named[1] ?? named[4]];
    }
    const [, first, , second, year] = yearLast.exec(text) ?? [];
    if (year === undefined) throw notATime();
    this.study(text);
    if (!this.#order && Number(first) !== Number(second)) {
      throw new Error('could have the day or the month first. Add --date-order dmy or mdy.');
    }
    return this.#order === 'dmy' ? [year, second, first] : [year, first, second];
  }
}

/**
 * The instant at which a zone's clocks showed a time. `wallMs` is that time, as if it were UTC. In
 * the hour that comes twice, letters such as CEST or CET tell which is meant.
 */
function instantIn(zone: string, wallMs: number, letters?: string): number {
  const nearby = new Set([offsetAt(zone, wallMs - dayMs), offsetAt(zone, wallMs + dayMs)]);
  const [offset, other] = [...nearby].filter((ms) => offsetAt(zone, wallMs - ms) === ms);
  if (offset !== undefined && other === undefined) return wallMs - offset;
  if (offset !== undefined && other !== undefined && letters) {
    return wallMs - (summerTime.test(letters) ? offset : other);
  }
  const cause = `came ${offset === undefined ? 'never' : 'twice'} in ${zone}`;
  throw new Error(`${cause}, as the clocks changed. Export the times in UTC, or with offsets.`);
}

function notATime(): Error {
  return new Error(
    'is not a date with a time. Write it like 2027-01-31 09:00:00, or remove the row.',
  );
}

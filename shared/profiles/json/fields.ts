import { digitsOf, isObject, type JsonObject, parseSent } from './exact-json.ts';

/** Readers for documents in which any field may be absent or of the wrong type. */

export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function objectsOf(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** A text, or those in a list. */
export function textsOf(value: unknown): string[] {
  return [value].flat().flatMap((item) => textOf(item) ?? []);
}

/** The JSON that a string holds. A value that is no string has been parsed already. */
export function embeddedIn(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  try {
    return parseSent(Buffer.from(value)).value;
  } catch {
    return undefined;
  }
}

/** A finite number, rounded to a double if need be. A tool may have written it as text. */
export function numberOf(value: unknown): number | undefined {
  if (value === undefined) return undefined;
  const number = typeof value === 'number' ? value : Number(textOf(value) ?? digitsOf(value));
  return Number.isFinite(number) ? number : undefined;
}

/** A count or a duration: 0 if it is absent, and never so large that sums overflow. */
export function amountOf(value: unknown): number {
  return Math.min(Math.max(0, numberOf(value) ?? 0), 2 ** 64);
}

const lastTime = Date.UTC(9999, 0);

/** Milliseconds since the epoch. Dremio writes 0 for a time that has not come. */
export function timeOf(value: unknown): number | undefined {
  const time = amountOf(value);
  return time >= 1 && time < lastTime ? Math.round(time) : undefined;
}

/** The same from a text in the ISO form. */
export function instantOf(value: unknown): number | undefined {
  return timeOf(Date.parse(textOf(value) ?? ''));
}

export function sumOf<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + amount(item), 0);
}

export function maxOf<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((max, item) => Math.max(max, amount(item)), 0);
}

/** The first item with the largest amount. */
export function worst<Item>(items: Item[], amount: (item: Item) => number): Item | undefined {
  return items.reduce<Item | undefined>(
    (found, item) => (found === undefined || amount(item) > amount(found) ? item : found),
    undefined,
  );
}

import { digitsOf, isObject, type JsonObject } from './exact-json.ts';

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

/** A finite number, rounded to a double if need be. */
export function numberOf(value: unknown): number | undefined {
  if (value === undefined) return undefined;
  const number = typeof value === 'number' ? value : Number(digitsOf(value));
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

export function sumOf<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + amount(item), 0);
}

export function maxOf<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((max, item) => Math.max(max, amount(item)), 0);
}

import type { JsonObject } from '../json/exact-json.ts';
import { maxOf, objectOf, objectsOf, timeOf } from '../json/fields.ts';
import { hasFinished, outcomeOf } from './profile.ts';

/** Where a part goes. An attempt has one current part in each place. */
export type PartName = BaseName | `executors/${string}`;

/** The parts that the coordinator sends, each of which hides the ones before it. */
export const baseNames = ['planning', 'tail', 'full'] as const;
export type BaseName = (typeof baseNames)[number];

export function isBase(name: string): name is BaseName {
  return baseNames.some((base) => base === name);
}

export interface Sending {
  final: boolean;
  sequence?: number;
}

/**
 * A text that sorts the reports of one part: by `final`, by `sequence`, then by how far the query
 * had got. Beyond that, the later arrival wins, as in Dremio, unless the sender numbers its
 * reports. Then the content's digest decides, so that no order of arrival matters.
 */
export function rankOf(
  part: JsonObject,
  { final, sequence }: Sending,
  arrival: { at: number; digest: string },
): string {
  const threads = objectsOf(part.fragments).map(({ profile }) => objectOf(profile));
  const figures = [
    Number(final),
    sequence ?? 0,
    outcomeOf(part) ? Number.MAX_SAFE_INTEGER : objectsOf(part.stateList).length,
    maxOf(threads, ({ lastUpdate }) => timeOf(lastUpdate) ?? 0),
    threads.filter(hasFinished).length,
    sequence === undefined ? arrival.at : 0,
  ];
  const sortable = (figure: number) => Math.round(figure).toString(36).padStart(11, '0');
  return figures.map(sortable).join('') + arrival.digest;
}

/** The parts that make up the profile: one base at most, and the executors unless it is whole. */
export function partsInUse<Part extends { name: string }>(
  parts: Part[],
): { base: Part | undefined; executors: Part[] } {
  const base = baseNames.flatMap((name) => parts.filter((part) => part.name === name)).at(-1);
  return {
    base,
    executors: base?.name === 'full' ? [] : parts.filter(({ name }) => !isBase(name)),
  };
}

import { isDeepStrictEqual } from 'node:util';

export interface Change {
  path: string;
  from?: unknown;
  to?: unknown;
}

/** Each setting that differs between two configurations. */
export function configChanges<Settings extends object>(from: Settings, to: Settings): Change[] {
  return differences([], from, to);
}

function differences(path: string[], from: unknown, to: unknown): Change[] {
  if (isDeepStrictEqual(from, to)) return [];
  if (!hasParts(from) || !hasParts(to)) return [{ path: path.join('.'), from, to }];
  const [before, after] = [new Map(Object.entries(from)), new Map(Object.entries(to))];
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((key) =>
    differences([...path, key], before.get(key), after.get(key)),
  );
}

/** A list of plain values reads better as one change than as one for each member. */
function hasParts(value: unknown): value is object {
  if (Array.isArray(value)) return value.every(hasParts);
  return typeof value === 'object' && value !== null;
}

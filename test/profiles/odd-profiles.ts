import fc from 'fast-check';

/** The path of every value in a document. */
export function pathsOf(value, path = []) {
  if (typeof value !== 'object' || value === null) return [path];
  const below = Object.entries(value).flatMap(([key, child]) => pathsOf(child, [...path, key]));
  return path.length > 0 ? [path, ...below] : below;
}

export const valueAt = (document, path) => path.reduce((value, key) => value?.[key], document);

export function setAt(document, path, value) {
  const parent = valueAt(document, path.slice(0, -1));
  if (typeof parent === 'object' && parent !== null) parent[path.at(-1)] = value;
}

/** Copies of a document in which a few fields are absent, or hold something that they should not. */
export function anyOddProfile(document) {
  const odd = fc.constantFrom(undefined, null, -1, 0, 0.5, 1e308, '', 'NaN', true, [], {}, [null]);
  const change = fc.tuple(fc.constantFrom(...pathsOf(document)), odd);
  return fc.array(change, { maxLength: 6 }).map((changes) => {
    const copy = structuredClone(document);
    for (const [path, value] of changes) {
      if (valueAt(copy, path) !== undefined) setAt(copy, path, structuredClone(value));
    }
    return copy;
  });
}

const stringOrNonFinite = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|Infinity/g;
const inJson = new Map([
  ['NaN', 'null'],
  ['Infinity', '1e999'],
]);

/** Parses JSON with the bare `Infinity` and `NaN` that Dremio writes. `NaN` is read as `null`. */
export function parseLenient(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return JSON.parse(text.replace(stringOrNonFinite, (token) => inJson.get(token) ?? token));
  }
}

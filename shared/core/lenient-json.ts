const inJson = new Map([
  ['NaN', 'null'],
  ['Infinity', '1e999'],
]);

/** Parses JSON with the bare `Infinity` and `NaN` that Dremio writes. `NaN` is read as `null`. */
export function parseLenient(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    let isInString = false;
    const json = text.replace(/\\.|"|NaN|Infinity/g, (token) => {
      if (token === '"') isInString = !isInString;
      return isInString ? token : (inJson.get(token) ?? token);
    });
    return JSON.parse(json);
  }
}

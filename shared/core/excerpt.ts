/** The start of a text that may be long, such as SQL. */
export function excerpt(text: string | undefined, length = 100): string | undefined {
  const line = text?.replace(/\s+/g, ' ').trim();
  return line && line.length > length ? `${line.slice(0, length - 1).toWellFormed()}…` : line;
}

import { sqlTokens, unquote } from './sql-tokens.ts';

/** `EXECUTE IMMEDIATE 'statement' USING values`, which Trino's clients send for a query with parameters. */
export interface Immediate {
  statement: string;
  /** All that follows the statement. */
  values: string;
  /** The whole text again, with these in place of the two. */
  rebuild(statement: string, values: string): string;
}

export function immediateOf(sql: string): Immediate | undefined {
  const start = /^\s*execute\s+immediate\s+(?=')/i.exec(sql)?.[0];
  const [quoted] = start ? sqlTokens(sql, 'standard', start.length) : [];
  const [, content, close] = unquote(quoted?.text ?? '');
  // An engine that escapes with backslashes would end the string elsewhere.
  if (!start || !quoted || !close || content.includes("\\'") || content.endsWith('\\'))
    return undefined;
  const values = sql.slice(start.length + quoted.text.length);
  // A statement inside it, or one that is put together from several strings, is not looked into.
  if (/^\s*execute\s/i.test(content) || !/^\s*(?:using\s|;?\s*$)/i.test(values)) return undefined;
  return {
    statement: content.replaceAll("''", "'"),
    values,
    rebuild: (statement, rest) => `${start}'${statement.replaceAll("'", "''")}'${rest}`,
  };
}

import { isNumber, type Token, tokens, unquote } from './text-tokens.ts';
import { isKnownWord, sqlKeywords } from './vocabulary.ts';

/**
 * The tokens of SQL, in which what is quoted and may be data is given as a string. Double quotes make
 * a string in some dialects, so they count as a name's only in SQL that shows that they are.
 */
export function* sqlTokens(sql: string): Generator<Token> {
  const quotesNames = showsQuotedNames(sql);
  for (const token of tokens(sql, 'sql')) {
    const isValue =
      isPathWithValues(token) ||
      (isBareInDoubleQuotes(sql, token) &&
        (!quotesNames || beforeValue.test(textBefore(sql, token))));
    yield isValue ? { ...token, type: 'string' } : token;
  }
}

export function isLiteralInSql({ type, text }: Token): boolean {
  return type === 'string' || (type === 'word' && isNumber(text));
}

/** SQLite reads an unknown name as a string in these places, whatever else the SQL quotes. */
const beforeValue =
  /(?:[=<>]|\b(?:[ir]?like|regexp|between|then|else)|\b(?:in|values)\s*\((?:\s*(?:"[^"]*"|[\w.]+)\s*,)*)\s*$/i;
const beforeTable = /\b(?:(?<!distinct\s+)from|join|into|update)\s+$/i;

/** A table's name or a qualified one shows it. SQL with back quotes has those for its names. */
function showsQuotedNames(sql: string): boolean {
  let shows = false;
  for (const token of sql.includes('"') ? tokens(sql, 'sql') : []) {
    if (token.type !== 'quoted') continue;
    if (token.text.startsWith('`')) return false;
    // `EXTRACT(YEAR FROM "…")` names no table.
    const end = token.start + token.text.length;
    const endsCall = /^\s*\)/.test(sql.slice(end, end + 64));
    shows ||=
      !isBareInDoubleQuotes(sql, token) || (beforeTable.test(textBefore(sql, token)) && !endsCall);
  }
  return shows;
}

/** Whether it is in double quotes, and no part of a name such as `"a"."b"`. */
function isBareInDoubleQuotes(sql: string, { type, text, start }: Token): boolean {
  const isInQuotes = type === 'quoted' && text.startsWith('"');
  return isInQuotes && sql[start - 1] !== '.' && sql[start + text.length] !== '.';
}

/** As `lake/email=jane@example.com/a.parquet` is. */
function isPathWithValues({ type, text }: Token): boolean {
  return type === 'quoted' && text.includes('=');
}

const textBefore = (sql: string, { start }: Token) => sql.slice(Math.max(0, start - 200), start);

/** Whether a word is SQL's own: a keyword, or a known function that is being called. */
export function isSqlWord(sql: string, { text, start }: Token): boolean {
  if (sqlKeywords.has(text.toLowerCase())) return true;
  const isTable = /(?:into|table|view|with|\.)\s*$/i.test(
    sql.slice(Math.max(0, start - 16), start),
  );
  return sql[start + text.length] === '(' && !isTable && isKnownWord(text);
}

/** A literal's value, so that it gets the same stand-in however it is quoted. */
export function contentOf({ type, text }: Pick<Token, 'type' | 'text'>): string {
  if (type === 'word') return text;
  const [open, content] = unquote(text);
  return content.includes(open) ? content.replaceAll(open + open, () => open) : content;
}

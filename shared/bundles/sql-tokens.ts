import { isNumber, type Token, unquote } from './tokens.ts';
import { isKnownWord, sqlKeywords } from './vocabulary.ts';

/** Double quotes make a string in some dialects, so what they hold is one where a value belongs. */
export function isLiteralInSql(sql: string, { type, text, start }: Token): boolean {
  if (type === 'word') return isNumber(text);
  if (type !== 'quoted') return type === 'string';
  if (!text.startsWith('"') || sql[start + text.length] === '.') return false;
  return beforeValue.test(sql.slice(Math.max(0, start - 200), start));
}

const beforeValue =
  /(?:[=<>]|\b(?:[ir]?like|regexp|between|then|else)|\b(?:in|values)\s*\((?:\s*(?:"[^"]*"|[\w.]+)\s*,)*)\s*$/i;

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

import { matchAt } from './patterns.ts';

export interface SqlToken {
  /** What is `quoted` has double or back quotes. It is a name, or in some dialects a string. */
  type: 'word' | 'number' | 'string' | 'quoted' | 'comment' | 'symbol';
  /** As written, with its quotes and any prefix such as the `E` of `E'x'`. */
  text: string;
  start: number;
}

/**
 * Engines disagree on where strings and comments end. In `standard` SQL, as in Postgres, comments
 * nest and a backslash escapes only in `E'…'`. In `mysql`, which also stands for ClickHouse, Spark
 * and Snowflake, they do not nest, a backslash always escapes, and `#` or `//` starts a comment.
 */
export type Dialect = 'standard' | 'mysql';

/**
 * Splits any text into SQL's tokens, in linear time. Only white space lies between them, and what
 * is never closed runs to the end. This file needs nothing of Node's, so that clients can use it.
 */
export function* sqlTokens(sql: string, dialect: Dialect = 'standard', from = 0) {
  for (let start = from; start < sql.length; ) {
    if (sql.charCodeAt(start) <= 0x20) start++;
    else {
      const token = tokenAt(sql, start, dialect === 'mysql');
      start += token.text.length;
      yield token;
    }
  }
}

/** Whether another dialect might end this token, or the next, somewhere else. */
export function dependsOnDialect(sql: string, { type, text, start }: SqlToken): boolean {
  if (type === 'symbol') return text === '#' || sql.startsWith('//', start);
  // Postgres and Trino end a line's comment at a carriage return as well.
  if (type === 'comment') return text.includes('/*', 2) || /^--.*\r[^\r]/.test(text);
  return (type === 'string' || type === 'quoted') && /\\['"`]/.test(text);
}

/**
 * Whether the SQL shows that its double quotes make names and not strings: it has a table's name or
 * a qualified one in them, and no back quotes.
 */
export function showsQuotedNames(sql: string): boolean {
  let shows = false;
  for (const token of sql.includes('"') ? sqlTokens(sql) : []) {
    if (token.type !== 'quoted') continue;
    if (token.text.startsWith('`')) return false;
    const end = token.start + token.text.length;
    // `EXTRACT(YEAR FROM "…")` names no table.
    const namesTable = () =>
      beforeTable.test(textBefore(sql, token)) && !matchAt(endOfCall, sql, end);
    shows ||= !isBareInDoubleQuotes(sql, token) || namesTable();
  }
  return shows;
}

/** Whether it is in double quotes, and no part of a name such as `"a"."b"`. */
export function isBareInDoubleQuotes(sql: string, { text, start }: SqlToken): boolean {
  return text.startsWith('"') && sql[start - 1] !== '.' && sql[start + text.length] !== '.';
}

export function textBefore(sql: string, { start }: SqlToken): string {
  return sql.slice(Math.max(0, start - 200), start);
}

const beforeTable = /\b(?:(?<!distinct\s+)from|join|into|update|table)\s+$/i;
const endOfCall = /\s{0,64}\)/y;

/** What opens a string or a quoted name, what it holds, and what closes it, if anything does. */
export function unquote(text: string): [open: string, content: string, close: string] {
  const quote = /^\$\w*\$|['"`]/.exec(text);
  if (!quote) return ['', text, ''];
  const open = text.slice(0, quote.index + quote[0].length);
  const rest = text.slice(open.length);
  return rest.endsWith(quote[0])
    ? [open, rest.slice(0, -quote[0].length), quote[0]]
    : [open, rest, ''];
}

export const letter = String.raw`[\w$\x7f-\uffff]`;
export const numberPattern = String.raw`\d${letter}*(?:\.\d${letter}*)?(?:(?<=\d[eE])[+-]\d+)?`;

const number = new RegExp(numberPattern, 'y');
const dollarQuote = /\$(?:[A-Za-z_]\w{0,63})?\$/y;
const commentMark = /\/\*|\*\//g;
const isDigit = (code: number) => code >= 0x30 && code <= 0x39;
const isLetter = Array.from({ length: 128 }, (_, code) =>
  new RegExp(letter).test(String.fromCharCode(code)),
);

function tokenAt(sql: string, start: number, isMysql: boolean): SqlToken {
  const [type, end] = typeAndEnd(sql, start, isMysql);
  return { type, text: sql.slice(start, end), start };
}

function typeAndEnd(sql: string, start: number, isMysql: boolean): [SqlToken['type'], number] {
  const first = sql.charAt(start);
  const second = sql.charAt(start + 1);
  if (first === "'") return ['string', endOfQuoted(sql, start, isMysql)];
  if (first === '"' || first === '`') return ['quoted', endOfQuoted(sql, start, isMysql)];
  if (second === "'" && 'BbEeNnRrXx'.includes(first)) {
    return ['string', endOfQuoted(sql, start + 1, isMysql || 'Ee'.includes(first))];
  }
  if (first === '/' && second === '*') return ['comment', endOfComment(sql, start, !isMysql)];
  const startsMysqlComment = isMysql && (first === '#' || (first === '/' && second === '/'));
  if (startsMysqlComment || (first === '-' && second === '-')) {
    return ['comment', indexOrEnd(sql, '\n', start)];
  }
  const tag = first === '$' && matchAt(dollarQuote, sql, start)?.[0];
  if (tag) return ['string', indexOrEnd(sql, tag, start + tag.length) + tag.length];
  if (isDigit(sql.charCodeAt(start)) && matchAt(number, sql, start))
    return ['number', number.lastIndex];
  let end = start;
  while (end < sql.length && (isLetter[sql.charCodeAt(end)] ?? true)) end++;
  return end > start ? ['word', end] : ['symbol', start + 1];
}

function endOfQuoted(sql: string, start: number, backslashEscapes: boolean): number {
  const quote = sql[start];
  for (let at = start + 1; at < sql.length; at++) {
    if (sql[at] === quote && sql[at + 1] !== quote) return at + 1;
    if (sql[at] === quote || (backslashEscapes && sql[at] === '\\')) at++;
  }
  return sql.length;
}

function endOfComment(sql: string, start: number, nests: boolean): number {
  if (!nests) return indexOrEnd(sql, '*/', start + 2) + 2;
  let at = start + 2;
  for (let depth = 1; depth > 0; at = commentMark.lastIndex) {
    const mark = matchAt(commentMark, sql, at);
    if (!mark) return sql.length;
    depth += mark[0] === '/*' ? 1 : -1;
  }
  return at;
}

function indexOrEnd(sql: string, wanted: string, from: number): number {
  const index = sql.indexOf(wanted, from);
  return index < 0 ? sql.length : index;
}

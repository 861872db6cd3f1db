import { anyOf, matchAt, raw } from '../patterns.ts';
import {
  dependsOnDialect,
  isBareInDoubleQuotes,
  type SqlToken,
  showsQuotedNames,
  sqlTokens,
  textBefore,
  unquote,
} from '../sql-tokens.ts';
import { type Syntax, sizedType, type Token } from './text-tokens.ts';
import { isKnownWord, sqlKeywords } from './vocabulary.ts';

/** SQL's tokens as redaction sees them: each that is or may be a literal is given as a `string`. */
export function* literalTokens(sql: string): Generator<Token> {
  const quotesNames = showsQuotedNames(sql);
  let done = 0;
  for (const token of sqlTokens(sql)) {
    const { type, text, start } = token;
    if (type === 'symbol' || start < done) continue;
    const sized = type === 'word' && matchAt(typeWithSize, sql, start)?.[0];
    if (sized) {
      done = start + sized.length;
      yield { type: 'figure', text: sized, start };
      continue;
    }
    const isValue = type === 'quoted' && mayBeValue(sql, token, quotesNames);
    yield { type: isValue || type === 'number' ? 'string' : type, text, start };
  }
}

/** Whether a quoted token may be a value and not a name. `quotesNames` is from `showsQuotedNames`. */
export function mayBeValue(sql: string, token: SqlToken, quotesNames: boolean): boolean {
  // A quoted path may hold values, as `lake/email=jane@example.com/a.parquet` does.
  if (token.text.includes('=')) return true;
  return (
    isBareInDoubleQuotes(sql, token) && (!quotesNames || beforeValue.test(textBefore(sql, token)))
  );
}

const typeWithSize = new RegExp(sizedType, 'y');
/** SQLite reads an unknown name as a string in these places, whatever else the SQL quotes. */
const beforeValue =
  /(?:[=<>]|\b(?:[ir]?like|regexp|between|then|else)|\b(?:in|values)\s*\((?:\s*(?:"[^"]*"|[\w.]+)\s*,)*)\s*$/i;

/** If a text is not what its field calls for, part of a literal could pass for a name. */
export function isReadableAs(text: string, syntax: Syntax): boolean {
  if (syntax === 'name') return !/['=<>]/.test(text);
  return syntax !== 'sql' || (isUnambiguous(text) && !bareData.test(text));
}

/** As in `COPY t FROM stdin`, `INSERT INTO t FORMAT CSV …` and Hive's `SET customer=Jane`. */
const bareData = new RegExp(
  anyOf(
    raw`\bfrom\s+stdin\b`,
    raw`\bformat(?<=\binsert\s[^;]{1,2000})\s+(?:csv|tsv|tab|json|values|custom)\w*\s+[^\s;]`,
    raw`\bset(?<!\bupdate\s[^;]{0,500})\s+[\w.:-]+\s*=\s*(?!['"\s]|(?:true|false|[\d.]+)\s*(?:;|$))`,
  ),
  'i',
);

function isUnambiguous(sql: string): boolean {
  for (const token of sqlTokens(sql)) if (isAmbiguous(sql, token)) return false;
  return true;
}

/** Whether dialects would disagree on where a string or a comment is, from this token on. */
export function isAmbiguous(sql: string, token: SqlToken): boolean {
  const { type, text, start } = token;
  if (dependsOnDialect(sql, token)) return true;
  if (type === 'comment' || type === 'symbol') return false;
  const next = sql.charAt(start + text.length);
  if (type === 'word' || type === 'number') {
    // Curly quotes come from a word processor, `q'[…]'` is Oracle's, and `$é$…$é$` is Postgres's.
    return /[‘’“”]|^\$.*\$/.test(text) || (next === "'" && /^n?q$/i.test(text));
  }
  return !unquote(text)[2] || /\w/.test(next) || text.startsWith('"""');
}

/** Whether a word is SQL's own: a keyword, or a known function that is being called. */
export function isSqlWord(sql: string, { text, start }: Token): boolean {
  if (sqlKeywords.has(text.toLowerCase())) return true;
  const isTable = /(?:into|table|view|with|\.)\s*$/i.test(
    sql.slice(Math.max(0, start - 16), start),
  );
  return sql[start + text.length] === '(' && !isTable && isKnownWord(text);
}

/** A literal's value, so that it gets the same stand-in however it is quoted. */
export function contentOf(literal: string): string {
  const [open, content] = unquote(literal);
  const quote = open.slice(-1);
  return quote === '$' ? content : content.replaceAll(quote + quote, quote);
}

/** Whether a text that may be SQL or free text starts as a statement does. */
export function isStatement(text: string): boolean {
  return /^[\s(]*(?:--|\/\*|(?:select|with|insert|create|merge|update|delete|cache|optimize)\s)/i.test(
    text,
  );
}

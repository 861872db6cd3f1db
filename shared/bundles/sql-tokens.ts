import { isNumber, type Token, tokens, unquote } from './tokens.ts';
import { isKnownWord, sqlKeywords } from './vocabulary.ts';

/** What an open parenthesis or bracket holds. */
type List = 'values' | 'arguments' | 'other';

/**
 * The tokens of SQL. Double quotes make a string in some dialects and a name in others, so what they
 * hold is given as a string wherever a value belongs.
 */
export function* sqlTokens(sql: string): Generator<Token> {
  const quoting = quotingOf(sql);
  const lists: List[] = [];
  let closed: List | undefined;
  let before: Token | undefined;
  let isInBetween = false;
  let done = 0;
  for (const token of tokens(sql, 'sql')) {
    for (const mark of sql.slice(done, token.start).match(/[()[\]]/g) ?? []) {
      const isAmongValues = lists.at(-1) === 'values' || closed === 'values';
      if (mark === ')' || mark === ']') closed = lists.pop();
      else lists.push(isAmongValues ? 'values' : listAfter(sql, before, mark));
    }
    done = token.start + token.text.length;
    if (token.type === 'comment') {
      yield token;
      continue;
    }
    closed = undefined;
    const word = token.text.toLowerCase();
    if (word === 'select' && lists.length > 0) lists[lists.length - 1] = 'other';

    const list = lists.at(-1);
    const isValue = () =>
      quoting === 'strings' ||
      list === 'values' ||
      (list === 'arguments' && quoting !== 'names') ||
      (isInBetween && before?.text.toLowerCase() === 'and') ||
      standsAsValue(sql, token);
    yield isUnqualified(sql, token) && isValue() ? { ...token, type: 'string' } : token;
    if (word === 'between') isInBetween = true;
    else if (before?.text.toLowerCase() === 'and') isInBetween = false;
    before = token;
  }
}

export function isLiteralInSql({ type, text }: Token): boolean {
  return type === 'string' || (type === 'word' && isNumber(text));
}

/** What double quotes make in this SQL, if it shows that. Back quotes are for names where they do not. */
function quotingOf(sql: string): 'names' | 'strings' | undefined {
  if (!sql.includes('"')) return undefined;
  let quoting: 'names' | undefined;
  for (const token of tokens(sql, 'sql')) {
    if (token.type !== 'quoted') continue;
    if (token.text.startsWith('`')) return 'strings';
    const isTable = /\b(?:from|join|into|update)\s+$/i.test(textBefore(sql, token));
    if (isTable || !isUnqualified(sql, token)) quoting = 'names';
  }
  return quoting;
}

/** Whether it is in double quotes, and no part of a name such as `"a"."b"`. */
function isUnqualified(sql: string, { type, text, start }: Token): boolean {
  const isInQuotes = type === 'quoted' && text.startsWith('"');
  return isInQuotes && sql[start - 1] !== '.' && sql[start + text.length] !== '.';
}

function listAfter(sql: string, before: Token | undefined, opener: string): List {
  if (opener === '[') return 'arguments';
  if (/^(?:in|values?)$/i.test(before?.text ?? '')) return 'values';
  const isCall = before?.type === 'word' && sql[before.start + before.text.length] === '(';
  return isCall && !followsTableWord(sql, before) ? 'arguments' : 'other';
}

const beforeValue =
  /(?:[=<>]|\b(?:[ir]?like|regexp|between|then|else|date|time|timestamp|interval|default|comment))\s*$/i;

function standsAsValue(sql: string, token: Token): boolean {
  const end = token.start + token.text.length;
  const isCase =
    /\bwhen\s*$/i.test(textBefore(sql, token)) && /^\s*then\b/i.test(sql.slice(end, end + 100));
  return isCase || beforeValue.test(textBefore(sql, token));
}

const textBefore = (sql: string, { start }: Token) => sql.slice(Math.max(0, start - 200), start);

function followsTableWord(sql: string, { start }: Token): boolean {
  return /(?:into|table|view|with|\.)\s*$/i.test(sql.slice(Math.max(0, start - 16), start));
}

/** Whether a word is SQL's own: a keyword, or a known function that is being called. */
export function isSqlWord(sql: string, token: Token): boolean {
  const { text, start } = token;
  if (sqlKeywords.has(text.toLowerCase())) return true;
  return sql[start + text.length] === '(' && !followsTableWord(sql, token) && isKnownWord(text);
}

/** A literal's value, so that it gets the same stand-in however it is quoted. */
export function contentOf({ type, text }: Pick<Token, 'type' | 'text'>): string {
  if (type === 'word') return text;
  const [open, content] = unquote(text);
  return content.includes(open) ? content.replaceAll(open + open, () => open) : content;
}

import { decompress } from 'fzstd';
import { type Exchange, headerOf } from './exchange.ts';

export interface Statement {
  /** What will run: for `EXECUTE`, the statement that it names. */
  sql: string;
  /** By the names that Trino's resource groups use. */
  queryType?: string;
  needsSlot: boolean;
  /** Whether `EXPLAIN` can give its cost. It cannot for a statement whose parameters are elsewhere. */
  canExplain: boolean;
}

/** What a posted statement is, from its first words. */
export function statementOf({ body, headers }: Pick<Exchange, 'body' | 'headers'>): Statement {
  const posted = body.toString();
  const [first = ''] = wordsOf(posted);
  // In another charset, the same bytes may be another statement.
  const isUtf8 = !/charset=(?!"?utf-?8)/i.test(headerOf(headers, 'content-type') ?? '');
  if (sessionWords.has(first)) {
    return { sql: posted, queryType: 'DATA_DEFINITION', needsSlot: !isUtf8, canExplain: false };
  }
  const prepared = String(headers['x-trino-prepared-statement'] ?? '');
  const sql = (first === 'EXECUTE' && executed(posted, prepared)) || posted;
  const queryType = typeOf(wordsOf(sql));
  const readsTables = /^(?:SELECT|INSERT|UPDATE|MERGE|DELETE)$/.test(queryType ?? '');
  const canExplain = readsTables && first !== 'EXECUTE' && first !== 'EXPLAIN';
  return { sql, queryType, needsSlot: true, canExplain };
}

/** These only change the client's session, or end its transaction. */
const sessionWords = new Set('PREPARE DEALLOCATE SET RESET USE START COMMIT ROLLBACK'.split(' '));

const typeByFirstWord = new Map(
  Object.entries({
    SELECT: 'SELECT WITH VALUES TABLE (',
    DESCRIBE: 'SHOW DESCRIBE DESC',
    INSERT: 'INSERT REFRESH',
    UPDATE: 'UPDATE',
    MERGE: 'MERGE',
    DELETE: 'DELETE',
    ANALYZE: 'ANALYZE',
    DATA_DEFINITION: 'CREATE ALTER DROP COMMENT GRANT REVOKE DENY CALL TRUNCATE',
  }).flatMap(([type, words]) => words.split(' ').map((word) => [word, type])),
);

function typeOf(words: Generator<string>): string | undefined {
  let first = words.next().value;
  if (first === 'EXPLAIN') {
    if (words.next().value !== 'ANALYZE') return 'EXPLAIN';
    first = words.next().value;
    if (first === 'VERBOSE') first = words.next().value;
  }
  if (first === 'CREATE' && namesTableThen('AS', words)) return 'INSERT';
  if (first === 'ALTER' && namesTableThen('EXECUTE', words)) return 'ALTER_TABLE_EXECUTE';
  return typeByFirstWord.get(first);
}

/** Whether the statement is about a table, and has this keyword outside any brackets. */
function namesTableThen(keyword: string, words: Generator<string>): boolean {
  let kind = words.next().value;
  while (kind === 'OR' || kind === 'REPLACE') kind = words.next().value;
  let depth = 0;
  for (const word of kind === 'TABLE' ? words : []) {
    if (word === keyword && depth === 0) return true;
    depth += Number(word === '(') - Number(word === ')');
  }
  return false;
}

function executed(sql: string, prepared: string): string | undefined {
  const [, name = '', literal = ''] = tokensOf(sql);
  if (name.toUpperCase() === 'IMMEDIATE' && literal.startsWith("'")) return unquoted(literal);
  const wanted = name.startsWith('"') ? unquoted(name) : name;
  // The header is a list of `name=sql`, each encoded as in a form.
  const pairs = prepared.split(',').map((pair) => pair.trim());
  const found = new URLSearchParams(pairs.join('&')).get(wanted);
  return found?.startsWith(zstdMark)
    ? inflated(found.slice(zstdMark.length))
    : (found ?? undefined);
}

const unquoted = (text: string) =>
  text.slice(1, -1).replaceAll(text.charAt(0).repeat(2), text.charAt(0));

const zstdMark = '$zstd:';
const maxInflatedBytes = 4 * 2 ** 20;

function inflated(base64: string): string | undefined {
  try {
    // The buffer bounds what a small header can unfold to.
    const bytes = Buffer.alloc(maxInflatedBytes);
    decompress(Buffer.from(base64, 'base64url'), bytes);
    return bytes.toString('utf8', 0, bytes.indexOf(0));
  } catch {
    return undefined;
  }
}

/**
 * Comments end as Trino ends them: they do not nest, and a carriage return ends a line. Read by
 * another engine's rules, a query could pass for a statement that needs no slot.
 */
const token = /(--[^\r\n]*|\/\*.*?(?:\*\/|$))|(?:'[^']*'?)+|(?:"[^"]*"?)+|\w+|\S/gs;

function* tokensOf(sql: string): Generator<string> {
  for (const [text, comment] of sql.matchAll(token)) if (!comment) yield text;
}

function* wordsOf(sql: string): Generator<string> {
  for (const text of tokensOf(sql)) yield text.toUpperCase();
}

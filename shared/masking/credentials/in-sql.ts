import { anyOf, matchAt, raw } from '../patterns.ts';
import {
  type Dialect,
  dependsOnDialect,
  isBareInDoubleQuotes,
  type SqlToken,
  showsQuotedNames,
  sqlTokens,
  unquote,
} from '../sql-tokens.ts';
import type { Found } from './found.ts';
import { mentionsCredential } from './names.ts';
import { safeOption, safeValue, safeWord, urlStart } from './safe-strings.ts';
import { Statement } from './statement.ts';

/**
 * The strings of SQL that may be credentials: all but those that are plainly data or plainly safe.
 *
 * A string is data if it is in a query or in DML, within no function but ordinary ones, and in no
 * expression that names a credential. In prose, such as an error or a log, it judges only the SQL
 * that the text quotes. If dialects would split the text differently, it is read in both.
 */
export function credentialsInSql(text: string, kind: TextKind): Found[] {
  const found = unsafeStrings(text, kind).filter(({ start, end }) => end > start);
  if (found.length === 0 || kind === 'prose') return found;
  // To mask `orders` everywhere for the sake of `f('orders')` would ruin a query of that table.
  const names = namesIn(text);
  return found.map((each) => {
    const isName = each.reach === 'job-if-room' && names.has(text.slice(each.start, each.end));
    return isName ? { ...each, reach: 'place' } : each;
  });
}

export type TextKind = 'sql' | 'prose';

/** The words of SQL, and their parts. */
function namesIn(sql: string): Set<string> {
  const words = new Set<string>();
  for (const { type, text } of sqlTokens(sql)) if (type === 'word') words.add(text);
  return new Set([...words].flatMap((word) => [word, ...word.split('_')]));
}

function unsafeStrings(text: string, kind: TextKind): Found[] {
  if (!/['"]|\$\w{0,64}\$/.test(text)) return [];
  const standard = new Reading(text, kind, 'standard');
  if (!standard.dependsOnDialect) return standard.unsafe;
  const mysql = new Reading(text, kind, 'mysql');
  if (standard.endsInString === mysql.endsInString) return standard.unsafe.concat(mysql.unsafe);
  return (standard.endsInString ? mysql : standard).unsafe;
}

const maxDepth = 1000;

const sqlInProse = new RegExp(
  anyOf(
    raw`\b(?:select|insert|into|where)\s`,
    raw`\b(?:from\s|engine ?=) ?\w{1,64}\(`,
    raw`(?:crypt|add_parquet_key|mysql|postgresql|options) ?\(`,
  ),
  'gi',
);
const assignment = /\s{0,64}(?:=|:(?!:))/y;
const endOfValue = /\s{0,64}[,)]/y;

/** One pass over a text's tokens, in one dialect. */
class Reading {
  readonly unsafe: Found[] = [];
  dependsOnDialect = false;
  endsInString = false;
  readonly #text: string;
  readonly #isProse: boolean;
  readonly #isInner: boolean;
  readonly #dialect: Dialect;
  readonly #namesCredentials: boolean;
  #quotesNames: boolean | undefined;

  constructor(text: string, kind: TextKind | 'inner', dialect: Dialect) {
    this.#text = text;
    this.#isProse = kind !== 'sql';
    this.#isInner = kind === 'inner';
    this.#dialect = dialect;
    let start = this.#nextStatement(0);
    this.#namesCredentials = start < text.length && mentionsCredential(text);
    while (start < text.length) start = this.#nextStatement(this.#readStatement(start));
  }

  #nextStatement(from: number): number {
    if (!this.#isProse) return from;
    return matchAt(sqlInProse, this.#text, from)?.index ?? this.#text.length;
  }

  /** Returns where the statement ends. */
  #readStatement(from: number): number {
    const statement = new Statement(this.#isProse, this.#namesCredentials);
    let end = this.#text.length;
    for (const token of sqlTokens(this.#text, this.#dialect, from)) {
      const { type, text, start } = token;
      this.dependsOnDialect ||= dependsOnDialect(this.#text, token);
      // In a plan, SQL stands within the plan's own brackets.
      if (text === ';' || (this.#isProse && statement.depth === 0 && ')]}'.includes(text))) {
        end = start + 1;
        break;
      }
      if (statement.depth > maxDepth) {
        this.unsafe.push({ start, end, reach: 'place' });
        break;
      }
      if (type === 'comment') this.#readInner(text, start);
      else if (type === 'string' || type === 'quoted') this.#readQuoted(token, statement);
      else statement.read(this.#text, token);
    }
    for (const span of statement.end()) this.unsafe.push({ ...span, reach: 'job' });
    return end;
  }

  /** A comment, or a string that is kept, may hold a query with its password. */
  #readInner(text: string, start: number): void {
    if (this.#isInner || !/['"]/.test(text)) return;
    for (const span of new Reading(text, 'inner', this.#dialect).unsafe) {
      this.unsafe.push({ ...span, start: start + span.start, end: start + span.end });
    }
  }

  #readQuoted(token: SqlToken, statement: Statement): void {
    const [open, content, close] = unquote(token.text);
    const start = token.start + open.length;
    const end = start + content.length;
    this.endsInString = close === '';
    const isName = token.type === 'quoted' && !this.#isDoubleQuotedString(token, statement);
    if (isName) statement.noteName(content);
    else if (statement.holdsData || this.#isSafe(content, end + close.length, statement)) {
      statement.keep({ start, end });
      this.#readInner(content, start);
    } else {
      const location = urlStart.exec(content)?.[0] ?? '';
      this.unsafe.push({ start: start + location.length, end, reach: 'job-if-room' });
    }
    statement.pass(`'${content.toLowerCase()}`, isName);
  }

  #isSafe(content: string, tokenEnd: number, { previous, beforePrevious }: Statement): boolean {
    const isKey = previous !== '=' && matchAt(assignment, this.#text, tokenEnd);
    if (isKey && /^[a-z][\w.-]*$/i.test(content)) return true;
    const option = previous === '=' ? beforePrevious : previous;
    if (previous === '=' && /^\d{1,3}$/.test(content)) return true;
    if (safeOption.test(option) && !/[@=]/.test(content)) return true;
    return safeWord.test(content) || safeValue.test(content);
  }

  /** Double quotes make a string in MySQL and Spark. It is taken for one where a value would stand. */
  #isDoubleQuotedString(token: SqlToken, { previous, listsValues }: Statement): boolean {
    if (!isBareInDoubleQuotes(this.#text, token)) return false;
    if (previous === '=') return true;
    const end = token.start + token.text.length;
    if (!listsValues || !matchAt(endOfValue, this.#text, end)) return false;
    this.#quotesNames ??= showsQuotedNames(this.#text);
    return !this.#quotesNames;
  }
}

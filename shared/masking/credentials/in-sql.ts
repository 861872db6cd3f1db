import { anyOf, matchAt, raw, type Span } from '../patterns.ts';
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
import { isCredentialName, mentionsCredential } from './names.ts';
import { ordinaryCall, safeOption, safeValue, safeWord, urlStart } from './safe-strings.ts';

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

/** A statement, or a bracket or `CASE` that is open in it. */
interface Scope {
  closer: string;
  /** Whether a string here is data, unless its expression names a credential. */
  holdsData: boolean;
  /** Whether it is among the arguments of a function that is not ordinary, at any depth. */
  isInCall: boolean;
  /** Whether it is one value of the expression around it, and not a table or a list of conditions. */
  isOperand: boolean;
  /** The keyword that began the current clause. */
  clause: string;
  /** The place of the current expression in its list, and of its first string in `#kept`. */
  place: number;
  firstKept: number;
  /** The places in the list whose expressions name a credential. */
  namedPlaces?: Set<number>;
  /** Of an `INSERT` and its rows: the places of the columns that hold credentials. */
  secretColumns?: Set<number>;
}

const setOf = (words: string) => new Set(words.split(' '));
const clauses = setOf('select from join on where group having order union insert values set');
const writes = setOf('insert update delete merge upsert');
/** These begin a query or DML only as a statement's first word. */
const firstWords = setOf('with from values replace pivot');
/** These begin another statement even with no semicolon before them, as in T-SQL. */
const otherStatements = setOf('create alter declare exec execute grant');
const keywords = new Set([
  ...clauses,
  ...writes,
  ...firstWords,
  ...otherStatements,
  ...setOf('and or case end into settings'),
]);
const beforeStatement = setOf('; ( ) as explain analyze begin');
const beforeTable = setOf('from join as exists');
const beforeColumns = setOf('table exists on references primary foreign');
const closers = new Map(Object.entries({ '(': ')', '[': ']', '{': '}' }));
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
const settingsList = /\s{1,64}\w{1,128}\s{0,64}=/y;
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
  /** The strings that are kept, unless an expression that is still open goes on to name a credential. */
  readonly #kept: Span[] = [];
  readonly #outerScopes: Scope[] = [];
  #scope = this.#newScope(';', false, false);
  #isWrite = false;
  #quotesNames: boolean | undefined;
  /** The last two tokens, in lower case. What was quoted begins with `'`, and `=>` and `:` are `=`. */
  #previous = ';';
  #beforePrevious = ';';
  #previousIsName = false;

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
    this.#scope = this.#newScope(';', this.#isProse, false);
    this.#previous = ';';
    this.#isWrite = this.#previousIsName = false;
    let end = this.#text.length;
    for (const token of sqlTokens(this.#text, this.#dialect, from)) {
      this.dependsOnDialect ||= dependsOnDialect(this.#text, token);
      const depth = this.#outerScopes.length;
      // In a plan, SQL stands within the plan's own brackets.
      const leavesQuotedSql = this.#isProse && depth === 0 && ')]}'.includes(token.text);
      if (token.text === ';' || leavesQuotedSql) {
        end = token.start + 1;
        break;
      }
      if (depth > maxDepth) {
        this.unsafe.push({ start: token.start, end, reach: 'place' });
        break;
      }
      if (token.type === 'comment') this.#readInner(token.text, token.start);
      else this.#read(token);
    }
    while (this.#outerScopes.length > 0) this.#close();
    this.#endExpression();
    return end;
  }

  /** A comment, or a string that is kept, may hold a query with its password. */
  #readInner(text: string, start: number): void {
    if (this.#isInner || !/['"]/.test(text)) return;
    for (const span of new Reading(text, 'inner', this.#dialect).unsafe) {
      this.unsafe.push({ ...span, start: start + span.start, end: start + span.end });
    }
  }

  #read(token: SqlToken): void {
    const { type, text } = token;
    let seen = text;
    if (type === 'word') {
      seen = text.toLowerCase();
      if (!this.#name(seen) && this.#previous !== '.')
        this.#keyword(seen, token.start + text.length);
    } else if (type === 'symbol') {
      if (this.#previous === '=' && (text === '>' || text === '=')) return;
      if (text === ':') seen = '=';
      this.#symbol(text);
    } else if (type !== 'number') seen = `'${this.#quoted(token).toLowerCase()}`;
    this.#beforePrevious = this.#previous;
    this.#previous = seen;
    this.#previousIsName = type === 'word' || type === 'quoted';
  }

  /** Reads a string or a quoted name, and returns what it holds. */
  #quoted(token: SqlToken): string {
    const [open, content, close] = unquote(token.text);
    const start = token.start + open.length;
    const end = start + content.length;
    this.endsInString = close === '';
    if (token.type === 'quoted' && !this.#isDoubleQuotedString(token)) this.#name(content);
    else if (this.#scope.holdsData || this.#isSafe(content, end + close.length)) {
      this.#kept.push({ start, end });
      this.#readInner(content, start);
    } else {
      const location = urlStart.exec(content)?.[0] ?? '';
      this.unsafe.push({ start: start + location.length, end, reach: 'job-if-room' });
    }
    return content;
  }

  /** Notes a name if it is a credential's, and says whether it is. */
  #name(name: string): boolean {
    const isCredential = this.#namesCredentials && isCredentialName(name);
    if (isCredential) this.#nameCredential();
    return isCredential;
  }

  #isSafe(content: string, tokenEnd: number): boolean {
    const isKey = this.#previous !== '=' && matchAt(assignment, this.#text, tokenEnd);
    if (isKey && /^[a-z][\w.-]*$/i.test(content)) return true;
    const option = this.#previous === '=' ? this.#beforePrevious : this.#previous;
    if (this.#previous === '=' && /^\d{1,3}$/.test(content)) return true;
    if (safeOption.test(option) && !/[@=]/.test(content)) return true;
    return safeWord.test(content) || safeValue.test(content);
  }

  /** Double quotes make a string in MySQL and Spark. It is taken for one where a value would stand. */
  #isDoubleQuotedString(token: SqlToken): boolean {
    if (!isBareInDoubleQuotes(this.#text, token)) return false;
    if (this.#previous === '=') return true;
    const isInList = this.#scope.isInCall || this.#outerScopes.at(-1)?.clause === 'values';
    if (!isInList || !matchAt(endOfValue, this.#text, token.start + token.text.length))
      return false;
    this.#quotesNames ??= showsQuotedNames(this.#text);
    return !this.#quotesNames;
  }

  #symbol(symbol: string): void {
    const closer = closers.get(symbol);
    if (closer) this.#open(closer);
    else if (symbol === this.#scope.closer) this.#close();
    else if (symbol === ',') this.#endExpression();
  }

  #keyword(word: string, end: number): void {
    if (!keywords.has(word)) return;
    const scope = this.#scope;
    if (word === 'case') this.#open('end');
    else if (word === scope.closer) this.#close();
    else if (word === 'and' || word === 'or') {
      this.#endExpression();
      scope.isOperand &&= scope.clause !== '';
    } else if (clauses.has(word) || (word === 'into' && scope.clause === '')) {
      this.#endExpression();
      scope.clause = word === 'into' ? 'insert' : word;
    }

    this.#isWrite ||= writes.has(word);
    if (this.#beginsQuery(word)) scope.holdsData = !this.#outerScopes.at(-1)?.isInCall;
    else if (this.#endsQuery(word, end)) {
      this.#endExpression();
      scope.holdsData = false;
    }
  }

  #beginsQuery(word: string): boolean {
    if (word === 'select') return !['grant', 'revoke', ','].includes(this.#previous);
    if (writes.has(word)) return beforeStatement.has(this.#previous);
    return this.#previous === ';' && firstWords.has(word);
  }

  #endsQuery(word: string, end: number): boolean {
    if (word === 'settings') return matchAt(settingsList, this.#text, end) !== null;
    return !this.#isProse && (otherStatements.has(word) || (word === 'set' && !this.#isWrite));
  }

  #open(closer: string): void {
    const outer = this.#scope;
    const listsColumns = outer.clause === 'insert' || beforeColumns.has(this.#beforePrevious);
    const isCall = closer === ')' && this.#previousIsName && !ordinaryCall.test(this.#previous);
    this.#outerScopes.push(outer);
    this.#scope = this.#newScope(closer, outer.holdsData && !isCall, outer.isInCall);
    this.#scope.isInCall ||= isCall && !listsColumns;
    this.#scope.isOperand = !beforeTable.has(this.#previous);
    if (outer.clause === 'values') this.#scope.secretColumns = outer.secretColumns;
  }

  #close(): void {
    this.#endExpression();
    const { namedPlaces, isOperand } = this.#scope;
    this.#scope = this.#outerScopes.pop() ?? this.#scope;
    if (!namedPlaces || !isOperand) return;
    if (this.#scope.clause === 'insert') this.#scope.secretColumns = namedPlaces;
    else this.#nameCredential();
  }

  #nameCredential(): void {
    this.#scope.namedPlaces ??= new Set();
    this.#scope.namedPlaces.add(this.#scope.place);
  }

  /** Only in a row of `VALUES` can a string be matched to its column. From a query, any may be the secret. */
  #endExpression(): void {
    const scope = this.#scope;
    const { secretColumns, clause, place } = scope;
    const isInserted =
      clause === '' ? secretColumns?.has(place) : secretColumns && clause !== 'values';
    if (isInserted || (scope.holdsData && scope.namedPlaces?.has(place))) {
      for (const span of this.#kept.splice(scope.firstKept))
        this.unsafe.push({ ...span, reach: 'job' });
    }
    scope.place++;
    scope.firstKept = this.#kept.length;
  }

  #newScope(closer: string, holdsData: boolean, isInCall: boolean): Scope {
    const firstKept = this.#kept.length;
    return { closer, holdsData, isInCall, isOperand: true, clause: '', place: 0, firstKept };
  }
}

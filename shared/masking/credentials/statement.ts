import { matchAt, type Span } from '../patterns.ts';
import type { SqlToken } from '../sql-tokens.ts';
import { isCredentialName } from './names.ts';
import { ordinaryCall } from './safe-strings.ts';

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
const settingsList = /\s{1,64}\w{1,128}\s{0,64}=/y;

/**
 * Follows one statement token by token, to tell where a string is data. It knows no dialect's
 * grammar: only brackets, commas and a few keywords.
 */
export class Statement {
  /** The last two tokens, in lower case. What was quoted begins with `'`, and `=>` and `:` are `=`. */
  previous = ';';
  beforePrevious = ';';
  readonly #isProse: boolean;
  readonly #namesCredentials: boolean;
  /** The strings that are kept, unless an expression that is still open goes on to name a credential. */
  readonly #kept: Span[] = [];
  readonly #secrets: Span[] = [];
  readonly #outerScopes: Scope[] = [];
  #scope: Scope;
  #isWrite = false;
  #previousIsName = false;

  /** SQL that prose quotes is taken for a query. `namesCredentials` is false if no word can name one. */
  constructor(isProse: boolean, namesCredentials: boolean) {
    this.#isProse = isProse;
    this.#namesCredentials = namesCredentials;
    this.#scope = this.#newScope(';', isProse, false);
  }

  get depth(): number {
    return this.#outerScopes.length;
  }

  get holdsData(): boolean {
    return this.#scope.holdsData;
  }

  /** Whether this is a row of `VALUES`, or the arguments of a function that is not ordinary. */
  get listsValues(): boolean {
    return this.#scope.isInCall || this.#outerScopes.at(-1)?.clause === 'values';
  }

  /** Reads a word, a number or a symbol. */
  read(sql: string, { type, text, start }: SqlToken): void {
    if (this.previous === '=' && (text === '>' || text === '=')) return;
    const seen = type === 'word' ? text.toLowerCase() : text;
    if (type === 'symbol') this.#symbol(text);
    else if (!keywords.has(seen)) this.noteName(seen);
    else if (this.previous !== '.') this.#keyword(seen, sql, start + text.length);
    this.pass(seen === ':' ? '=' : seen, type === 'word');
  }

  /** Moves past a token. */
  pass(seen: string, isName: boolean): void {
    this.beforePrevious = this.previous;
    this.previous = seen;
    this.#previousIsName = isName;
  }

  noteName(name: string): void {
    if (this.#namesCredentials && isCredentialName(name)) this.#nameCredential();
  }

  keep(string: Span): void {
    this.#kept.push(string);
  }

  /** Of the strings that were kept, those that turned out to stand with a credential's name. */
  end(): Span[] {
    while (this.depth > 0) this.#close();
    this.#endExpression();
    return this.#secrets;
  }

  #symbol(symbol: string): void {
    const closer = closers.get(symbol);
    if (closer) this.#open(closer);
    else if (symbol === this.#scope.closer) this.#close();
    else if (symbol === ',') this.#endExpression();
  }

  #keyword(word: string, sql: string, end: number): void {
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
    else if (this.#endsQuery(word, sql, end)) {
      this.#endExpression();
      scope.holdsData = false;
    }
  }

  #beginsQuery(word: string): boolean {
    if (word === 'select') return !['grant', 'revoke', ','].includes(this.previous);
    if (writes.has(word)) return beforeStatement.has(this.previous);
    return this.previous === ';' && firstWords.has(word);
  }

  #endsQuery(word: string, sql: string, end: number): boolean {
    if (word === 'settings') return matchAt(settingsList, sql, end) !== null;
    return !this.#isProse && (otherStatements.has(word) || (word === 'set' && !this.#isWrite));
  }

  #open(closer: string): void {
    const outer = this.#scope;
    const listsColumns = outer.clause === 'insert' || beforeColumns.has(this.beforePrevious);
    const isCall = closer === ')' && this.#previousIsName && !ordinaryCall.test(this.previous);
    this.#outerScopes.push(outer);
    this.#scope = this.#newScope(closer, outer.holdsData && !isCall, outer.isInCall);
    this.#scope.isInCall ||= isCall && !listsColumns;
    this.#scope.isOperand = !beforeTable.has(this.previous);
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
      for (const span of this.#kept.splice(scope.firstKept)) this.#secrets.push(span);
    }
    scope.place++;
    scope.firstKept = this.#kept.length;
  }

  #newScope(closer: string, holdsData: boolean, isInCall: boolean): Scope {
    const firstKept = this.#kept.length;
    return { closer, holdsData, isInCall, isOperand: true, clause: '', place: 0, firstKept };
  }
}

import { hash } from 'node:crypto';
import { immediateOf } from '../immediate.ts';
import { unquote } from '../sql-tokens.ts';
import { QueryTerms } from './query-terms.ts';
import { contentOf, isReadableAs, isSqlWord, literalTokens } from './sql-literals.ts';
import {
  foldCase,
  isNumber,
  replaceWords,
  type Syntax,
  type Token,
  textTokens,
  wordsIn,
} from './text-tokens.ts';
import { isKnownWord, partsOf, sqlKeywords } from './vocabulary.ts';

/** What a stand-in stands for. `text` is whatever is not known to be safe. */
type Masked = 'literal' | 'name' | 'text';

const address = /^[\w.+-]{1,64}@[\w.-]{1,255}$/;

type FreeToken = 'word' | 'planWord' | 'figure' | 'row' | 'cited';

/**
 * Hides literals, and names if asked to. A word stays only if it is in the vocabulary or is a name
 * from the query, so a value that appears only in an error or a log is hidden too.
 */
export class TextRedactor {
  readonly #salt: string;
  readonly #hidesNames: boolean;
  readonly #terms = new QueryTerms();
  readonly #standIns: Record<Masked, Map<string, string>> = {
    literal: new Map(),
    name: new Map(),
    text: new Map(),
  };
  /** What became of each token of free text, by the terms that are known so far. */
  readonly #verdicts: Record<FreeToken, Map<string, string>> = {
    word: new Map(),
    planWord: new Map(),
    figure: new Map(),
    row: new Map(),
    cited: new Map(),
  };

  /** Whoever knows the salt can test guesses at what a stand-in hides. */
  constructor(salt: string, hidesNames: boolean) {
    this.#salt = salt;
    this.#hidesNames = hidesNames;
  }

  /** Notes the text's literals and names, for wherever they recur in what is redacted later. */
  learn(text: string, syntax: Syntax): void {
    const immediate = syntax === 'sql' ? immediateOf(text) : undefined;
    const pieces = immediate ? [immediate.statement, immediate.values] : [text];
    for (const piece of pieces) this.#terms.learn(piece, syntax);
    for (const verdicts of Object.values(this.#verdicts)) if (verdicts.size > 0) verdicts.clear();
  }

  redact(text: string, asked: Syntax): string {
    const immediate = asked === 'sql' ? immediateOf(text) : undefined;
    if (immediate) {
      return immediate.rebuild(
        this.redact(immediate.statement, asked),
        this.redact(immediate.values, asked),
      );
    }
    if (asked === 'name' && address.test(text)) return this.#address(text);
    const syntax = isReadableAs(text, asked) ? asked : 'prose';
    const pieces: string[] = [];
    let done = 0;
    for (const token of syntax === 'sql' ? literalTokens(text) : textTokens(text, syntax)) {
      const end = token.start + token.text.length;
      if (token.start < done) {
        done = Math.max(done, end);
        continue;
      }
      const phrase = syntax === 'sql' ? undefined : this.#terms.phraseAt(text, token);
      const shown = phrase ? this.standIn('literal', phrase) : this.#token(text, token, syntax);
      if (shown === token.text) continue;
      pieces.push(text.slice(done, token.start), shown);
      done = phrase ? token.start + phrase.length : end;
    }
    return pieces.join('') + text.slice(done);
  }

  /** An id or a figure, which is safe unless it is a literal of the query. */
  unlessLiteral(text: string): string {
    return replaceWords(text, (word) => {
      const isLiteral = isNumber(word)
        ? !isShortNumber(word) && this.#terms.isLiteral(word)
        : this.#holdsLiteral(word);
      return isLiteral ? this.standIn('literal', word) : word;
    });
  }

  /** What an engine calls something of its own. It stays, but for its words that only the query knows. */
  enginesOwn(text: string): string {
    if (!/^[\w .:,$@()<>/+-]{1,256}$/.test(text)) return this.standIn('text', text);
    const isUsers = (word: string) =>
      this.#terms.isName(word) && !isKnownWord(word) && !isNumber(word);
    return replaceWords(text, (word) =>
      isUsers(word) ? this.#name(word) : this.unlessLiteral(word),
    );
  }

  /** Whether a word is one of the query's names or literals. */
  isOfQuery(word: string): boolean {
    return this.#terms.isName(word) || this.#isLiteral(word);
  }

  standIn(kind: Masked, value: string): string {
    const standIns = this.#standIns[kind];
    const known = standIns.get(value);
    if (known) return known;
    const standIn = `${kind}_${hash('sha256', `${this.#salt} ${value}`).slice(0, 10)}`;
    standIns.set(value, standIn);
    return standIn;
  }

  /** How many different values of a kind have been masked. */
  count(kind: Masked): number {
    return this.#standIns[kind].size;
  }

  /** To mask only the words that a user's address shares with a literal would tell what they are. */
  #address(text: string): string {
    if (wordsIn(text).every((word) => this.#isLiteral(word))) return this.standIn('literal', text);
    return this.#hidesNames ? this.standIn('name', foldCase(text)) : text;
  }

  #token(text: string, token: Token, syntax: Syntax): string {
    if (token.type === 'string') {
      const [open, , close] = unquote(token.text);
      const content = contentOf(token.text);
      return open + (content && this.standIn('literal', content)) + close;
    }
    if (token.type === 'estimate') return token.text;
    if (token.type === 'comment') return `/* ${this.standIn('text', token.text)} */`;
    if (token.type === 'quoted') return replaceWords(token.text, (word) => this.#name(word));
    if (token.type === 'word' && syntax === 'name') return this.#name(token.text);
    if (token.type === 'word' && syntax === 'sql') {
      return isSqlWord(text, token) ? token.text : this.#name(token.text);
    }
    const type = token.type === 'word' && syntax === 'plan' ? 'planWord' : token.type;
    const verdicts = this.#verdicts[type];
    let verdict = verdicts.get(token.text);
    if (verdict === undefined) {
      verdict = this.#verdict(type, token.text);
      verdicts.set(token.text, verdict);
    }
    return verdict;
  }

  #verdict(type: FreeToken, text: string): string {
    switch (type) {
      case 'figure':
        return this.unlessLiteral(text);
      case 'row':
        return this.redact(text, 'prose');
      case 'cited':
        return this.#cited(text);
      case 'planWord':
        return this.#word(text);
      case 'word':
        return this.#isMadeOfLiteral(text) ? this.standIn('literal', text) : this.#word(text);
    }
  }

  /** An error cites names, keywords and data, and only the data may be any word of the vocabulary. */
  #cited(text: string): string {
    const isOfQuery = (word: string) =>
      this.#terms.isName(word) || sqlKeywords.has(word.toLowerCase());
    if (wordsIn(text).every(isOfQuery)) return replaceWords(text, (word) => this.#word(word));
    const [open, content, close] = text.startsWith('"') ? unquote(text) : ['', text, ''];
    return open + this.standIn('literal', content) + close;
  }

  /** As `status_active` is of `'active'`. In a plan, such a word is the planner's own. */
  #isMadeOfLiteral(word: string): boolean {
    if (this.#terms.isName(word) || !isKnownWord(word)) return false;
    return partsOf(word).some((part) => part.length > 2 && this.#terms.isLiteral(part));
  }

  #word(word: string): string {
    if (this.#terms.isName(word) && !isShortNumber(word)) return this.#name(word);
    if (isNumber(word) || this.#isLiteral(word)) return this.standIn('literal', word);
    if (isKnownWord(word)) return word;
    // Trino tells two uses of a column apart by a number after its name.
    const [, column = '', suffix] = /^(.+)(_\d{1,3})$/.exec(word) ?? [];
    return this.#terms.isName(column) ? this.#name(column) + suffix : this.standIn('text', word);
  }

  #name(word: string): string {
    if (!isShortNumber(word) && this.#isLiteral(word)) return this.standIn('literal', word);
    return this.#hidesNames ? this.standIn('name', foldCase(word)) : word;
  }

  #isLiteral(word: string): boolean {
    return this.#terms.isLiteral(word) || this.#holdsLiteral(word);
  }

  /** The literal `'project'` is no reason to mask `LogicalProject`. */
  #holdsLiteral(word: string): boolean {
    return this.#terms.holdsLiteral(word) && !isKnownWord(word);
  }
}

/** One in a name or a figure, as in `node-1`, is not masked for the sake of a `LIMIT 1`. */
const isShortNumber = (word: string) => word.length < 4 && isNumber(word);

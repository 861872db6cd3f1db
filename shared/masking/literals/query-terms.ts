import { contentOf, isReadableAs, isSqlWord, literalTokens } from './sql-literals.ts';
import { foldCase, isNumber, type Syntax, stringsIn, type Token, wordsIn } from './text-tokens.ts';

/** A shorter literal is too likely to be part of another word or figure by chance. */
const minFragment = 4;
const minNumberFragment = 7;
/** A shorter word of a longer literal tells nothing, and is often an alias. */
const minWord = 3;
/** A longer one is looked for by its first characters. */
const maxFragment = 8;
const maxPhrasesOfOneWord = 16;
const maxPhraseLength = 1000;

/** The places in a plan where only names stand: row types, back quotes, tables and projections. */
const namesInPlan =
  /RecordType\([^':=\n]+|`[^`\n]{1,256}`|(?:table|path|projections)=\[[^\]\n]{1,512}/g;
/** A projection's columns, as in `total=[$3]`. Looking back is faster than trying every word. */
const projectedName = /=\[\$(?<=[( ]([\w$]{1,128})=\[\$)/g;
/** What `namesInPlan` finds besides names. In a row type, each name follows its type. */
const notAName =
  /^(?:table|path|projections)=|RecordType|\b(?:VAR(?:CHAR|BINARY)|CHAR|BIGINT|INTEGER|BOOLEAN|DOUBLE|FLOAT|DECIMAL|DATE|TIME(?:STAMP)?|ANY|ARRAY)(?:\([\d, ]{1,12}\))? /g;

/** The literals and the names of one job, learned from its SQL and plans. Case does not count. */
export class QueryTerms {
  readonly #literalWords = new Set<string>();
  readonly #fragments = new Set<string>();
  /** Literals of several words, by their first. */
  readonly #phrases = new Map<string, string[]>();
  readonly #names = new Set<string>();

  learn(text: string, syntax: Syntax): void {
    if (syntax === 'sql') this.#learnSql(text);
    if (syntax === 'name' && isReadableAs(text, syntax)) this.#addNames(text);
    if (syntax !== 'plan') return;
    for (const string of new Set(stringsIn(text))) {
      this.#addLiteral(contentOf(string));
    }
    for (const names of new Set(text.match(namesInPlan))) {
      this.#addNames(names.replace(notAName, ' '));
    }
    for (const [, name = ''] of text.matchAll(projectedName)) this.#addNames(name);
  }

  isName(word: string): boolean {
    return this.#names.has(foldCase(word));
  }

  /** Whether the word is a literal, or a word of one. */
  isLiteral(word: string): boolean {
    return this.#literalWords.has(foldCase(word));
  }

  /** Whether a literal that is no mere coincidence is this word or a part of it. */
  holdsLiteral(word: string): boolean {
    const text = foldCase(word);
    for (let at = 0; at + minFragment <= text.length; at++) {
      for (let length = minFragment; length <= maxFragment; length++) {
        if (this.#fragments.has(text.slice(at, at + length))) return true;
      }
    }
    return false;
  }

  /** The literal of several words that starts with this token, if one does. */
  phraseAt(text: string, { text: word, start }: Token): string | undefined {
    const phrases = this.#phrases.size > 0 && this.#phrases.get(word);
    if (!phrases) return undefined;
    const isWhole = (phrase: string) => !/\w/.test(text.charAt(start + phrase.length));
    return phrases.find((each) => text.startsWith(each, start) && isWhole(each));
  }

  #learnSql(sql: string): void {
    const trustsNames = isReadableAs(sql, 'sql');
    for (const token of literalTokens(sql)) {
      if (token.type === 'string') this.#addSqlLiteral(contentOf(token.text));
      // In another dialect the comment may end sooner, and leave literals outside it.
      else if (token.type === 'comment' && token.text.includes('/*', 2))
        this.#addLiteral(token.text);
      else if (token.type === 'quoted' && trustsNames) this.#addNames(token.text);
      else if (token.type !== 'word' || isSqlWord(sql, token)) continue;
      else if (trustsNames) this.#addNames(token.text);
      else this.#addLiteral(token.text);
    }
  }

  /** An engine prints `007` as `7`, and `1.50e3` as `1500`. */
  #addSqlLiteral(literal: string): void {
    this.#addLiteral(literal);
    const number = isNumber(literal) ? Number(literal) : Number.NaN;
    if (Number.isFinite(number) && `${number}` !== literal) this.#addLiteral(`${number}`);
  }

  #addNames(text: string): void {
    for (const word of wordsIn(text)) this.#names.add(foldCase(word));
  }

  #addLiteral(literal: string): void {
    const words = wordsIn(literal);
    for (const word of words.map(foldCase)) {
      if (this.#literalWords.has(word)) continue;
      if (word.length >= minWord || words.length === 1) this.#literalWords.add(word);
      const shortest = isNumber(word) ? minNumberFragment : minFragment;
      if (word.length >= shortest) this.#fragments.add(word.slice(0, maxFragment));
    }
    const [first = '', second] = words;
    if (!second || !literal.startsWith(first) || literal.length > maxPhraseLength) return;
    const phrases = this.#phrases.get(first) ?? [];
    if (phrases.length >= maxPhrasesOfOneWord || phrases.includes(literal)) return;
    this.#phrases.set(
      first,
      [...phrases, literal].sort((a, b) => b.length - a.length),
    );
  }
}

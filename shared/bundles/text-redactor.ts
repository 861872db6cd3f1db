import { hash } from 'node:crypto';
import { contentOf, foldCase, Glossary, isLiteralInSql, isSqlWord } from './glossary.ts';
import { isReadableAs, replaceWords, type Syntax, type Token, tokens, unquote } from './tokens.ts';
import { isKnownWord } from './vocabulary.ts';

/** What a stand-in stands for. `text` is whatever is not known to be safe. */
export type Masked = 'literal' | 'name' | 'text';

/**
 * Hides literals, and names if asked to. A word stays only if it is in the vocabulary or is a name
 * from the query, so a value that appears only in an error or a log is hidden too.
 */
export class TextRedactor {
  readonly #salt: string;
  readonly #hidesNames: boolean;
  readonly #glossary = new Glossary();
  readonly #standIns: Record<Masked, Map<string, string>> = {
    literal: new Map(),
    name: new Map(),
    text: new Map(),
  };
  /** What became of each token of free text, under the glossary as it is. */
  readonly #verdicts: Record<'word' | 'figure' | 'row', Map<string, string>> = {
    word: new Map(),
    figure: new Map(),
    row: new Map(),
  };

  /** Whoever knows the salt can test guesses at what a stand-in hides. */
  constructor(salt: string, hidesNames: boolean) {
    this.#salt = salt;
    this.#hidesNames = hidesNames;
  }

  /** Notes the text's literals and names, for wherever they recur in what is redacted later. */
  learn(text: string, syntax: Syntax): void {
    this.#glossary.learn(text, syntax);
    for (const verdicts of Object.values(this.#verdicts)) if (verdicts.size > 0) verdicts.clear();
  }

  redact(text: string, asked: Syntax): string {
    const syntax = isReadableAs(text, asked) ? asked : 'prose';
    const pieces: string[] = [];
    let done = 0;
    for (const token of tokens(text, syntax)) {
      const end = token.start + token.text.length;
      if (token.start < done) {
        done = Math.max(done, end);
        continue;
      }
      const phrase = syntax === 'sql' ? undefined : this.#glossary.phraseAt(text, token);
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
        ? !isShortNumber(word) && this.#glossary.isLiteral(word)
        : this.#holdsLiteral(word);
      return isLiteral ? this.standIn('literal', word) : word;
    });
  }

  standIn(kind: Masked, value: string): string {
    const standIns = this.#standIns[kind];
    const standIn =
      standIns.get(value) ?? `${kind}_${hash('sha256', `${this.#salt} ${value}`).slice(0, 10)}`;
    standIns.set(value, standIn);
    return standIn;
  }

  /** How many different values of a kind have been masked. */
  count(kind: Masked): number {
    return this.#standIns[kind].size;
  }

  #token(text: string, token: Token, syntax: Syntax): string {
    if (token.type === 'string' || (syntax === 'sql' && isLiteralInSql(text, token))) {
      const [open, , close] = token.type === 'word' ? ['', '', ''] : unquote(token.text);
      const content = contentOf(token);
      return open + (content && this.standIn('literal', content)) + close;
    }
    if (token.type === 'estimate') return token.text;
    if (token.type === 'comment') return `/* ${this.standIn('text', token.text)} */`;
    if (token.type === 'quoted') return replaceWords(token.text, (word) => this.#name(word));
    if (token.type === 'word' && syntax === 'name') return this.#name(token.text);
    if (token.type === 'word' && syntax === 'sql') {
      return isSqlWord(text, token) ? token.text : this.#name(token.text);
    }
    const verdicts = this.#verdicts[token.type];
    let verdict = verdicts.get(token.text);
    if (verdict === undefined) {
      verdict = this.#verdict(token);
      verdicts.set(token.text, verdict);
    }
    return verdict;
  }

  #verdict({ type, text }: Token): string {
    if (type === 'figure') return this.unlessLiteral(text);
    return type === 'row' ? this.redact(text, 'prose') : this.#word(text);
  }

  #word(word: string): string {
    if (this.#glossary.isName(word) && !isShortNumber(word)) return this.#name(word);
    if (isNumber(word) || this.#isLiteral(word)) return this.standIn('literal', word);
    return isKnownWord(word) ? word : this.standIn('text', word);
  }

  #name(word: string): string {
    if (!isShortNumber(word) && this.#isLiteral(word)) return this.standIn('literal', word);
    return this.#hidesNames ? this.standIn('name', foldCase(word)) : word;
  }

  #isLiteral(word: string): boolean {
    return this.#glossary.isLiteral(word) || this.#holdsLiteral(word);
  }

  /** The literal `'project'` is no reason to mask `LogicalProject`. */
  #holdsLiteral(word: string): boolean {
    return this.#glossary.holdsLiteral(word) && !isKnownWord(word);
  }
}

const isNumber = (word: string) => /^\d/.test(word);
/** One in a name or a figure, as in `node-1`, is not masked for the sake of a `LIMIT 1`. */
const isShortNumber = (word: string) => word.length < 4 && isNumber(word);

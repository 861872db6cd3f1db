import { digest } from '../core/digest.ts';
import { isCredentialName } from './credentials/names.ts';
import { isAmbiguous, mayBeValue } from './literals/sql-literals.ts';
import { ShapeText } from './shape-text.ts';
import { type SqlToken, showsQuotedNames, sqlTokens } from './sql-tokens.ts';

/** What the statements that differ only in their literals, comments, case and spacing have in common. */
export interface Shape {
  id: string;
  /** Such as `select * from t where id in (?)`. A `…` stands for what might have held a value. */
  text: string;
}

const shapeIdLength = 16;
export const maxShapeLength = 4000;

/** The shape of any text, in linear time. Its id covers all of a text that is cut to the limit. */
export function shapeOf(sql: string): Shape {
  const text = new ShapeReader(sql).read();
  return {
    id: digest(text, shapeIdLength),
    text: text.length > maxShapeLength ? `${text.slice(0, maxShapeLength - 1)}…` : text,
  };
}

const setOf = (words: string) => new Set(words.split(' '));
/** In queries and DML a bare word is a name. In other statements it may be a value. */
const queryWords = setOf('select insert update delete merge upsert values call');
const statementWords = new Set([
  ...queryWords,
  ...setOf('abort alter analyze attach begin cache checkpoint close cluster comment commit copy'),
  ...setOf('create deallocate declare deny desc describe detach discard do drop end exec execute'),
  ...setOf('explain export fetch from grant import install listen load lock move msck notify'),
  ...setOf('optimize pivot pragma prepare reassign refresh reindex release rename replace reset'),
  ...setOf('revoke rollback savepoint set show start summarize table truncate uncache unlisten'),
  ...setOf('unload unpivot use vacuum'),
]);
const constants = setOf('true false null');
/** After these, a sign belongs to its number. */
const beforeOperand = setOf(
  '( [ , = < > + - * / % select where and or between when then else by limit offset interval',
);
/** After `FORMAT` and one of these, an `INSERT` has bare rows. */
const rowFormat = /^(?:csv|tsv|tab|json|values|custom)/;

class ShapeReader {
  readonly #sql: string;
  readonly #shape = new ShapeText();
  #firstWord = '';
  #isQuery = false;
  #hidesRest = false;
  #previous = ';';
  #quotesNames: boolean | undefined;

  constructor(sql: string) {
    this.#sql = sql;
  }

  read(): string {
    for (const token of sqlTokens(this.#sql)) {
      const part = token.type === 'word' ? token.text.toLowerCase() : token.text;
      if (this.#isUnclear(token) || this.#beginsRows(part)) {
        if (!this.#hidesRest) this.#shape.add('…');
        break;
      }
      if (part === ';') this.#endStatement();
      else if (token.type !== 'comment' && !this.#hidesRest) this.#take(token, part);
    }
    return this.#shape.finish();
  }

  #take(token: SqlToken, part: string): void {
    // In what is not SQL, there is no telling names from values.
    const isForeign = this.#firstWord === '' && part !== '(' && !statementWords.has(part);
    if (!isForeign) this.#write(token, part);
    this.#hidesRest = isForeign || (!this.#isQuery && this.#comesBeforeValue(part));
    if (this.#hidesRest) this.#shape.add('…');
  }

  #write(token: SqlToken, part: string): void {
    if (this.#isSign(token)) return;
    const shown = this.#isLiteral(token, part) ? '?' : part;
    this.#shape.add(shown);
    this.#previous = shown;
    if (token.type === 'word') this.#firstWord ||= part;
    this.#isQuery ||= this.#beginsQuery(part);
  }

  #endStatement(): void {
    this.#shape.endStatement();
    this.#firstWord = '';
    this.#previous = ';';
    this.#isQuery = this.#hidesRest = false;
  }

  #isLiteral(token: SqlToken, part: string): boolean {
    if (token.type === 'symbol') return false;
    if (token.type === 'quoted') {
      this.#quotesNames ??= showsQuotedNames(this.#sql);
      return part.includes('://') || mayBeValue(this.#sql, token, this.#quotesNames);
    }
    if (token.type !== 'word') return true;
    if (part.startsWith('$')) return /^\$\d+$/.test(part);
    return constants.has(part) && this.#previous !== 'is' && this.#previous !== 'not';
  }

  /** Whether there is no telling, from here on, what is inside a string or a comment. */
  #isUnclear(token: SqlToken): boolean {
    // In MySQL `#` starts a comment, but `#>` is all but surely Postgres's operator.
    return isAmbiguous(this.#sql, token) && !this.#sql.startsWith('#>', token.start);
  }

  /** Whether it is the sign of a number, or the point that begins one. */
  #isSign({ text, start }: SqlToken): boolean {
    if (text !== '-' && text !== '+' && text !== '.') return false;
    return (
      beforeOperand.has(this.#previous) && /^\.?\d/.test(this.#sql.slice(start + 1, start + 3))
    );
  }

  #beginsQuery(part: string): boolean {
    if (part === 'with' || part === 'from') return this.#firstWord === part;
    return queryWords.has(part) && this.#firstWord !== 'grant';
  }

  /** As in `SET customer = Jane`, and `CREATE USER bob IDENTIFIED BY hunter2`. */
  #comesBeforeValue(part: string): boolean {
    if (part === 'to') return this.#firstWord === 'set' || this.#firstWord === 'alter';
    return part === '=' || part === 'identified' || isCredentialName(part);
  }

  #beginsRows(part: string): boolean {
    if (this.#firstWord === 'copy') return this.#previous === 'stdin';
    return this.#previous === 'format' && this.#firstWord === 'insert' && rowFormat.test(part);
  }
}

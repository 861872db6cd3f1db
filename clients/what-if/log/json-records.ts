import { lineError, maxRecordLength } from './line-error.ts';

const [newline, quote, backslash, openBrace, closeBrace, openBracket] = [...'\n"\\{}['].map((c) =>
  c.charCodeAt(0),
);
const plainText = /[^"\\\n]*/y;
/** What comes before the list in a page of Sluice's, Athena's, Dremio's or ClickHouse's. */
const pageOpening =
  /^\{\s*"(?:(?:rowCount|rows|schema|meta|nextCursor|Unprocessed\w+)".*")?(?:jobs|queries|QueryExecutions|rows|data)"\s*:\s*$/s;
/** Opens what follows a page's list, which is read only to find its end. */
const restOfPage = '{"":[]';
/** A page's list may follow that of its columns. */
const listsThatMayBePage = 2;

/**
 * Cuts a stream of JSON into objects, and holds only one at a time. The objects may simply follow
 * each other, or be in an array, or be the list in a page that an API returned.
 */
export class JsonRecords {
  readonly #onRecord: (text: string, line: number) => void;
  #line = 1;
  /** The record so far, from earlier chunks. */
  #text = '';
  #firstLine = 1;
  #depth = 0;
  #inString = false;
  #isEscaped = false;
  /** How many more of the record's lists could be that of a page. */
  #listsToTry = 0;
  #within?: 'array' | 'page';

  constructor(onRecord: (text: string, line: number) => void) {
    this.#onRecord = onRecord;
  }

  write(chunk: string): void {
    for (let at = 0; at < chunk.length; ) {
      at = this.#depth === 0 ? this.#between(chunk, at) : this.#inRecord(chunk, at);
    }
    if (this.#text.length > maxRecordLength) {
      throw lineError(this.#firstLine, 'this record is not closed, or is over 16 MB. Remove it.');
    }
  }

  end(): void {
    if (this.#depth > 0) throw this.#cutOff();
    if (this.#within)
      throw lineError(this.#line, 'the file ends before its list does. Save it again.');
  }

  /** Takes one character outside any record. */
  #between(chunk: string, at: number): number {
    const character = chunk.charAt(at);
    if (character === '\n') this.#line++;
    else if (character === '{') this.#open('{');
    else if (character === '[' && !this.#within) this.#within = 'array';
    else if (character === ']' && this.#within) {
      if (this.#within === 'page') this.#open(restOfPage);
      this.#within = undefined;
    } else if (!/[\s,]/.test(character)) {
      const [found] = chunk.slice(at, at + 40).split(/[\r\n]/);
      throw lineError(this.#line, `"${found}" is not a JSON object. Remove it.`);
    }
    return at + 1;
  }

  #open(text: string): void {
    this.#text = text;
    this.#depth = 1;
    this.#listsToTry = this.#within ? 0 : listsThatMayBePage;
    this.#firstLine = this.#line;
  }

  /** Takes characters up to the end of the record or the chunk. */
  #inRecord(chunk: string, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      if (this.#inString && !this.#isEscaped) at = endOfPlainText(chunk, at);
      const code = chunk.charCodeAt(at);
      if (code === newline) {
        if (this.#inString) throw this.#cutOff();
        this.#line++;
      } else if (this.#inString) {
        this.#inString = this.#isEscaped || code !== quote;
        this.#isEscaped = !this.#isEscaped && code === backslash;
      } else if (code === quote) this.#inString = true;
      else if (code === openBrace) this.#depth++;
      else if (code === closeBrace && --this.#depth === 0) {
        const text = this.#text + chunk.slice(from, at + 1);
        if (!text.startsWith(restOfPage)) this.#onRecord(text, this.#firstLine);
        this.#text = '';
        return at + 1;
      } else if (code === openBracket && this.#depth === 1 && this.#listsToTry > 0) {
        this.#listsToTry--;
        if (!pageOpening.test(this.#text + chunk.slice(from, at))) continue;
        [this.#within, this.#depth, this.#text] = ['page', 0, ''];
        return at + 1;
      }
    }
    this.#text += chunk.slice(from);
    return chunk.length;
  }

  #cutOff(): Error {
    return lineError(this.#firstLine, 'this record is cut off. Remove it, or copy the log again.');
  }
}

/** Most of a log is the text of its strings, in which only a quote, an escape or a newline matters. */
function endOfPlainText(chunk: string, from: number): number {
  plainText.lastIndex = from;
  plainText.test(chunk);
  return Math.min(plainText.lastIndex, chunk.length - 1);
}

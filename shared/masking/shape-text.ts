/** A list that is being written: a statement, or a bracket that is open in it. */
interface List {
  /** All that comes before the current item, without the comma. */
  done: string;
  /** The item before the current one. Of the first item of `VALUES`, only its row. */
  previousItem?: string;
  item: string;
  /** The bracket that last closed in this list, with what it held. */
  lastBracket?: string;
}

const operators = new Set('<>=!~|&@#-/^');
const joiners = new Set('.:');
const beforeSpacedBracket = new Set(
  'all and any as by else exists from in join not on or over select then union using values when where = < > + - * /'.split(
    ' ',
  ),
);

/** A deeper bracket is written as any other symbol, since each level compares its text anew. */
const maxDepth = 32;

/**
 * Writes a shape's tokens with even spacing. Of a run of equal items with literals in them it keeps
 * one, so that lists and rows of any number read the same.
 */
export class ShapeText {
  readonly #outer: List[] = [];
  #list: List = { done: '', item: '' };
  #statements = '';
  #last = '';

  add(part: string): void {
    if (part === ',') this.#endItem();
    else if ((part === '(' || part === '[') && this.#outer.length < maxDepth) this.#open(part);
    else if ((part === ')' || part === ']') && this.#outer.length > 0) this.#close(part);
    else this.#append(part);
    this.#last = part;
  }

  endStatement(): void {
    while (this.#outer.length > 0) this.#close('');
    this.#endItem();
    const { done } = this.#list;
    if (done !== '') this.#statements += this.#statements === '' ? done : `; ${done}`;
    this.#list = { done: '', item: '' };
  }

  finish(): string {
    this.endStatement();
    return this.#statements;
  }

  #append(part: string): void {
    const list = this.#list;
    const last = this.#last;
    // The last row of `VALUES` ends where the next clause begins.
    if (last === ')' && /^[a-z]/.test(part) && repeats(list)) {
      this.#list = { done: `${list.done} `, item: part };
      return;
    }
    const isJoined =
      joiners.has(part) || joiners.has(last) || (operators.has(part) && operators.has(last));
    list.item += list.item === '' || isJoined ? part : ` ${part}`;
  }

  #open(bracket: string): void {
    if (this.#list.item !== '' && beforeSpacedBracket.has(this.#last)) this.#list.item += ' ';
    this.#outer.push(this.#list);
    this.#list = { done: bracket, item: '' };
  }

  #close(bracket: string): void {
    this.#endItem();
    const closed = this.#list.done + bracket;
    this.#list = this.#outer.pop() ?? this.#list;
    this.#list.item += closed;
    this.#list.lastBracket = closed;
  }

  #endItem(): void {
    const list = this.#list;
    if (!repeats(list)) {
      list.done += list.previousItem === undefined ? list.item : `, ${list.item}`;
      const isFirstRow = this.#last === ')' && list.item.endsWith(`values ${list.lastBracket}`);
      list.previousItem = isFirstRow ? list.lastBracket : list.item;
    }
    list.item = '';
  }
}

const repeats = ({ item, previousItem }: List) => item === previousItem && item.includes('?');

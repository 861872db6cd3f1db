const wide =
  /[\p{sc=Han}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff01-\uff60\uffe0-\uffe6]/gu;
const invisible = /[\p{Mn}\p{Me}\p{Cf}]/gu;
/** psql and Trino's client end a cell so where its text goes on in the next line. */
const goesOn = /[+↵]$/;

/** Whether a line is drawn above or below a table's header or rows. */
export function isRule(line: string): boolean {
  return /^[-+|:=\s\u2500-\u257f]+$/.test(line) && /[-─═]{3}/.test(line);
}

/** Finds the rows of a table that is drawn with bars, as psql prints one. Nothing in it is quoted. */
export class AlignedTable {
  readonly #bar: string;
  readonly #widths: number[];
  #previous: string[] = [];

  constructor(header: string, bar: string) {
    this.#bar = bar;
    this.#widths = header.split(bar).map(widthOf);
  }

  /** A line that starts no row has no cells. */
  cellsOf(line: string): string[] {
    const pieces = line.split(this.#bar);
    const cells = pieces.length > this.#widths.length ? this.#joined(pieces) : pieces;
    const previous = this.#previous;
    this.#previous = cells;
    const isMore = cells.every((cell, i) => cell.trim() === '' || goesOn.test(previous[i] ?? ''));
    return isMore || isRule(line) ? [] : cells;
  }

  /** Where a cell has bars of its own, as in `a || b`, only the columns' widths tell where it ends. */
  #joined(pieces: string[]): string[] {
    let next = 0;
    const cells = this.#widths.slice(0, -1).map((width) => {
      const first = next;
      let filled = -1;
      while (filled < width && next < pieces.length) filled += 1 + widthOf(pieces[next++] ?? '');
      if (filled === width) return pieces.slice(first, next).join(this.#bar);
      throw new Error("its bars do not line up with the header's. Export the table as CSV.");
    });
    return [...cells, pieces.slice(next).join(this.#bar)];
  }
}

/** How many columns of a terminal a text takes. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return [...text.replace(invisible, '').replace(wide, '  ')].length;
}

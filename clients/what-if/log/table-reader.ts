import type { Layout } from './layout.ts';
import { lineError } from './line-error.ts';
import type { QueryLog } from './query-log.ts';
import { type RowOptions, RowReader } from './row-reader.ts';

/** So many rows are held back, since any of them may show how the file writes dates and numbers. */
const rowsToStudy = 20_000;

/** Adds the rows of one file to a log, whether they come from a table or from JSON. */
export class TableReader {
  readonly #log: QueryLog;
  readonly #options: RowOptions;
  /** Gives the same object for as long as the file shows no new heading. */
  readonly #currentLayout: () => Layout;
  readonly #held: [line: number, cells: string[]][] = [];
  #reader?: RowReader;

  constructor(log: QueryLog, options: RowOptions, currentLayout: () => Layout) {
    this.#log = log;
    this.#options = options;
    this.#currentLayout = currentLayout;
  }

  add(line: number, cells: string[]): void {
    if (this.#reader) this.#read(this.#reader, line, cells);
    else if (this.#held.push([line, cells]) === rowsToStudy) this.#study();
  }

  end(): void {
    if (this.#held.length > 0) this.#study();
    for (const remark of this.#reader?.remarks() ?? []) this.#log.remarks.add(remark);
  }

  #study(): void {
    const held = this.#held.splice(0);
    this.#reader = new RowReader(this.#currentLayout(), this.#options);
    this.#reader.study(held.map(([, cells]) => cells));
    for (const [line, cells] of held) this.#read(this.#reader, line, cells);
  }

  #read(reader: RowReader, line: number, cells: string[]): void {
    try {
      reader.use(this.#currentLayout());
      this.#log.add(reader.read(cells));
    } catch (error) {
      throw lineError(line, error);
    }
  }
}

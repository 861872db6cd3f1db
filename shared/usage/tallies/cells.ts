import { addTally, emptyTally, type Tally } from './tally.ts';

export type Dimension = 'user' | 'queue' | 'shape';

/** The tally of one user's queries of one shape in one queue. A view leaves some of these empty. */
export interface Cell extends Record<Dimension, string> {
  tally: Tally;
}

/** The key of the queries that had no SQL, or no queue. */
export const none = '(none)';
/** The key of the shapes that a rollup had no room to tell apart. */
export const other = '(other)';

/** A rollup is kept in each of these views, coarsest first, so that a question reads what it needs. */
export const views = {
  queues: ['queue'],
  users: ['user', 'queue'],
  shapes: ['queue', 'shape'],
  all: ['user', 'queue', 'shape'],
} satisfies Record<string, Dimension[]>;

export type View = keyof typeof views;
export const viewNames = Object.keys(views) as View[];

export function coarsestView(needed: Dimension[]): View {
  const has = (view: View) => needed.every((each) => views[view].some((kept) => kept === each));
  return viewNames.find(has) ?? 'all';
}

/** Cells that are being added up. */
export class CellSums {
  readonly #cells = new Map<string, Cell>();
  readonly #keepsUser: boolean;
  readonly #keepsShape: boolean;

  constructor(view: View = 'all') {
    const kept: Dimension[] = views[view];
    this.#keepsUser = kept.includes('user');
    this.#keepsShape = kept.includes('shape');
  }

  tallyOf(of: Record<Dimension, string>): Tally {
    const user = this.#keepsUser ? of.user : '';
    const shape = this.#keepsShape ? of.shape : '';
    const key = `${shape} ${of.queue} ${user}`;
    let cell = this.#cells.get(key);
    if (!cell) {
      cell = { user, queue: of.queue, shape, tally: emptyTally() };
      this.#cells.set(key, cell);
    }
    return cell.tally;
  }

  add(cells: Iterable<Cell>): this {
    for (const cell of cells) addTally(this.tallyOf(cell), cell.tally);
    return this;
  }

  /** Past `most` cells, those with the least slot time lose their shape. Users and queues stay exact. */
  cells(most = 50_000): Cell[] {
    const cells = [...this.#cells.values()];
    if (cells.length <= most || !this.#keepsShape) return cells;
    cells.sort((a, b) => b.tally.slotMs - a.tally.slotMs);
    const coarser = cells.map((cell, rank) => (rank < most ? cell : { ...cell, shape: other }));
    return new CellSums().add(coarser).cells(Infinity);
  }
}

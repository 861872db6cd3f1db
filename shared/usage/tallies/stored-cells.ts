import type { Cell } from './cells.ts';
import type { Times } from './tally.ts';

/**
 * Cells as they are stored: one list of whole numbers, which parses three times as fast as objects.
 * A name is its index in `names`, and a time is in microseconds. `storeCells` gives the order.
 */
export interface StoredCells {
  names: string[];
  numbers: number[];
}

export function storeCells(cells: Cell[]): StoredCells {
  const names = new Map<string, number>();
  const indexOf = (name: string) => names.get(name) ?? names.set(name, names.size).size - 1;
  const micros = (ms: number) => Math.round(ms * 1000);
  const numbers: number[] = [];
  for (const { user, queue, shape, tally } of cells) {
    const { queries, failed, canceled, unserved, dropped, slotMs, waits, runs } = tally;
    numbers.push(indexOf(user), indexOf(queue), indexOf(shape));
    numbers.push(queries, failed, canceled, unserved, dropped, micros(slotMs));
    for (const { sumMs, maxMs, histogram } of [waits, runs]) {
      numbers.push(micros(sumMs), micros(maxMs), histogram.length, ...histogram);
    }
  }
  return { names: [...names.keys()], numbers };
}

/** Makes each cell only as it is wanted, so that most are gone before they cost the collector anything. */
export function* loadCells({ names, numbers }: StoredCells): Generator<Cell> {
  let at = 0;
  const next = () => numbers[at++] as number;
  const name = () => names[next()] as string;
  const ms = () => next() / 1000;
  function times(): Times {
    const [sumMs, maxMs, length] = [ms(), ms(), next()];
    at += length;
    return { sumMs, maxMs, histogram: numbers.slice(at - length, at) };
  }
  while (at < numbers.length) {
    yield {
      user: name(),
      queue: name(),
      shape: name(),
      tally: {
        queries: next(),
        failed: next(),
        canceled: next(),
        unserved: next(),
        dropped: next(),
        slotMs: ms(),
        waits: times(),
        runs: times(),
      },
    };
  }
}

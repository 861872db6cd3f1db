const maxChunkLength = 256;

/** Items in order, no two of which compare equal. They lie in short chunks, so a change moves few. */
export class SortedList<Item extends Key, Key = Item> {
  readonly #compare: (a: Key, b: Key) => number;
  /** None is empty. */
  readonly #chunks: Item[][] = [];

  constructor(compare: (a: Key, b: Key) => number) {
    this.#compare = compare;
  }

  first(): Item | undefined {
    return this.#chunks[0]?.[0];
  }

  firstAfter(key: Key): Item | undefined {
    const at = this.#chunkFor(key);
    const chunk = this.#chunks[at];
    return chunk?.[this.#countUpTo(chunk, key)] ?? this.#chunks[at + 1]?.[0];
  }

  add(item: Item): void {
    const at = this.#chunkFor(item);
    const chunk = this.#chunks[at];
    if (!chunk) {
      this.#chunks.push([item]);
      return;
    }
    chunk.splice(this.#countUpTo(chunk, item), 0, item);
    if (chunk.length > maxChunkLength) {
      this.#chunks.splice(at + 1, 0, chunk.splice(maxChunkLength / 2));
    }
  }

  /** If the item is in the list, what it sorts by must not have changed since it was added. */
  delete(item: Item): void {
    const at = this.#chunkFor(item);
    const chunk = this.#chunks[at] ?? [];
    const index = this.#countUpTo(chunk, item) - 1;
    if (chunk[index] !== item) return;
    chunk.splice(index, 1);
    if (chunk.length === 0) this.#chunks.splice(at, 1);
  }

  #chunkFor(key: Key): number {
    const begun = countWhile(this.#chunks, (chunk) => this.#compare(chunk[0] as Item, key) <= 0);
    return Math.max(begun - 1, 0);
  }

  #countUpTo(chunk: Item[], key: Key): number {
    return countWhile(chunk, (item) => this.#compare(item, key) <= 0);
  }
}

/** How many items pass a test, given that all which pass come first. */
function countWhile<T>(items: T[], passes: (item: T) => boolean): number {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}

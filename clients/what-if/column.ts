type Numbers = Float64Array | Uint32Array | Int16Array | Uint8Array;

/** One number for each query. A million take a few megabytes, where objects would take hundreds. */
export class Column {
  readonly #Type: new (
    length: number,
  ) => Numbers;
  #values: Numbers;

  constructor(Type: new (length: number) => Numbers, capacity = 1024) {
    this.#Type = Type;
    this.#values = new Type(capacity);
  }

  at(index: number): number {
    return this.#values[index] ?? 0;
  }

  set(index: number, value: number): void {
    if (index >= this.#values.length) {
      const grown = new this.#Type(Math.ceil(1.5 * (index + 1)));
      grown.set(this.#values);
      this.#values = grown;
    }
    this.#values[index] = value;
  }

  /** Keeps the values at these indexes, in this order. */
  reorder(indexes: Uint32Array): void {
    const values = new this.#Type(indexes.length);
    for (let to = 0; to < indexes.length; to++) values[to] = this.at(indexes[to] as number);
    this.#values = values;
  }
}

/** The nearest-rank percentile of sorted values. */
export function percentile(sorted: Float64Array, percent: number): number | undefined {
  return sorted[Math.max(Math.ceil((percent * sorted.length) / 100 - 1e-9) - 1, 0)];
}

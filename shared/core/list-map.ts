type Level = Map<unknown, unknown>;

/**
 * A map whose keys are lists of one length. A look-up makes no text of the whole key, so it is
 * several times quicker than one by JSON. It is smallest if the parts that vary most come last.
 */
export class ListMap<Value> {
  size = 0;
  readonly #root: Level = new Map();

  /** The value for this key, which is made if there is none. */
  ensure(key: unknown[], make: () => Value): Value {
    let level = this.#root;
    for (let index = 0; index < key.length - 1; index++) {
      const part = comparable(key[index]);
      let next = level.get(part) as Level | undefined;
      if (!next) {
        next = new Map();
        level.set(part, next);
      }
      level = next;
    }
    const last = comparable(key.at(-1));
    let value = level.get(last) as Value | undefined;
    if (value === undefined) {
      value = make();
      level.set(last, value);
      this.size++;
    }
    return value;
  }

  clear(): void {
    this.#root.clear();
    this.size = 0;
  }
}

const comparable = (part: unknown) => (typeof part === 'object' ? JSON.stringify(part) : part);

import type { Statement } from '../sql/statement.ts';

interface Named {
  statement: Statement;
  definition?: Buffer;
}

const maxBytes = 8 * 2 ** 20;

/** Postgres cuts a long name short, and converts one that is not ASCII, so those have other spellings. */
const hasOneSpelling = /^[ -~]{0,59}$/;

/** A session's names of one kind. One that is forgotten is still admitted, as an unknown statement. */
export class NameTable<Value extends Named> {
  readonly #values = new Map<string, Value>();
  #bytes = 0;

  get(name: string): Value | undefined {
    return this.#values.get(name);
  }

  /** It forgets the oldest names to make room. */
  set(name: string, value: Value): void {
    this.forget(name);
    if (!value.statement.traits.needsSlot && !hasOneSpelling.test(name)) return;
    this.#values.set(name, value);
    this.#bytes += bytesOf(name, value);
    if (this.#bytes > maxBytes) this.forgetIf(() => this.#bytes > maxBytes * 0.9);
  }

  /** With no name, it forgets them all. */
  forget(name?: string): void {
    if (name === undefined) {
      this.#values.clear();
      this.#bytes = 0;
      return;
    }
    const value = this.#values.get(name);
    if (value) this.#bytes -= bytesOf(name, value);
    this.#values.delete(name);
  }

  forgetIf(isStale: (value: Value, name: string) => boolean): void {
    for (const [name, value] of this.#values) if (isStale(value, name)) this.forget(name);
  }
}

/** Roughly the memory that an entry takes. */
function bytesOf(name: string, { statement: { sql, traits }, definition }: Named): number {
  const characters = name.length + sql.length + traits.shape.text.length;
  return 500 + 2 * characters + (definition?.length ?? 0);
}

import { condition, Placeholders, updateExpression } from '../../shared/platform/expression.ts';
import { tableSchema } from '../../shared/platform/table-schema.ts';
import { compileCondition, compileUpdate } from './expression-parser.ts';

const updates = new Map();
const conditions = new Map();

function cached(cache, text, compile) {
  if (!cache.has(text)) cache.set(text, compile(text));
  return cache.get(text);
}

/**
 * The table in memory, with synchronous methods. It evaluates the very expressions that are sent to
 * DynamoDB, and the contract suite holds it to the real one.
 *
 * `waive` is `{ write, clause }`: the writes with that label (or labels) go without that clause.
 */
export class MemoryTable {
  #partitions = new Map();
  #waive;

  constructor(waive = undefined) {
    this.#waive = waive;
  }

  items() {
    return [...this.#partitions.values()].flatMap((partition) => [...partition.values()]);
  }

  get({ pk, sk }) {
    return this.#partitions.get(pk)?.get(sk);
  }

  /** The same, for checks that a meter on `get` must not count. */
  peek(key) {
    return MemoryTable.prototype.get.call(this, key);
  }

  getMany(keys) {
    return [...new Set(keys.map((key) => this.get(key)))].filter(Boolean);
  }

  put(item, when) {
    if (!this.#holds(when, item, new Placeholders())) return false;
    this.#store(asStored(item));
    return true;
  }

  update(key, changes, when) {
    const request = new Placeholders();
    const update = cached(updates, request.render(updateExpression(changes)), compileUpdate);
    if (!this.#holds(when, key, request)) return undefined;
    const old = this.get(key) ?? { pk: key.pk, sk: key.sk };
    return this.#store(update(old, { names: request.names, values: asStored(request.values) }));
  }

  delete(key, when) {
    const old = this.get(key);
    if (!this.#holds(when, key, new Placeholders())) return undefined;
    this.#partitions.get(key.pk)?.delete(key.sk);
    return old;
  }

  query({ index, partition, range, descending, limit = Infinity, after }) {
    if (range && range.from > range.to) throw new Error('The range is upside down.');
    const sortKey = index ? tableSchema.indexSortKey : tableSchema.sortKey;
    const keysOf = (item) => ({
      pk: item.pk,
      sk: item.sk,
      ...(index && { [index]: item[index], [sortKey]: item[sortKey] }),
    });
    const isBefore = (a, b) => (descending ? a[sortKey] > b[sortKey] : a[sortKey] < b[sortKey]);
    const members = index
      ? this.items()
          .filter((item) => item[index] === partition)
          .map(keysOf)
      : [...(this.#partitions.get(partition)?.values() ?? [])];
    const items = members
      .filter((item) => !range || (range.from <= item[sortKey] && item[sortKey] <= range.to))
      .filter((item) => !after || isBefore(after, item))
      .sort((a, b) => (isBefore(a, b) ? -1 : 1))
      .slice(0, limit);
    return { items, next: items.length === limit ? keysOf(items.at(-1)) : undefined };
  }

  #holds(given, key, request) {
    const when = this.#weakened(given);
    return (
      !when || cached(conditions, request.render(when), compileCondition)(this.get(key), request)
    );
  }

  #weakened(when) {
    if (!when?.label || ![this.#waive?.write].flat().includes(when.label)) return when;
    const { [this.#waive.clause]: waived, ...kept } = when.clauses;
    if (!waived) throw new Error(`${when.label} has no clause ${this.#waive.clause}.`);
    return Object.values(kept).flat().length > 0 ? condition(when.label, kept) : undefined;
  }

  #store(item) {
    if (!this.#partitions.has(item.pk)) this.#partitions.set(item.pk, new Map());
    this.#partitions.get(item.pk).set(item.sk, item);
    return item;
  }
}

/** A copy without `undefined`. It refuses what DynamoDB's marshaller refuses. */
function asStored(value) {
  if (typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw new Error(`${value} cannot be stored.`);
  }
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(asStored);
  if (value instanceof Set) {
    if (value.size === 0) throw new Error('An empty set cannot be stored.');
    return new Set(value);
  }
  const copy = {};
  for (const key in value) if (value[key] !== undefined) copy[key] = asStored(value[key]);
  return copy;
}

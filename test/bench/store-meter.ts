import { tableSchema } from '../../shared/platform/table-schema.ts';

const { partitionKey, sortKey, indexes, indexSortKey } = tableSchema;

const blank = () => ({
  requests: 0,
  writes: 0,
  gateWrites: 0,
  failedWrites: 0,
  readUnits: 0,
  writeUnits: 0,
  gateWriteUnits: 0,
  indexWriteUnits: 0,
  largestGateBytes: 0,
});

/**
 * Counts DynamoDB requests, and works their capacity units out from item sizes as AWS does, since
 * the embedded store's own figures leave out failed writes and indexes. `writeUnits` includes both.
 * It must see every write from the start, and each update must return its whole item.
 */
export function storeMeter() {
  const stored = new Map();
  let totals = blank();

  function recordWrite(action, input, output) {
    const key = input.Key ?? input.Item;
    const id = [input.TableName, key[partitionKey].S, key[sortKey].S].join('\n');
    const failed = output.__type !== undefined;
    const before = stored.get(id);
    const written = { PutItem: input.Item, UpdateItem: output.Attributes }[action];
    const after = failed ? before : written && footprint(written);
    if (after) stored.set(id, after);
    else stored.delete(id);

    const bytes = Math.max(before?.bytes ?? 0, after?.bytes ?? 0);
    const indexUnits = sum(indexes, (index) => indexWriteUnits(before?.[index], after?.[index]));
    totals.writes++;
    totals.failedWrites += Number(failed);
    totals.writeUnits += writeUnits(bytes) + indexUnits;
    totals.indexWriteUnits += indexUnits;
    if (key[sortKey].S !== 'gate') return;
    totals.gateWrites++;
    totals.gateWriteUnits += writeUnits(bytes);
    totals.largestGateBytes = Math.max(totals.largestGateBytes, bytes);
  }

  return {
    /** Takes a request and its reply in DynamoDB's wire format. */
    record(action, input, output) {
      totals.requests++;
      if (/^(Put|Update|Delete)Item$/.test(action)) recordWrite(action, input, output);
      else if (!output.__type) totals.readUnits += unitsRead[action]?.(input, output) ?? 0;
    },

    /** The totals since the last reading. */
    read() {
      const reading = totals;
      totals = blank();
      return reading;
    },
  };
}

export const writeUnits = (bytes) => Math.max(1, Math.ceil(bytes / 1024));

const readUnits = (bytes, { ConsistentRead }) =>
  Math.max(1, Math.ceil(bytes / 4096)) * (ConsistentRead ? 1 : 0.5);

/** A query is rounded up as a whole, and a batch item by item. An absent item costs as a small one. */
const unitsRead = {
  GetItem: (input, { Item = {} }) => readUnits(itemBytes(Item), input),
  Query: (input, { Items }) => readUnits(sum(Items, itemBytes), input),
  BatchGetItem: ({ RequestItems }, { Responses, UnprocessedKeys }) =>
    sum(Object.entries(RequestItems), ([table, asked]) => {
      const found = Responses[table];
      const unread = UnprocessedKeys?.[table]?.Keys.length ?? 0;
      const absent = asked.Keys.length - found.length - unread;
      return sum(found, (item) => readUnits(itemBytes(item), asked)) + absent * readUnits(0, asked);
    }),
};

/** An item's size, and its entry in each index that lists it. The indexes hold keys only. */
function footprint(item) {
  const entries = indexes
    .filter((index) => item[index] && item[indexSortKey])
    .map((index) => {
      const keys = [index, indexSortKey, partitionKey, sortKey].map((name) => [name, item[name]]);
      const place = `${item[index].S}\n${item[indexSortKey].S}`;
      return [index, { place, units: writeUnits(itemBytes(Object.fromEntries(keys))) }];
    });
  return { bytes: itemBytes(item), ...Object.fromEntries(entries) };
}

/** An entry that moves is one delete and one put. */
const indexWriteUnits = (before, after) =>
  before?.place === after?.place ? 0 : (before?.units ?? 0) + (after?.units ?? 0);

export const itemBytes = (item) =>
  sum(Object.entries(item), ([name, value]) => Buffer.byteLength(name) + valueBytes(value));

function valueBytes(value) {
  const [[type, content]] = Object.entries(value);
  return bytesByType[type](content);
}

const bytesByType = {
  S: (text) => Buffer.byteLength(text),
  N: (digits) => 1 + Math.ceil(digits.replace(/\D/g, '').replace(/^0+|0+$/g, '').length / 2),
  B: (base64) => Buffer.byteLength(base64, 'base64'),
  BOOL: () => 1,
  NULL: () => 1,
  SS: (members) => sum(members, bytesByType.S),
  NS: (members) => sum(members, bytesByType.N),
  BS: (members) => sum(members, bytesByType.B),
  L: (members) => 3 + members.length + sum(members, valueBytes),
  M: (members) => 3 + Object.keys(members).length + itemBytes(members),
};

const sum = (values, amountOf) => values.reduce((total, value) => total + amountOf(value), 0);

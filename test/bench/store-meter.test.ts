import { marshall } from '@aws-sdk/util-dynamodb';
import { expect, it } from 'vitest';
import { itemBytes, storeMeter } from './store-meter.ts';

const key = { pk: 'a', sk: 'b' };
const Key = marshall(key);
const item = (fields) => marshall({ ...key, ...fields });
const ofBytes = (bytes) => item({ x: 'x'.repeat(bytes - 7) });
const conditionFailed = { __type: 'ConditionalCheckFailedException' };

it('sizes names, text, numbers and maps as DynamoDB does', () => {
  expect(itemBytes(marshall({ name: 'é' }))).toBe(6);
  expect(itemBytes(marshall({ n: 12_345_000 }))).toBe(5);
  expect(itemBytes(marshall({ m: { a: true } }))).toBe(7);
});

it('charges a write by the larger of before and after, also if its condition fails', () => {
  const meter = storeMeter();
  meter.record('PutItem', { Item: ofBytes(2049) }, {});
  meter.record('UpdateItem', { Key }, conditionFailed);
  meter.record('UpdateItem', { Key }, { Attributes: ofBytes(1024) });
  expect(meter.read()).toMatchObject({ writes: 3, failedWrites: 1, writeUnits: 9 });
  meter.record('DeleteItem', { Key }, {});
  expect(meter.read()).toMatchObject({ writes: 1, writeUnits: 1 });
});

it('charges an index for an entry that comes, moves or goes, and not for one that stays', () => {
  const meter = storeMeter();
  const units = ['open', 'open', 'failed', undefined].map((byState) => {
    const Attributes = item({ listedAt: '1', ...(byState && { byState }) });
    meter.record('UpdateItem', { Key }, { Attributes });
    return meter.read().indexWriteUnits;
  });
  expect(units).toEqual([1, 0, 2, 1]);
});

it('rounds a query up as a whole, a batch by item, and halves an eventual read', () => {
  const meter = storeMeter();
  const Items = [ofBytes(100), ofBytes(4097)];
  meter.record('Query', { ConsistentRead: false }, { Items });
  expect(meter.read().readUnits).toBe(1);
  const RequestItems = { t: { Keys: [Key, Key, Key], ConsistentRead: true } };
  meter.record('BatchGetItem', { RequestItems }, { Responses: { t: Items } });
  expect(meter.read().readUnits).toBe(4);
});

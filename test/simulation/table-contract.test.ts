import { describe, expect, it } from 'vitest';
import { all, attribute, expr } from '../../shared/platform/expression.ts';
import { withPrefix } from '../../shared/platform/table.ts';
import { startSluice } from '../support/sluice.ts';
import { MemoryTable } from './memory-table.ts';

const key = { pk: 'p', sk: 's' };
const big = 10n ** 20n;
const item = {
  ...key,
  n: 5,
  text: 'b',
  big,
  map: { 'odd.key': 1, b: 2 },
  set: new Set(['x', 'y']),
};

const tables = {
  'the table that the handlers use': async () => (await startSluice()).platform.table,
  "the simulation's table": async () => new MemoryTable(),
};

describe.each(Object.entries(tables))('%s', (_name, open) => {
  async function withItem() {
    const table = await open();
    await table.put({ ...item, dropped: undefined });
    return table;
  }

  it('returns what was put, and only what exists', async () => {
    const table = await withItem();
    const missing = { pk: 'p', sk: 'missing' };
    expect(await table.get(key)).toStrictEqual(item);
    expect(await table.get(missing)).toBeUndefined();
    expect(await table.getMany([key, missing, key])).toEqual([item]);
    expect(await table.getMany([])).toEqual([]);
  });

  it('judges conditions', async () => {
    const table = await withItem();
    const cases = [
      [expr`#n = ${5}`, true],
      [expr`#n <> ${5}`, false],
      [expr`#n < ${5}`, false],
      [expr`#n <= ${5} AND #n >= ${5} AND #n > ${4}`, true],
      [expr`#n = ${'5'}`, false],
      [expr`#text < ${'c'}`, true],
      [expr`#absent < ${5}`, false],
      [expr`#absent.#deeper = ${5}`, false],
      [expr`#big BETWEEN ${big} AND ${big + 1n}`, true],
      [expr`#big BETWEEN ${0} AND ${big - 1n}`, false],
      [expr`#text IN (${'a'}, ${'b'})`, true],
      [expr`#text IN (${'a'}, ${'c'})`, false],
      [expr`size(#map) = ${2} AND size(#set) = ${2}`, true],
      [expr`size(#absent) >= ${0}`, false],
      [expr`contains(#set, ${'x'})`, true],
      [expr`contains(#set, ${'z'}) OR contains(#absent, ${'x'})`, false],
      [expr`attribute_exists(#map.${attribute('odd.key')})`, true],
      [expr`attribute_not_exists(#map.#c) AND attribute_not_exists(#absent.#c)`, true],
      [expr`#n = ${5} OR #n = ${6} AND #n = ${7}`, true],
      [all(expr`(#n = ${5} OR #n = ${6})`, expr`#n = ${7}`), false],
    ];
    for (const [condition, holds] of cases) {
      expect([condition.text, await table.put(item, condition)]).toEqual([condition.text, holds]);
    }
  });

  it('works every clause of an update out from the item as it was', async () => {
    const table = await withItem();
    const updated = await table.update(key, {
      set: [
        expr`#big = #big + ${big}`,
        expr`#map.#c = #big + ${1}`,
        expr`#n = #n - ${2}`,
        expr`#text = if_not_exists(#text, ${'z'})`,
        expr`#fresh = if_not_exists(#fresh, ${0}) + ${1}`,
      ],
      remove: [expr`#map.#b`, expr`#absent`],
      add: [expr`#count ${2}`, expr`#more ${new Set(['m'])}`],
      delete: [expr`#set ${new Set(['x', 'y'])}`, expr`#none ${new Set(['x'])}`],
    });
    const map = { 'odd.key': 1, c: big + 1n };
    const expected = {
      ...key,
      big: 2n * big,
      map,
      n: 3,
      text: 'b',
      fresh: 1,
      count: 2,
      more: new Set(['m']),
    };
    expect([updated, await table.get(key)]).toEqual([expected, expected]);
  });

  it('creates an item by an update, unless a condition forbids it', async () => {
    const table = await open();
    const set = [expr`#n = ${1}`];
    expect(await table.update(key, { set }, expr`attribute_exists(#pk)`)).toBeUndefined();
    expect(await table.get(key)).toBeUndefined();
    expect(await table.update(key, { set })).toEqual({ ...key, n: 1 });
  });

  it('refuses to write into a map that is not there, or past 4 KB of expression', async () => {
    const table = await withItem();
    const long = Array.from({ length: 600 }, (_, i) => expr`${attribute(`a${i}`)} = ${i}`);
    await expect(async () => table.update(key, { set: [expr`#absent.#a = ${1}`] })).rejects.toThrow(
      /document path/,
    );
    await expect(async () => table.update(key, { set: long })).rejects.toThrow(/limit/);
  });

  it('returns what it deletes', async () => {
    const table = await withItem();
    expect(await table.delete(key, expr`#n = ${6}`)).toBeUndefined();
    expect(await table.delete(key, expr`#n = ${5}`)).toEqual(item);
    expect(await table.delete(key)).toBeUndefined();
  });

  it('queries a range in pages, in both directions, and an index by keys only', async () => {
    const table = await open();
    for (const sk of ['b2', 'a', 'b1', 'b.', 'c']) {
      await table.put({ pk: 'p', sk, n: 1, byUser: 'u', listedAt: `at-${sk}` });
    }
    const query = { partition: 'p', range: withPrefix('b'), limit: 2 };
    const first = await table.query(query);
    const second = await table.query({ ...query, after: first.next });
    const backwards = await table.query({ ...query, descending: true });
    expect([first, second, backwards].map(({ items }) => items.map(({ sk }) => sk))).toEqual([
      ['b.', 'b1'],
      ['b2'],
      ['b2', 'b1'],
    ]);
    expect(second.next).toBeUndefined();
    const { items } = await table.query({ index: 'byUser', partition: 'u', limit: 1 });
    expect(items).toEqual([{ pk: 'p', sk: 'a', byUser: 'u', listedAt: 'at-a' }]);
  });
});

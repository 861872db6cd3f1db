import { expect, it } from 'vitest';
import { ListMap } from '../../shared/core/list-map.ts';

it('gives equal lists one value, and lists that differ anywhere their own', () => {
  const map = new ListMap();
  const keys = () => [
    ['a', undefined, ['x']],
    ['a', 'undefined', ['x']],
    [undefined, 'a', ['x']],
    ['a', undefined, ['x', 'y']],
    ['a', undefined, ['x,y']],
  ];
  const values = [...keys(), ...keys()].map((key) => map.ensure(key, () => map.size));
  expect(values).toEqual([0, 1, 2, 3, 4, 0, 1, 2, 3, 4]);
});

import { expect, it } from 'vitest';
import { routes } from '../../shared/api/routes.ts';
import { edited, fieldsOf, startTarget } from '../api/odd-requests.ts';

const names = ['__proto__', 'constructor'];
const extremes = {
  number: [Number.MIN_VALUE, 2.0001, Number.MAX_SAFE_INTEGER, Number.MAX_VALUE],
  string: [...names, '', '\ud800\0'],
};

/** The random test may miss one field among hundreds. This gives each field its worst values. */
it.each(Object.entries(routes))('%s takes extreme values in every field', async (name, route) => {
  const target = await startTarget();
  for (const [path, old] of fieldsOf(route, await target.validRequest(name))) {
    const isNamedByCaller = /^(queues|capacities|shares|users|metadata|attributes)$/.test(
      path.at(-2),
    );
    const entries = [
      ...(extremes[typeof old] ?? []).map((value) => [path.at(-1), value]),
      ...(isNamedByCaller ? [...names, '\ud800'].map((key) => [key, old]) : []),
    ];
    for (const entry of entries) {
      const request = edited(await target.validRequest(name), path, () => [entry]);
      const fault = await target.expectSoundAnswer(name, request).catch(String);
      expect.soft(fault, `${path.join('.')} as ${JSON.stringify(entry)}`).toBeUndefined();
    }
  }
  await target.expectNoDamage();
});
